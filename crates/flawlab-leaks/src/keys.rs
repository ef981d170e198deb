//! The values that relate one sample to another, as hashes.

use flawlab_core::Sample;
use flawlab_lang::Source;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A hash of a value. Among millions of functions, two values share these 64 bits about once in a
/// million data sets.
pub(crate) type Key = u64;

/// What a commit's hash has in common with its shortened forms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HashPrefix {
    /// The first seven digits, to which Git shortens a hash at most.
    pub digits: u32,
    pub is_shortened: bool,
}

/// The keys of one sample. An empty or placeholder value has no key, so it joins nothing.
#[derive(Debug, Clone)]
pub(crate) struct Keys {
    pub pair: Option<Key>,
    pub commit: Option<Key>,
    pub hash_prefix: Option<HashPrefix>,
    pub cves: Vec<Key>,
    pub body: Option<Key>,
    pub fixed: Option<Key>,
    pub description: Option<Key>,
}

impl Keys {
    /// Data sets number their pairs alike, so pairs match only within one `data_set`.
    pub fn of(sample: &Sample, data_set: u64) -> Self {
        let description = sample.description.as_deref().filter(|_| sample.may_be_flawed());
        let source = sample.source();
        let commit = sample.commit.as_deref().and_then(commit_name);
        Self {
            pair: unless_placeholder(sample.pair.as_deref())
                .map(|id| xxh3_64_with_seed(id.as_bytes(), data_set)),
            commit: commit.as_ref().map(|name| xxh3_64(name.as_bytes())),
            hash_prefix: commit.as_deref().and_then(hash_prefix),
            cves: unless_placeholder(sample.cve.as_deref()).map(cve_keys).unwrap_or_default(),
            // The comments of a task with tests say what is asked, so they tell it from another.
            body: if sample.tests.is_some() {
                words_key(Some(&sample.code))
            } else {
                body_key(source)
            },
            fixed: sample.fixed.as_deref().and_then(|text| body_key(Source { text, ..source })),
            description: words_key(description),
        }
    }
}

fn unless_placeholder(value: Option<&str>) -> Option<&str> {
    const PLACEHOLDERS: [&str; 10] =
        ["", "-", "?", "[]", "n/a", "na", "nan", "none", "null", "unknown"];
    value.map(str::trim).filter(|value| !PLACEHOLDERS.iter().any(|p| p.eq_ignore_ascii_case(value)))
}

/// Returns a key that ignores letter case and spacing.
pub(crate) fn words_key(text: Option<&str>) -> Option<Key> {
    let text = unless_placeholder(text)?.to_lowercase();
    Some(text.split_whitespace().fold(0, |key, word| xxh3_64_with_seed(word.as_bytes(), key)))
}

/// A text of nothing but comments has no key.
fn body_key(source: Source<'_>) -> Option<Key> {
    let hash = source.body_hash();
    (hash != Source { text: "", ..source }.body_hash()).then_some(hash as Key)
}

fn commit_name(commit: &str) -> Option<String> {
    let commit = commit.split('#').next()?.to_ascii_lowercase();
    // Git's web front ends put the hash in the path or in the query.
    let words = commit.split(['/', '?', '&', ';', '=', '.']).map(str::trim);
    let hash = words.filter(|word| word.len() >= 7 && word.bytes().all(|b| b.is_ascii_hexdigit()));
    let name = unless_placeholder(hash.max_by_key(|word| word.len()).or(commit.split('?').next()))?;
    let names_nothing =
        matches!(name, "head" | "main" | "master") || name.bytes().all(|b| b == b'0');
    (!names_nothing).then(|| name.to_owned())
}

fn hash_prefix(name: &str) -> Option<HashPrefix> {
    let digits = u32::from_str_radix(name.get(..7)?, 16).ok()?;
    let is_hash = name.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then_some(HashPrefix { digits, is_shortened: name.len() < 40 })
}

/// Returns one key for each CVE in the field, or one for an id of another scheme.
fn cve_keys(field: &str) -> Vec<Key> {
    let field = field.to_ascii_lowercase();
    let words = field.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let mut ids: Vec<&str> = words.filter_map(|word| word.strip_prefix("cve-")).collect();
    if ids.is_empty() {
        ids.push(&field);
    }
    ids.retain(|id| !id.bytes().all(|byte| b"0x-".contains(&byte)));
    ids.into_iter().map(|id| xxh3_64(id.as_bytes())).collect()
}
