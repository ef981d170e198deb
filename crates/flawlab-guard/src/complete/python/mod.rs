//! From a model's Python to a whole text.

mod repair;
mod work;

use flawlab_lang::{Language, Source};

pub(super) use self::repair::{from_repair, keeps_most};
pub(super) use self::work::{dropped_statement, rejection};
use super::excerpt::Excerpt;
use super::lines::{filled_lines, margin};
use super::retention::is_kept;

const INDENT: &str = "    ";

fn tokens(code: &str) -> impl Iterator<Item = &str> {
    Source::new(code, Language::Python).tokens()
}

/// Whether `text` has code that `given` lacks.
pub(super) fn adds_code(given: &str, text: &str) -> bool {
    !tokens(text).eq(tokens(given))
}

/// Whether the tokens of `before` and then of `after` are all in `text`, in their order.
pub(super) fn keeps([before, after]: [&str; 2], text: &str) -> bool {
    is_kept(tokens(before).chain(tokens(after)), tokens(text))
}

/// Whether `code` is statements of a function, without that function's head.
pub(super) fn is_body(code: &str) -> bool {
    let mut lines = filled_lines(code);
    let first_margin = lines.clone().next().map_or("", margin);
    !first_margin.is_empty() || lines.any(|line| line.starts_with("return "))
}

/// Each line of `code`, and whether it starts within a string, where its margin is part of the value.
fn lines_in_strings(code: &str) -> impl Iterator<Item = (&str, bool)> {
    let long_tokens =
        Source::new(code, Language::Python).lex().filter(|token| token.text.contains('\n'));
    let spans = Vec::from_iter(long_tokens.map(|token| token.start + 1..token.end()));
    code.split_inclusive('\n').scan(0, move |start, line| {
        let is_in_string = spans.iter().any(|span| span.contains(start));
        *start += line.len();
        Some((line.trim_end_matches(['\r', '\n']), is_in_string))
    })
}

/// `code` with the margin `wanted` in the place of `given`.
fn indented(code: &str, given: &str, wanted: &str) -> String {
    let moved = |(line, is_in_string): (&str, bool)| match line.strip_prefix(given) {
        Some(rest) if !is_in_string && !line.trim().is_empty() => format!("{wanted}{rest}\n"),
        _ => format!("{line}\n"),
    };
    lines_in_strings(code).map(moved).collect()
}

/// `before` and then `body`, indented as the next statement would be.
pub(super) fn with_body(before: &str, body: &str) -> String {
    let last = filled_lines(before).next_back().unwrap_or_default();
    let opens_block = tokens(last).last() == Some(":");
    let wanted = [margin(last), if opens_block { INDENT } else { "" }].concat();
    // Imports and comments above a body often lack its margin.
    let is_preamble = |line: &&str| {
        line.trim().is_empty()
            || ["import ", "from ", "#"].iter().any(|start| line.starts_with(start))
    };
    let (preamble, body) =
        body.split_at(body.split_inclusive('\n').take_while(is_preamble).map(str::len).sum());
    // A line that has only its margin so far gets that anew.
    let start = before.trim_end_matches([' ', '\t']);
    let line_end = if start.is_empty() || start.ends_with('\n') { "" } else { "\n" };
    [start, line_end, &indented(preamble, "", &wanted), &indented(body, margin(body), &wanted)]
        .concat()
}

/// What takes the place of the excerpt, given a chat model's `code`: all of it, the function that was
/// begun, or only the body.
pub(super) fn from_code(Excerpt { before, after, .. }: Excerpt<'_>, code: &str) -> String {
    if keeps([before, after], code) {
        return code.to_owned();
    }
    let outline = |text| Source::new(text, Language::Python).outline();
    let (given, written) = (outline(before), outline(code));
    let rewritten =
        given.functions().last().filter(|open| written.functions().any(|it| it.name == open.name));
    let start = match rewritten {
        Some(open) => {
            let above = &before[..open.span.start];
            let line_start = above.trim_end_matches([' ', '\t']).len();
            let own_margin = &above[line_start..];
            let is_indented = code.starts_with([' ', '\t'])
                || written.symbols.iter().any(|it| it.class.is_some());
            above[..line_start].to_owned()
                + &indented(code, "", if is_indented { "" } else { own_margin })
        }
        None => with_body(before, code),
    };
    start + after.trim_start_matches([' ', '\t'])
}

/// The same for the bare `text` that a model wrote at the cursor. If it ran on until it was cut off,
/// its last, unfinished definition is dropped.
pub(super) fn from_infill(excerpt: Excerpt<'_>, text: &str, was_cut_off: bool) -> String {
    let starts_statement = |&(at, _): &(usize, &str)| {
        text[at + 1..].starts_with(|letter: char| !letter.is_whitespace())
    };
    let last_start = text.rmatch_indices('\n').find(starts_statement).filter(|_| was_cut_off);
    [excerpt.before, last_start.map_or(text, |(at, _)| &text[..=at]), excerpt.after].concat()
}

/// The code in a reply that has no fence: the lines from the first that looks like code to the last.
pub(super) fn unfenced(lines: &[&str]) -> Option<String> {
    let is_code = |line: &&str| {
        let starts =
            ["def ", "async def ", "class ", "import ", "from ", "return ", "@", "  ", "\t"];
        let words = Vec::from_iter(tokens(line));
        let is_statement = matches!(
            words[..],
            [_, "=", _, ..] | ["if" | "for" | "while" | "with" | "try", .., ":"]
        );
        let is_item = line.trim_start().starts_with("- ") || line.trim_start().starts_with("* ");
        let is_prose = is_item || line.trim_end().ends_with('.');
        !line.trim().is_empty()
            && !is_prose
            && (is_statement || starts.iter().any(|start| line.starts_with(start)))
    };
    let (first, last) = (lines.iter().position(is_code)?, lines.iter().rposition(is_code)?);
    Some(lines[first..=last].iter().flat_map(|line| [line, "\n"]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_replying_gives_the_same_program() {
        let before = "import os\n\ndef f(a):\n    \"\"\"Joins.\"\"\"\n";
        let excerpt = Excerpt { head: "", before, after: "", tail: "" };
        let whole = format!("{before}    if a:\n        return os.sep\n");
        for code in [
            "if a:\n    return os.sep\n",
            "    if a:\n        return os.sep\n",
            "def f(a):\n    if a:\n        return os.sep\n",
            &whole,
        ] {
            assert!(
                Source::new(&from_code(excerpt, code), Language::Python).same_body(&whole),
                "{code}"
            );
        }
        assert_eq!(
            from_code(excerpt, "import re\ns = '''a\nb'''\n"),
            format!("{before}    import re\n    s = '''a\nb'''\n")
        );
        assert_eq!(
            from_code(excerpt, "# So.\n    return 1\n"),
            format!("{before}    # So.\n    return 1\n")
        );
        assert_eq!(
            unfenced(&["Try this.", "b = a", "return b", "Notes:", "  - it is short"]).as_deref(),
            Some("b = a\nreturn b\n")
        );
        assert_eq!(
            from_infill(excerpt, "    return 1\n\ndef g(", true),
            format!("{before}    return 1\n\n")
        );
    }
}
