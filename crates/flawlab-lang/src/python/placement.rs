//! Where each token of Python stands once its indentation is canonical.

use super::docstrings::docstrings;
use super::statements::statements;
use super::tokens::tokens;
use crate::layout::Placed;
use crate::token::{Token, TokenKind};

/// A continued line gets a level for each open bracket. The limit keeps a deeply nested text from
/// growing with the square of its length.
const MOST_BRACKET_LEVELS: usize = 8;

/// The tokens of `code` with their levels. Each docstring is one comment.
pub(super) fn place(code: &str) -> Vec<Placed<'_>> {
    let tokens = tokens(code);
    let statements = statements(code, &tokens);
    let mut placed = Vec::from_iter(tokens.iter().copied().map(Placed::new));
    let mut comments_from = 0;
    for statement in &statements {
        // A comment between statements is indented like the one that follows it.
        for comment in &mut placed[comments_from..statement.tokens.start] {
            comment.level = statement.level;
        }
        place_statement(&mut placed[statement.tokens.clone()], statement.level);
        comments_from = statement.tokens.end;
    }

    let mut merged = Vec::with_capacity(placed.len());
    let mut next = 0;
    for docstring in docstrings(&tokens, &statements) {
        let (first, last) = (placed[docstring.tokens.start], tokens[docstring.tokens.end - 1]);
        let text = &code[first.token.start..last.end()];
        merged.extend_from_slice(&placed[next..docstring.tokens.start]);
        merged.push(Placed {
            token: Token { kind: TokenKind::Comment, text, ..first.token },
            stand_in: docstring.is_needed.then_some("pass"),
            ..first
        });
        next = docstring.tokens.end;
    }
    merged.extend_from_slice(&placed[next..]);
    merged
}

fn place_statement(tokens: &mut [Placed<'_>], level: usize) {
    let mut open_brackets = 0_usize;
    for (index, placed) in tokens.iter_mut().enumerate() {
        let open_after = open_brackets.saturating_add_signed(placed.token.nesting());
        // A later token can start a line outside brackets only after a backslash.
        let extra = match open_brackets {
            0 => usize::from(index > 0),
            _ => open_brackets.min(open_after).min(MOST_BRACKET_LEVELS),
        };
        placed.level = level + extra;
        placed.starts_statement = index == 0;
        open_brackets = open_after;
    }
}
