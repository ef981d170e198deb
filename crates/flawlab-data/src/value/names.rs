//! Languages, splits and commits, each of which has many spellings.

use flawlab_core::{TEST, TRAIN, VALIDATION};
use flawlab_lang::{Clue, Language};
use serde_json::Value;

use super::first_item;

/// Reads a language column. A name that flawlab does not know is that of a language without rules.
pub fn language(column: &Value, is_native: bool) -> Option<Clue> {
    // A file of conversations may give the language that they are held in.
    const SAYS_NOTHING: &str =
        "? auto en english mixed plaintext text txt undefined unk unspecified";
    let name = first_item(column)?.to_lowercase();
    let is_own_id = is_native && name == Language::Text.id();
    let says_nothing = !is_own_id && SAYS_NOTHING.split(' ').any(|word| word == name);
    (!says_nothing).then(|| Clue::from_name(&name).unwrap_or(Clue::Is(Language::Text)))
}

/// Returns flawlab's name for a split, if `name` is a spelling of one.
pub fn standard_split(name: &str) -> Option<&'static str> {
    match name.to_lowercase().trim_end_matches("set").trim_end_matches("data") {
        "train" | "training" => Some(TRAIN),
        "validation" | "valid" | "val" | "dev" | "validate" => Some(VALIDATION),
        "test" | "testing" => Some(TEST),
        _ => None,
    }
}

/// Returns the split that a path names: by its file's name, or else by the nearest folder's.
pub fn split_in_path(path: &str) -> Option<&'static str> {
    let named = |part: &str| {
        let mut splits = part.split(|c: char| !c.is_alphabetic()).filter_map(standard_split);
        let first = splits.next()?;
        splits.all(|other| other == first).then_some(first)
    };
    path.rsplit('/').find_map(named)
}

/// Returns a commit's hash without what was left on it when it was cut from a URL.
pub fn bare_commit(commit: &str) -> Option<String> {
    let bare = commit.split(['?', '#']).next().unwrap_or_default();
    let commit = if is_hash(bare) { bare } else { commit };
    super::text(&commit.into())
}

pub(super) fn is_hash(text: &str) -> bool {
    text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
