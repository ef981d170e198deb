//! Whether a text keeps the user's code, and giving it back the user's own layout.

use std::collections::BTreeSet;

use flawlab_code::tokens;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::{Language, functions};

/// The share of the user's tokens that a repair of the user's own code has to keep.
const KEPT_BY_A_REPAIR: f64 = 0.7;

/// The tokens of `before` and then of `after` are all in `text`, in their order.
pub(super) fn keeps([before, after]: [&str; 2], text: &str) -> bool {
    let mut wanted: Vec<_> = tokens(before).collect();
    wanted.pop_if(|last| is_unfinished_token(before, last));
    is_kept(wanted.into_iter().chain(tokens(after)), tokens(text))
}

/// The cursor may stand in the middle of a name or a string.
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

/// It has the same functions still, and most of the tokens.
pub(super) fn keeps_most(users: &str, text: &str, language: Language) -> bool {
    keeps_most_tokens(tokens(users), tokens(text))
        && names(users, language).is_subset(&names(text, language))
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

pub(super) fn names(text: &str, language: Language) -> BTreeSet<String> {
    functions(text, language).into_iter().map(|own| own.name).collect()
}

/// Each line with what it is compared by: its tokens, or the text of a line that has none.
fn keyed(text: &str) -> Vec<(&str, Result<Vec<&str>, &str>)> {
    let mut all = tokens(text).peekable();
    let key = |line| {
        let end = str::as_ptr(line).addr() + str::len(line);
        let own =
            Vec::from_iter(std::iter::from_fn(|| all.next_if(|token| token.as_ptr().addr() < end)));
        (line, if own.is_empty() { Err(str::trim(line)) } else { Ok(own) })
    };
    text.split_inclusive('\n').map(key).collect()
}

/// The tokens of `reply`, but with the user's own lines wherever it only spaced them otherwise or
/// dropped a comment.
pub(super) fn in_users_layout(users: &str, reply: &str) -> String {
    let [old, new] = [users, reply].map(keyed);
    let [old_keys, new_keys] =
        [&old, &new].map(|own| Vec::from_iter(own.iter().map(|(_, key)| key)));
    let mut merged = String::new();
    for op in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        let is_equal = op.tag() == DiffTag::Equal;
        let kept = old[op.old_range()]
            .iter()
            .filter(|(_, key)| is_equal || key.as_ref().is_err_and(|own| !own.is_empty()));
        for (line, _) in kept.chain(new[op.new_range()].iter().filter(|_| !is_equal)) {
            merged.extend([*line, if line.ends_with('\n') { "" } else { "\n" }]);
        }
    }
    // Half of a comment could have been kept.
    if tokens(&merged).eq(tokens(reply)) { merged } else { reply.to_owned() }
}
