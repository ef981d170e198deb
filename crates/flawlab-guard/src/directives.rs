//! Reading preprocessor directives, without running a preprocessor.

use std::ops::Range;

use flawlab_lang::TokenKind;
use flawlab_lang::c::lex;

/// A preprocessor directive in a text.
pub(crate) struct Directive {
    /// The word after the `#`, such as `include`.
    pub name: String,
    /// What follows the name, with spaces for comments and line continuations.
    pub rest: String,
    /// The bytes of its whole logical line, without the line end.
    pub span: Range<usize>,
    /// The byte of its `#`. A comment of several lines may stand before that.
    pub start: usize,
    /// The number of the line that holds its `#`, from 1.
    pub line: u32,
    pub last_line: u32,
}

/// The directives of `text`, in order, from every branch of every `#if`.
pub(crate) fn directives(text: &str) -> Vec<Directive> {
    let (mut line_number, mut counted_to) = (1, 0);
    let mut line_at = |byte: usize| {
        line_number += text[counted_to..byte].matches('\n').count() as u32;
        counted_to = byte;
        line_number
    };
    let is_invisible = |letter: char| !letter.is_ascii_graphic();
    let (mut found, mut line_start) = (Vec::new(), 0);
    for line in logical_lines(text).split('\n') {
        let span = line_start..line_start + line.len();
        line_start = span.end + 1;
        let code = line.trim_start_matches(is_invisible);
        let Some(words) = code.strip_prefix('#').or_else(|| code.strip_prefix("%:")) else {
            continue;
        };
        let words = words.trim_start_matches(is_invisible);
        let name_end = words.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let (name, rest) = words.split_at(name_end.unwrap_or(words.len()));
        let start = span.end - code.len();
        found.push(Directive {
            name: name.to_owned(),
            rest: rest.trim().to_owned(),
            start,
            line: line_at(start),
            last_line: line_at(span.end),
            span,
        });
    }
    found
}

/// The code of a text with its directives blanked, and those directives. Their spans are in that
/// code, and their lines are those of `text`.
pub(crate) fn split_directives(text: &str) -> (String, Vec<Directive>) {
    let mut code = with_whole_tokens(text);
    let found = directives(&code);
    for directive in &found {
        blank(&mut code, directive.span.clone());
    }
    (code, found)
}

/// A text of the same length, in which each directive is one line: comments and line continuations
/// are spaces, and no line inside a literal starts with `#`.
fn logical_lines(text: &str) -> String {
    let mut lines = text.to_owned();
    for token in lex(text) {
        if token.kind == TokenKind::Comment {
            lines.replace_range(token.span(), &" ".repeat(token.text.len()));
        } else if token.text.contains('\n') {
            lines.replace_range(token.span(), &without_directive_signs(token.text));
        }
    }
    for (at, _) in text.match_indices('\\') {
        if let Some(length) = continuation(&text[at..]) {
            lines.replace_range(at..at + length, &" ".repeat(length));
        }
    }
    lines
}

/// A literal of the same length, in which nothing can be taken for `#` or its digraph `%:`.
pub(crate) fn without_directive_signs(literal: &str) -> String {
    literal.replace(['#', ':'], ".")
}

/// Overwrites `span` with spaces, and keeps its line ends.
pub(crate) fn blank(text: &mut String, span: Range<usize>) {
    let blanked = |byte| if matches!(byte, b'\n' | b'\r') { char::from(byte) } else { ' ' };
    let blanks: String = text[span.clone()].bytes().map(blanked).collect();
    text.replace_range(span, &blanks);
}

/// The length of the backslash and line end that `text` starts with.
fn continuation(text: &str) -> Option<usize> {
    let rest = text.strip_prefix('\\')?.trim_start_matches([' ', '\t', '\r', '\x0b', '\x0c']);
    Some(text.len() - rest.strip_prefix('\n')?.len())
}

/// Takes out what lets a compiler see other tokens than we do: trigraphs, lone carriage returns, and
/// line breaks inside a token. Those breaks follow the line that they were in.
pub(crate) fn with_whole_tokens(text: &str) -> String {
    let (mut whole, mut rest, mut moved_breaks) = (String::with_capacity(text.len()), text, 0);
    while let Some(first) = rest.chars().next() {
        let (mut taken, before) = (first.len_utf8(), whole.chars().next_back().unwrap_or(' '));
        match (first, continuation(rest)) {
            (_, Some(length)) if !before.is_whitespace() => {
                (taken, moved_breaks) = (length, moved_breaks + 1)
            }
            (_, Some(length)) => {
                whole.push_str("\\\n");
                taken = length;
            }
            ('=' | '/' | '\'', _) if whole.ends_with("??") => whole.push('?'),
            ('\r', _) if rest.starts_with("\r\n") => {}
            ('\r' | '\n', _) => whole.push_str(&"\n".repeat(1 + std::mem::take(&mut moved_breaks))),
            ('\0', _) => whole.push(' '),
            _ => whole.push(first),
        }
        rest = &rest[taken..];
    }
    whole
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_are_found_behind_comments_and_never_inside_a_literal() {
        let text = "/* é\n*/ # define A \\\n 1 // one\nauto s = R\"(\n#if B\n)\";\n%:endif";
        let found = directives(text);
        let summary = found.iter().map(|found| {
            (
                &*found.name,
                Vec::from_iter(found.rest.split_whitespace()),
                found.line,
                found.last_line,
            )
        });
        assert_eq!(
            Vec::from_iter(summary),
            [("define", vec!["A", "1"], 2, 3), ("endif", vec![], 7, 7)]
        );
        assert!(text[found[0].start..].starts_with("# define"));
    }
}
