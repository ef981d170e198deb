//! A study's plan: each job is one request to flawlab.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::command::JobCommand;
use crate::kind::Kind;
use crate::request::JobRequest;
use crate::resources::{Rates, SlurmSettings};

/// All the jobs of a study. Every path in it is seen from the folder of the study's file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Study {
    /// The folder that the jobs write into.
    pub out: PathBuf,
    /// Each job comes after those that it needs.
    pub jobs: Vec<Job>,
    pub(crate) rates: BTreeMap<String, Rates>,
    pub(crate) slurm: SlurmSettings,
}

/// One cell of a step's grid.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub step: String,
    /// The step's name, followed by the job's place in the grid.
    pub name: String,
    /// The line on which its step begins.
    pub(crate) line: usize,
    #[serde(flatten)]
    pub(crate) command: JobCommand,
    /// The file or folder that it writes.
    pub output: PathBuf,
    /// The indices of the jobs that must be done first.
    pub(crate) needs: BTreeSet<usize>,
    pub(crate) shards: usize,
    pub(crate) slurm: SlurmSettings,
    /// It changes with the command, its input files and the jobs before it.
    pub(crate) fingerprint: String,
}

impl Job {
    pub fn kind(&self) -> Kind {
        self.command.kind
    }

    pub fn request(&self) -> &JobRequest {
        &self.command.request
    }

    /// How messages name it, such as `eval/test.seed-1`.
    pub fn title(&self) -> String {
        format!("{}/{}", self.kind().name(), self.name)
    }

    /// The command that does the job, as a shell would take it.
    pub fn command_line(&self) -> String {
        format!("flawlab {}", quoted(&self.command.arguments()))
    }

    /// Its shards.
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

/// Joins words into a line that a shell splits into the same words.
pub(crate) fn quoted(words: &[impl AsRef<str>]) -> String {
    // `shlex` would also quote these, though a shell leaves them alone.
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
