//! Languages, splits and commits, each of which has many spellings.

use flawlab_core::{TEST, TRAIN, VALIDATION};
use serde_json::Value;

use super::first_item;

#[derive(Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    /// C or C++, or not said.
    Unknown,
    Other,
}

const OTHER_EXTENSIONS: &str = "bash cjs clj coffee cs dart erl ex exs go groovy hs java js jsx \
    kt lua m mjs mm php pl pm py pyx rb rs scala sh sol sql swift ts tsx vue";

impl Language {
    /// What the language column says, or else what the file's name does.
    pub fn of(column: &Value, file: Option<&str>) -> Self {
        if let Some(name) = first_item(column) {
            return match name.to_lowercase().replace(' ', "").as_str() {
                "c" => Self::C,
                "cpp" | "c++" | "cc" | "cxx" | "hpp" | "cplusplus" => Self::Cpp,
                "h" | "c/c++" | "c/cpp" | "c_cpp" | "c,c++" | "c++/c" => Self::Unknown,
                _ => Self::Other,
            };
        }
        let extension = file.and_then(|file| file.rsplit_once('.')).map(|(_, end)| end);
        match extension.unwrap_or_default() {
            "c" => Self::C,
            "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" => Self::Cpp,
            end if OTHER_EXTENSIONS.split(' ').any(|other| other == end) => Self::Other,
            _ => Self::Unknown,
        }
    }

    pub fn name(&self) -> Option<&'static str> {
        match self {
            Self::C => Some("c"),
            Self::Cpp => Some("cpp"),
            Self::Unknown | Self::Other => None,
        }
    }
}

pub fn standard_split(name: &str) -> Option<&'static str> {
    match name.to_lowercase().as_str() {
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
