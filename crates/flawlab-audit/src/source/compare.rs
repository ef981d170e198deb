//! The code in which two versions of a function differ.

use flawlab_lang::Token;
use flawlab_lang::c::{spanned_tokens, tokens};
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Whether coverage counts the token. A closing brace after a `return` never runs, and is no code that
/// a test has missed.
pub(crate) fn is_executable(token: &Token<'_>) -> bool {
    !matches!(token.text, "{" | "}" | "else" | ";")
}

/// The offsets of the tokens of `code` that the change from `other` is about: those that differ,
/// and where `other` has more, the one that follows. If the two are alike, that is all of them.
pub(crate) fn disputed(code: &str, other: &str) -> Vec<usize> {
    let spanned = Vec::from_iter(spanned_tokens(code));
    let (code, other) = (Vec::from_iter(tokens(code)), Vec::from_iter(tokens(other)));
    let counts = |token: &&Token<'_>| is_executable(token);
    let mut found = Vec::new();
    for edit in capture_diff_slices(Algorithm::Myers, &code, &other) {
        let range = edit.old_range();
        match edit.tag() {
            DiffTag::Equal if code != other => {}
            DiffTag::Insert => {
                let (before, after) = spanned.split_at(range.start.min(spanned.len()));
                found.extend(after.iter().chain(before.iter().rev()).find(counts));
            }
            _ => found.extend(spanned[range].iter().filter(counts)),
        }
    }
    found.into_iter().map(|token: &Token<'_>| token.start).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_disputed_code_of_an_added_check_is_what_it_guards() {
        let (old, fixed) = ("f() { g(); *p = 1; }", "f() { g(); if (p) *p = 1; }");
        assert_eq!(disputed(old, fixed), [old.find('*').unwrap()]);
        assert_eq!(disputed(fixed, old), [11, 14, 15, 16]);
    }
}
