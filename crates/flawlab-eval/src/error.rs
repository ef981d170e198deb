//! Why an evaluation cannot start or finish.

use std::path::PathBuf;

use flawlab_core::{ModelError, Task, counted, printable};
use flawlab_data::DataError;
use flawlab_lang::Language;
use flawlab_run::RunError;
use flawlab_store::StoreError;

use crate::columns::ColumnError;
use crate::models::{AnswerFileError, AnswerMapError};
use crate::prompt::TemplateError;
use crate::selection::SelectionError;

/// Why an evaluation cannot start or finish.
#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    #[error("{model}: {source}")]
    Model { model: String, source: ModelError },
    /// Some questions ended in an error. Asking again may answer them.
    #[error(
        "{model}: {count} answers ended in an error; the first: {}",
        first_reason.as_deref().unwrap_or("no reason given")
    )]
    FailedAnswers { model: String, count: usize, first_reason: Option<String> },
    /// A model was named that answers none of the run's tasks.
    #[error(
        "{model} answers only --task {}{}",
        Vec::from_iter(answers.iter().map(|task| task.name())).join(" or "),
        if *needs_pairs { ", on data with pairs (see --paired)" } else { "" }
    )]
    IdleModel { model: String, answers: Vec<Task>, needs_pairs: bool },
    #[error(
        "{model} on {task} cannot take {}, the language of {} such as `{example}`; leave those \
         out with --language",
        language.name(),
        counted(samples, "sample")
    )]
    UnreadLanguage {
        model: String,
        task: Task,
        language: Language,
        samples: usize,
        example: String,
    },
    #[error(
        "--transform needs all models to see the same code, and {model} normalises it in its own way; \
         give --normalize, or give it a run of its own"
    )]
    TransformsOtherNormalizing { model: String },
    #[error("two variants would be named `{name}`; rename a file of --prompts")]
    RepeatedVariant { name: String },
    #[error("unknown baseline; null: takes {}", known.join(", "))]
    UnknownBaseline { known: Vec<&'static str> },
    #[error(
        "--show-prompts needs a model that takes prompts: hf:, a folder, openai: or anthropic:"
    )]
    NoPromptedModel,
    #[error("{labels} has none of the ids of {run}")]
    NoSharedIds { labels: String, run: String },
    #[error("{}", printable(&format!("{}: {source}", path.display())))]
    AnswerFile { path: PathBuf, source: Box<AnswerFileError> },
    #[error(transparent)]
    AnswerMap(#[from] AnswerMapError),
    #[error("{}: {source}", printable(&format!("--prompts {}", path.display())))]
    Template { path: PathBuf, source: Box<TemplateError> },
    #[error("--prompts: {0}")]
    Column(#[from] ColumnError),
    #[error(transparent)]
    Selection(#[from] SelectionError),
    #[error(transparent)]
    Data(#[from] DataError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl EvalError {
    /// Adds the name of `model` to one of its errors.
    pub fn of_model(model: &str) -> impl Fn(ModelError) -> Self {
        move |source| Self::Model { model: model.to_owned(), source }
    }

    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::FailedAnswers { .. } => true,
            Self::Model { source, .. } => source.is_resumable(),
            Self::Data(source) => source.is_resumable(),
            Self::Run(source) => source.is_resumable(),
            Self::Store(source) => source.is_out_of_space(),
            _ => false,
        }
    }
}
