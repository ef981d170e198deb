//! Finding the code in a reply.

use std::collections::BTreeSet;

use flawlab_lang::{Language, Source};
use flawlab_tasks::read::without_reasoning;

use super::markdown::{Block, blocks, opens_block};
use super::python;

const C_LABELS: [&str; 7] = ["", "c", "cpp", "c++", "cc", "cxx", "h"];
const PYTHON_LABELS: [&str; 4] = ["", "python", "python3", "py"];

/// The code in a model's reply. It is a fenced block in the language, or else the lines from the first
/// that looks like code to the last. `begun` is the function that the model was to finish, if one is open.
pub fn code_in(reply: &str, language: Language, begun: Option<&str>) -> Option<String> {
    let visible = without_reasoning(reply)?;
    // A reply with no reasoning keeps the indentation of its first line.
    let reply = if reply.trim_start() == visible { reply } else { visible };
    let is_code = |Block { label, code, .. }: &Block| match language {
        Language::Python => PYTHON_LABELS.contains(&label.as_str()) && !code.trim().is_empty(),
        _ => C_LABELS.contains(&label.as_str()) && code.contains([';', '{', '}']),
    };
    let blocks = Vec::from_iter(blocks(reply).into_iter().filter(is_code));
    chosen(&blocks, language, begun).or_else(|| {
        let lines = Vec::from_iter(reply.lines().take_while(|line| !opens_block(line)));
        if language == Language::Python { python::unfenced(&lines) } else { unfenced(&lines) }
    })
}

/// Replies also show a first try, helpers, examples of use and their output, each in a block of its own.
fn chosen(blocks: &[Block], language: Language, begun: Option<&str>) -> Option<String> {
    let longest = blocks.iter().max_by_key(|block| block.code.len())?;
    let Some(begun) = begun.filter(|_| blocks.len() > 1) else { return Some(longest.code.clone()) };
    let names = |code: &str| {
        let symbols = Source::new(code, language).outline().symbols.into_iter();
        BTreeSet::from_iter(symbols.map(|symbol| symbol.name))
    };
    let defines_it = |block: &Block| {
        Source::new(&block.code, language).functions().iter().any(|function| function.name == begun)
    };
    // A later version corrects an earlier one, unless it is cut off or is only a short sketch of it.
    let versions = || blocks.iter().filter(|block| defines_it(block));
    let size = |block: &Block| Source::new(&block.code, language).tokens().count();
    let largest = versions().map(size).max().unwrap_or_default();
    let is_whole = |block: &&Block| block.is_closed && 3 * size(block) >= largest;
    let is_body = |block: &&Block| match language {
        Language::Python => python::is_body(&block.code),
        _ => !flawlab_lang::c::is_balanced(&block.code),
    };
    let Some(answer) = versions().rfind(is_whole).or(versions().next()) else {
        return Some(blocks.iter().find(is_body).unwrap_or(longest).code.clone());
    };
    let mut code = answer.code.clone();
    for other in blocks.iter().rev().filter(|block| !defines_it(block)) {
        let (offered, own) = (names(&other.code), names(&code));
        // Python can call a helper within a string.
        let mut words = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let is_used = words.any(|word| offered.contains(word));
        let uses_it = Source::new(&other.code, language).tokens().any(|token| token == begun);
        if is_used && !uses_it && offered.is_disjoint(&own) {
            code = format!("{}\n{code}", other.code);
        }
    }
    Some(code)
}

fn unfenced(lines: &[&str]) -> Option<String> {
    let ends_code = |line: &&str| {
        flawlab_lang::c::tokens(line).last().is_some_and(|last| matches!(last, ";" | "{" | "}"))
    };
    let starts_code = |line: &&str| {
        let (line, end) = (line.trim_start(), line.trim_end());
        let is_head =
            end.ends_with([')', ',']) && line.starts_with(char::is_lowercase) && line.contains('(');
        ["#include", "#define", "#if", "//", "/*"].iter().any(|start| line.starts_with(start))
            || ends_code(&line)
            || is_head
    };
    let first = lines.iter().position(starts_code)?;
    let last = lines.iter().rposition(|line| ends_code(line) || line.starts_with("#endif"))?;
    (first <= last).then(|| lines[first..=last].iter().flat_map(|line| [line, "\n"]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_found_among_prose_and_prose_is_no_code() {
        for (reply, code) in [
            (
                "Here:\n```C\nf();\n```\nRun it:\n```sh\ngcc a.c; ./a.out --long\n```",
                Some("f();\n"),
            ),
            (
                "<think>```c\nwrong(); wrong();\n```</think>\n```c\r\n  cut(); off(",
                Some("  cut(); off(\n"),
            ),
            (
                "Sure (see below).\nint f(void)\n{\n}\nThat is all; enjoy.",
                Some("int f(void)\n{\n}\n"),
            ),
            ("    g(); // done\n}\n```", Some("    g(); // done\n}\n")),
            ("Call it as in f();\n~~~c\nint f() {}\n~~~\nThen add g();", Some("int f() {}\n")),
            ("~~~~cpp\n/*\n```\n~~~\n*/ f();\n~~~~", Some("/*\n```\n~~~\n*/ f();\n")),
            ("~~~sh\ngcc a.c; ./a.out;\n~~~", None),
            ("I'm sorry, but I can't help with that.", None),
            ("```c\n// nothing\n```", None),
            ("<think>f();", None),
        ] {
            assert_eq!(code_in(reply, Language::C, None).as_deref(), code, "{reply}");
        }
    }

    #[test]
    fn the_answer_is_told_from_first_tries_helpers_and_examples() {
        let (helper, answer) =
            ("def esc(s):\n    return s\n", "def f(a):\n    return f'{esc(a)}'\n");
        let naive = "def f(a):\n    # This is what not to do.\n    return a\n";
        let example = "def test_f():\n    assert f('one') == 'one'\n    assert f('') == ''\n";
        let (body, output) = ("    return a\n", "some long lines\nof the program's output\n");
        for (blocks, code) in [
            (vec![answer, example], answer.to_owned()),
            (vec![naive, answer], answer.to_owned()),
            (vec![helper, answer, example], format!("{helper}\n{answer}")),
            (vec![body, example, output], body.to_owned()),
        ] {
            let reply: String =
                blocks.iter().map(|code| format!("So:\n```\n{code}```\n")).collect();
            assert_eq!(code_in(&reply, Language::Python, Some("f")), Some(code), "{reply}");
        }
    }
}
