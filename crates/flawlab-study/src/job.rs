//! A study's plan: each job is one command of flawlab.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::kind::Kind;
use crate::projection::Rates;
use crate::slurm::Resources;

#[derive(Debug, Serialize, Deserialize)]
pub struct Study {
    /// Its folder. Like every path here, it is seen from the folder of the study's file.
    pub out: PathBuf,
    /// Each comes after those that it needs.
    pub jobs: Vec<Job>,
    pub rates: BTreeMap<String, Rates>,
    pub slurm: Resources,
}

/// One value of one flag.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub line: usize,
    /// The job that makes what it names.
    pub maker: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub kind: Kind,
    pub step: String,
    /// The step's name, and the job's place in the grid.
    pub name: String,
    pub line: usize,
    pub settings: Vec<Setting>,
    pub arguments: Vec<String>,
    /// As the command understood them, with its defaults.
    pub flags: BTreeMap<String, Vec<String>>,
    pub output: PathBuf,
    pub needs: BTreeSet<usize>,
    pub shards: usize,
    pub slurm: Resources,
    /// It changes with the command, its input files and the jobs before it.
    pub fingerprint: String,
}

impl Job {
    pub fn flag(&self, key: &str) -> Option<&str> {
        Some(self.flags.get(key)?.first()?)
    }

    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().find(|own| own.key == key)
    }

    pub fn title(&self) -> String {
        format!("{}/{}", self.kind.name(), self.name)
    }

    pub fn command_line(&self) -> String {
        format!("flawlab {}", quoted(&self.arguments))
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = Part> + use<> {
        let of = self.shards;
        (1..=of).map(move |number| Part { number, of })
    }
}

/// A shard of a job, or all of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub number: usize,
    pub of: usize,
}

impl Part {
    pub const WHOLE: Self = Self { number: 1, of: 1 };
}

impl std::fmt::Display for Part {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.number, self.of)
    }
}

/// As a shell would take them.
pub(crate) fn quoted(words: &[impl AsRef<str>]) -> String {
    let is_plain = |word: &str| {
        !word.is_empty()
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=/.,:@%".contains(c))
    };
    let quote = |word: &str| {
        if is_plain(word) {
            word.into()
        } else {
            shlex::try_quote(word).unwrap_or_default().into_owned()
        }
    };
    Vec::from_iter(words.iter().map(|word| quote(word.as_ref()))).join(" ")
}
