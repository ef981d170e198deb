//! Whether a text keeps the user's code, and giving it back the user's own layout.

use flawlab_lang::c::{Dialect, spanned_tokens, tokens};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::functions::function_names;

/// The share of the user's tokens that a repair of the user's own code has to keep.
const KEPT_BY_A_REPAIR: f64 = 0.7;

/// Whether the tokens of `before` and then of `after` are all in `text`, in their order.
pub(super) fn keeps([before, after]: [&str; 2], text: &str) -> bool {
    let mut wanted: Vec<_> = tokens(before).collect();
    wanted.pop_if(|last| is_unfinished_token(before, last));
    is_kept(wanted.into_iter().chain(tokens(after)), tokens(text))
}

/// Whether the cursor may stand in the middle of `last`, as it can in a name or a string.
pub(super) fn is_unfinished_token(before: &str, last: &str) -> bool {
    before.ends_with(last) && !last.ends_with([';', '{', '}', ')'])
}

/// Whether `found` has all that is `wanted`, in its order.
pub(super) fn is_kept<'a>(
    mut wanted: impl Iterator<Item = &'a str>,
    mut found: impl Iterator<Item = &'a str>,
) -> bool {
    wanted.all(|token| found.any(|other| other == token))
}

/// Whether `text` still has all of the user's functions, and most of the tokens.
pub(super) fn keeps_most(users: &str, text: &str, dialect: Dialect) -> bool {
    keeps_most_tokens(tokens(users), tokens(text))
        && function_names(users, dialect).is_subset(&function_names(text, dialect))
}

pub(super) fn keeps_most_tokens<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> bool {
    let (old, new) = (Vec::from_iter(old), Vec::from_iter(new));
    let equal = capture_diff_slices(Algorithm::Myers, &old, &new)
        .into_iter()
        .filter(|op| op.tag() == DiffTag::Equal);
    let kept: usize = equal.map(|op| op.old_range().len()).sum();
    kept as f64 >= KEPT_BY_A_REPAIR * old.len() as f64
}

/// What a line is compared by.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum LineKey<'a> {
    Tokens(Vec<&'a str>),
    /// The trimmed text of a line that has no tokens.
    Comment(&'a str),
    Blank,
}

/// The lines of `text` with their line ends, and the key of each.
fn lines_and_keys(text: &str) -> (Vec<&str>, Vec<LineKey<'_>>) {
    let mut tokens = spanned_tokens(text).peekable();
    let mut line_end = 0;
    let with_key = |line| {
        line_end += str::len(line);
        let on_line = std::iter::from_fn(|| tokens.next_if(|token| token.start < line_end));
        let words = Vec::from_iter(on_line.map(|token| token.text));
        let key = match str::trim(line) {
            _ if !words.is_empty() => LineKey::Tokens(words),
            "" => LineKey::Blank,
            comment => LineKey::Comment(comment),
        };
        (line, key)
    };
    text.split_inclusive('\n').map(with_key).unzip()
}

/// The tokens of `reply`, but with the user's own lines wherever it only spaced them otherwise or
/// dropped a comment.
pub(super) fn in_users_layout(users: &str, reply: &str) -> String {
    let (old_lines, old_keys) = lines_and_keys(users);
    let (new_lines, new_keys) = lines_and_keys(reply);
    let mut lines = Vec::new();
    for op in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        if op.tag() == DiffTag::Equal {
            lines.extend(&old_lines[op.old_range()]);
        } else {
            let comments = op.old_range().filter(|&at| matches!(old_keys[at], LineKey::Comment(_)));
            lines.extend(comments.map(|at| old_lines[at]));
            lines.extend(&new_lines[op.new_range()]);
        }
    }
    let with_end =
        |line: &'_ str| if line.ends_with('\n') { line.to_owned() } else { format!("{line}\n") };
    let merged: String = lines.into_iter().map(with_end).collect();
    // Half of a comment could have been kept.
    if tokens(&merged).eq(tokens(reply)) { merged } else { reply.to_owned() }
}
