//! Finding docstrings, and the other strings that stand alone and serve as comments.

use std::ops::Range;

use super::statements::Statement;
use crate::brackets::are_balanced;
use crate::token::{Token, TokenKind, outermost};

/// A statement that is nothing but a string.
pub(super) struct Docstring {
    /// The indices of its tokens.
    pub tokens: Range<usize>,
    /// Whether the code would no longer parse without a statement in its place.
    pub is_needed: bool,
}

/// The docstrings of a text, in order.
pub(super) fn docstrings(tokens: &[Token<'_>], statements: &[Statement]) -> Vec<Docstring> {
    let is_whole = are_balanced(tokens.iter().copied());
    let mut found = Vec::<Docstring>::new();
    // While a block has had nothing but docstrings: the first of them, and the level of its head.
    let mut empty_block: Option<(usize, usize)> = None;
    let mut head = None;
    for statement in statements {
        let range = statement.tokens.clone();
        if let Some((first, _)) = empty_block.take_if(|(_, level)| statement.level <= *level) {
            found[first].is_needed = true;
        }
        // In a fragment that starts inside brackets, a string on a line of its own is a value.
        if (is_whole || head.is_some()) && is_only_string(&tokens[range.clone()]) {
            empty_block = head.map(|level| (found.len(), level)).or(empty_block);
            found.push(Docstring { tokens: range.clone(), is_needed: false });
        } else {
            empty_block = None;
            let inline = inline_docstring(tokens, range.clone());
            found.extend(inline.map(|tokens| Docstring { tokens, is_needed: true }));
        }
        head = (tokens[range.end - 1].text == ":").then_some(statement.level);
    }
    if let Some((first, _)) = empty_block {
        found[first].is_needed = true;
    }
    found
}

/// A docstring that shares its line, as in `def f(): "text"` and `"text"; return`.
fn inline_docstring(tokens: &[Token<'_>], line: Range<usize>) -> Option<Range<usize>> {
    let find = |from: usize, mark: &str| {
        let rest = &tokens[from..line.end];
        outermost(rest).find(|&index| rest[index].text == mark).map(|index| from + index)
    };
    let is_definition = matches!(tokens[line.start].text, "def" | "class" | "async");
    let start = if is_definition { find(line.start, ":")? + 1 } else { line.start };
    let range = start..find(start, ";").unwrap_or(line.end);
    (range != line && is_only_string(&tokens[range.clone()])).then_some(range)
}

/// Whether the tokens are constant strings, perhaps in parentheses, and nothing else.
fn is_only_string(mut tokens: &[Token<'_>]) -> bool {
    while let [first, inner @ .., last] = tokens
        && (first.text, last.text) == ("(", ")")
    {
        tokens = inner;
    }
    let mut code = tokens.iter().filter(|token| token.kind == TokenKind::Code).peekable();
    code.peek().is_some() && code.all(|token| is_constant_string(token.text))
}

/// An f-string runs code, and a string that is not closed may have swallowed some.
fn is_constant_string(token: &str) -> bool {
    let quoted = token.trim_start_matches(['b', 'r', 'u', 'B', 'R', 'U']);
    let quotes = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quotes| quoted.starts_with(quotes));
    quotes.is_some_and(|quotes| quoted[quotes.len()..].ends_with(quotes))
}
