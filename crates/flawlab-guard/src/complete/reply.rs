//! Finding the code in a reply.

use flawlab_lang::Language;
use flawlab_tasks::read::without_reasoning;

use super::python;

const C_LABELS: [&str; 7] = ["", "c", "cpp", "c++", "cc", "cxx", "h"];
const PYTHON_LABELS: [&str; 4] = ["", "python", "python3", "py"];

/// The line that opens a fenced block of Markdown.
struct Fence {
    /// A backtick or a tilde.
    sign: char,
    length: usize,
    /// The language that it names, in lower case.
    label: String,
}

impl Fence {
    fn opened_by(line: &str) -> Option<Self> {
        let line = line.trim();
        let sign = line.chars().next().filter(|sign| matches!(sign, '`' | '~'))?;
        let label = line.trim_start_matches(sign);
        let length = line.len() - label.len();
        (length >= 3).then(|| Self { sign, length, label: label.trim().to_lowercase() })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let line = line.trim();
        line.len() >= self.length && line.chars().all(|letter| letter == self.sign)
    }
}

/// The code in a model's reply. It is the longest fenced block in the language, or else the lines from
/// the first that looks like code to the last.
pub fn code_in(reply: &str, language: Language) -> Option<String> {
    let visible = without_reasoning(reply)?;
    // A reply with no reasoning keeps the indentation of its first line.
    let reply = if reply.trim_start() == visible { reply } else { visible };
    fenced(reply, language).or_else(|| {
        let lines =
            Vec::from_iter(reply.lines().take_while(|line| Fence::opened_by(line).is_none()));
        if language == Language::Python { python::unfenced(&lines) } else { unfenced(&lines) }
    })
}

/// A block that is never closed runs to the end, since the reply may have been cut off.
fn fenced(reply: &str, language: Language) -> Option<String> {
    let mut lines = reply.lines();
    let mut blocks = Vec::new();
    while let Some(fence) = lines.find_map(Fence::opened_by) {
        let content = lines.by_ref().take_while(|line| !fence.is_closed_by(line));
        let code: String = content.flat_map(|line| [line, "\n"]).collect();
        let is_code = match language {
            Language::Python => PYTHON_LABELS.contains(&&*fence.label) && !code.trim().is_empty(),
            _ => C_LABELS.contains(&&*fence.label) && code.contains([';', '{', '}']),
        };
        if is_code {
            blocks.push(code);
        }
    }
    // An example of a function's use is often longer than the function.
    blocks
        .into_iter()
        .max_by_key(|code| (language == Language::Python && code.contains("def "), code.len()))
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
            assert_eq!(code_in(reply, Language::C).as_deref(), code, "{reply}");
        }
    }
}
