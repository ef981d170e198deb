//! Why a study cannot be planned or submitted.

use std::io;
use std::num::ParseIntError;

use flawlab_data::DataError;
use flawlab_request::{ModelNameError, RequestError};
use flawlab_store::StoreError;

/// Why a study cannot be planned or submitted.
#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    #[error(transparent)]
    Mistake(#[from] Mistake),
    #[error("cannot run sbatch: {0}. --slurm is for a cluster's login node")]
    NoSbatch(#[source] io::Error),
    /// `submitted` holds Slurm's ids of the earlier steps.
    #[error("Slurm did not take the step `{step}`: {reason}{}", will_run(submitted))]
    NotSubmitted { step: String, reason: String, submitted: Vec<String> },
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn will_run(submitted: &[String]) -> String {
    if submitted.is_empty() {
        return String::new();
    }
    format!("\nThe jobs {} were submitted, and will run.", submitted.join(", "))
}

/// Something that is wrong on one line of a study's file.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Mistake {
    pub line: usize,
    #[source]
    pub problem: Box<Problem>,
}

/// What a [`Mistake`] consists in.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    // The shape of the file.
    #[error("{}", .0.message())]
    Syntax(#[source] toml::de::Error),
    #[error("`{key}` is none of the tables {}{suggestion}", known.join(", "))]
    UnknownTable { key: String, known: Vec<&'static str>, suggestion: Suggestion },
    #[error("`{key}` must be a table, in single brackets")]
    NotATable { key: String },
    #[error("it has no step, such as [eval.NAME] with a `model`")]
    NoStep,
    #[error("a step needs a name: put `{key}` under [{kind}.NAME]")]
    UnnamedStep { key: String, kind: &'static str },
    #[error("a step's name has up to {most} letters, digits, `-` and `_`")]
    InvalidStepName { most: usize },
    #[error("the name `{name}` is taken on line {line}")]
    NameTaken { name: String, line: usize },
    #[error("`{key}` takes text, a number, true or false")]
    NotAScalar { key: String },
    #[error(transparent)]
    HugeInteger(ParseIntError),
    #[error("`{key}` has {value} twice")]
    RepeatedValue { key: String, value: String },
    #[error("`{key}` is given twice")]
    RepeatedKey { key: String },
    #[error("`{key}` is an empty list")]
    EmptyList { key: String },
    #[error("`shards` is a number from 1 to {most}")]
    InvalidShards { most: usize },
    #[error("a model's rates are `input`, `output` and `tokens-per-second`")]
    UnknownRate,
    #[error("`{key}` is a number from {least} up")]
    TooSmall { key: String, least: f64 },

    // The keys of a step.
    #[error("`flawlab {command}` has no flag `{key}`{suggestion}")]
    UnknownKey { command: String, key: String, suggestion: Suggestion },
    #[error("the study sets `{key}` itself")]
    ReservedKey { key: String },
    #[error("no step takes `{key}` as a default")]
    UnusedDefault { key: String },
    #[error("this step needs `{key}`, as `flawlab {command}` needs {argument}")]
    MissingKey { command: String, key: String, argument: String },
    #[error("`{key}` is true or false")]
    NotABool { key: String },
    #[error("invalid value '{value}' for {argument}: expected a whole number that is not negative")]
    NotUnsigned { argument: String, value: String },
    #[error("invalid value '{value}' for {argument}: expected a number")]
    NotANumber { argument: String, value: String },
    #[error("invalid value '{value}' for {argument}: {source}")]
    InvalidValue { argument: String, value: String, source: serde_json::Error },
    #[error(transparent)]
    InvalidRequest(serde_json::Error),
    #[error("only eval, complete and audit have `shards`")]
    CannotShard,
    #[error("{processes} processes cannot be shared evenly between {nodes} nodes")]
    UnevenNodes { processes: usize, nodes: usize },
    #[error("{processes} processes need a GPU each, and the step asks Slurm for {gpus}")]
    TooFewGpus { processes: usize, gpus: usize },

    // How the steps depend on each other.
    #[error("no step or list is named `{name}`{suggestion}")]
    UnknownStep { name: String, suggestion: Suggestion },
    #[error("`{name}` would have to wait for itself")]
    Cycle { name: String },
    #[error("`{key}` needs {product}, and [{kind}.{step}] makes none")]
    WrongProduct { key: String, product: &'static str, kind: &'static str, step: String },
    #[error("`{key}` cannot take what a step makes")]
    TakesNoProduct { key: String },
    #[error("that makes more than {most} jobs")]
    TooManyJobs { most: usize },

    // What the values name.
    #[error(transparent)]
    Request(RequestError),
    #[error("{model}: {source}")]
    Model { model: String, source: ModelNameError },
    #[error("{path}: no such file or folder")]
    NoFile { path: String },
    #[error(transparent)]
    Data(DataError),
    #[error(
        "a study's plan is stored, and a part of {public_name} may be a key; put the command in a \
         script"
    )]
    SecretInCommand { public_name: String },
    #[error(
        "a study's plan is stored, so its URLs may hold no key, and no part that could be one; set \
         FLAWLAB_API_KEY, or put the URL in OPENAI_BASE_URL"
    )]
    SecretInUrl,
    #[error(
        "a study cannot wait for an outside agent: give its `plans`, or run that audit first and \
         name its folder in an apply step"
    )]
    OutsideController,
    #[error("Slurm refuses the step `{step}`: {reason}")]
    RefusedBySlurm { step: String, reason: String },
}

impl Problem {
    pub(crate) fn on(self, line: usize) -> Mistake {
        Mistake { line, problem: Box::new(self) }
    }
}

/// The known name that is closest to a misspelt one. It prints as the end of a message.
#[derive(Debug)]
pub struct Suggestion(Option<String>);

impl Suggestion {
    pub(crate) fn new<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let scored = known.into_iter().map(|name| (strsim::jaro_winkler(given, name), name));
        let close = scored.filter(|(similarity, _)| *similarity > 0.8);
        let best = close.max_by(|(one, _), (other, _)| one.total_cmp(other));
        Self(best.map(|(_, name)| name.to_owned()))
    }
}

impl std::fmt::Display for Suggestion {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0 {
            Some(name) => write!(out, "; did you mean `{name}`?"),
            None => Ok(()),
        }
    }
}
