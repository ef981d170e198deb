//! The names of jobs, which are also the names of their files.

use std::collections::BTreeSet;

use flawlab_core::model_spec::ServedModel;
use flawlab_core::seed;

use crate::keys::Key;

const LONGEST_NAME: usize = 120;
/// The values of these keys say enough without the key's own name.
const SELF_EXPLAINING_KEYS: [&str; 3] = ["method", "task", "format"];
/// These are cut off a file's name, in this order.
const ENDINGS: [&str; 6] = [".gz", ".zst", ".jsonl", ".json", ".csv", ".parquet"];

/// The value that a job, or a job before it, took from one list.
#[derive(Clone, PartialEq)]
pub(crate) struct Coordinate {
    /// What identifies the list. A key with the same values is one list, in whichever step.
    pub list: String,
    value: String,
    /// The value as a part of the job's name.
    word: String,
}

impl Coordinate {
    pub fn new(list: String, key: &Key, value: &str) -> Self {
        Self { list, value: value.to_owned(), word: word_for(key, value) }
    }
}

fn word_for(key: &Key, value: &str) -> String {
    let path = ServedModel::parse(value).name;
    let mut last = path.rsplit(['/', '\\', ':']).find(|part| !part.is_empty()).unwrap_or(&path);
    for ending in ENDINGS {
        last = last.strip_suffix(ending).unwrap_or(last);
    }
    let stands_alone = key.product().is_some() || SELF_EXPLAINING_KEYS.contains(&key.name.as_str());
    let word = if stands_alone { last.to_owned() } else { format!("{}-{last}", key.name) };
    let word = word.replace(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c), "-");
    word.trim_matches(['-', '.']).into()
}

/// Gives each job of one step its name.
pub(crate) struct JobNamer<'a> {
    step: &'a str,
    /// They are in lower case, since some file systems ignore case.
    taken: BTreeSet<String>,
}

impl<'a> JobNamer<'a> {
    pub fn new(step: &'a str) -> Self {
        Self { step, taken: BTreeSet::new() }
    }

    /// A name that is taken or too long ends in a hash of the job's values.
    pub fn name(&mut self, place: &[Coordinate]) -> String {
        let mut words = vec![self.step];
        words.extend(place.iter().map(|coordinate| coordinate.word.as_str()));
        let name = words.join(".");
        if self.taken.insert(name.to_lowercase()) && name.len() <= LONGEST_NAME {
            return name;
        }
        let hash = seed::hash(place.iter().map(|coordinate| coordinate.value.as_str()));
        format!("{name:.LONGEST_NAME$}-{hash:.8}")
    }
}
