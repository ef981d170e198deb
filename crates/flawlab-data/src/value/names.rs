//! Languages, splits and commits, each of which has many spellings.

use flawlab_code::Language;
use flawlab_core::{TEST, TRAIN, VALIDATION};
use serde_json::Value;

use super::first_item;

/// What a language column says. A name that we do not know is that of another language.
pub fn language(column: &Value) -> Option<Language> {
    // A file of conversations may give the language that they are held in.
    const SAYS_NOTHING: &str =
        "? auto en english mixed plaintext text txt undefined unk unspecified";
    let name = first_item(column)?.to_lowercase();
    let says_nothing = SAYS_NOTHING.split(' ').any(|word| word == name);
    (!says_nothing).then(|| Language::named(&name).unwrap_or(Language::Other))
}

pub fn standard_split(name: &str) -> Option<&'static str> {
    match name.to_lowercase().trim_end_matches("set").trim_end_matches("data") {
        "train" | "training" => Some(TRAIN),
        "validation" | "valid" | "val" | "dev" | "validate" => Some(VALIDATION),
        "test" | "testing" => Some(TEST),
        _ => None,
    }
}

/// The split that a path names: by its file's name, or else by the nearest folder's.
pub fn split_in_path(path: &str) -> Option<&'static str> {
    let named = |part: &str| {
        let mut splits = part.split(|c: char| !c.is_alphabetic()).filter_map(standard_split);
        let first = splits.next()?;
        splits.all(|other| other == first).then_some(first)
    };
    path.rsplit('/').find_map(named)
}

/// A commit's hash without what was left on it when it was cut from a URL.
pub fn bare_commit(commit: &str) -> Option<String> {
    let bare = commit.split(['?', '#']).next().unwrap_or_default();
    super::text(&if is_hash(bare) { bare } else { commit }.into())
}

fn is_hash(text: &str) -> bool {
    text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The repository and the commit in a link such as `github.com/OWNER/NAME/commit/HASH`.
pub fn split_commit_url(url: &str) -> Option<(String, String)> {
    let (repo, rest) = url.split_once("/commit/").or_else(|| url.split_once("/+/"))?;
    let hash = rest.split(['?', '#', '/', '.', '%', '^']).next().filter(|hash| is_hash(hash))?;
    let scheme = if repo.contains("://") { "" } else { "https://" };
    Some((format!("{scheme}{}", repo.trim_end_matches("/-")), hash.to_owned()))
}
