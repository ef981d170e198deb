//! Python's logical lines, and how deep in blocks each one stands.

use std::ops::Range;

use crate::token::{Token, TokenKind};

/// These never stand inside brackets, so they end a statement that has lost a closing one.
#[rustfmt::skip]
const STATEMENT_KEYWORDS: [&str; 16] = [
    "assert", "break", "class", "continue", "def", "del", "elif", "except", "finally", "global",
    "import", "pass", "raise", "return", "try", "while",
];

/// A logical line, which brackets and backslashes may spread over several lines of text.
pub(super) struct Statement {
    /// The indices from its first token of code to its last.
    pub tokens: Range<usize>,
    /// How many blocks enclose it. The outermost statements of a text have 0.
    pub level: usize,
}

pub(super) fn statements(code: &str, tokens: &[Token<'_>]) -> Vec<Statement> {
    let (mut ranges, mut widths) = (Vec::<Range<usize>>::new(), Vec::new());
    let (mut end, mut open_brackets) = (0, 0_usize);
    for (index, token) in tokens.iter().enumerate() {
        let gap = &code[end..token.start];
        end = token.end();
        if token.kind == TokenKind::Comment {
            continue;
        }
        let margin = after_line_break(gap).or(ranges.is_empty().then_some(gap));
        if let Some(margin) = margin
            && (open_brackets == 0 || STATEMENT_KEYWORDS.contains(&token.text))
        {
            ranges.push(index..index);
            widths.push(width(margin));
            open_brackets = 0;
        }
        if let Some(current) = ranges.last_mut() {
            current.end = index + 1;
        }
        open_brackets = open_brackets.saturating_add_signed(token.nesting());
    }
    let starts_with_block = ranges.first().is_some_and(|first| tokens[first.end - 1].text == ":");
    restore_first_width(&mut widths, starts_with_block);
    ranges
        .into_iter()
        .zip(levels(&widths))
        .map(|(tokens, level)| Statement { tokens, level })
        .collect()
}

/// What follows the last line break of `gap` that no backslash escapes.
fn after_line_break(gap: &str) -> Option<&str> {
    let mut breaks = gap.rmatch_indices('\n').map(|(at, _)| at);
    let at = breaks.find(|&at| !gap[..at].trim_end_matches('\r').ends_with('\\'))?;
    Some(&gap[at + 1..])
}

/// The width of an indentation, as CPython measures it.
fn width(margin: &str) -> usize {
    let mut column = 0;
    for character in margin.chars() {
        column = match character {
            '\\' if column > 0 => break,
            '\\' | '\r' | '\n' | '\u{feff}' => column,
            '\t' => column / 8 * 8 + 8,
            '\x0c' => 0,
            _ => column + 1,
        };
    }
    column
}

/// Data sets often cut a method out at its first token, so that only its first line has lost its
/// indentation. This gives it back where the later lines show how wide it was.
fn restore_first_width(widths: &mut [usize], starts_with_block: bool) {
    let [first @ 0, later @ ..] = widths else { return };
    let Some(&least) = later.iter().min() else { return };
    if !starts_with_block || least < later[0] {
        *first = least;
    }
}

/// Turns widths into levels. A fragment may start deeper than it goes on.
fn levels(widths: &[usize]) -> Vec<usize> {
    let mut open_widths = Vec::new();
    let mut outermost = 0_isize;
    let mut levels = Vec::with_capacity(widths.len());
    for &width in widths {
        if open_widths.first().is_some_and(|&outer| width < outer) {
            outermost -= 1;
        }
        open_widths.truncate(open_widths.partition_point(|&outer| outer < width));
        levels.push(outermost + open_widths.len() as isize);
        open_widths.push(width);
    }
    levels.into_iter().map(|level| level.abs_diff(outermost)).collect()
}
