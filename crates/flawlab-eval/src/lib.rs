//! Asking models about samples, and keeping their answers in a run folder.
//!
//! An [`Evaluation`] selects the samples, plans a series of answers for each model, task and
//! variant, and asks for those that the folder lacks. Each kind of model implements [`Model`], and
//! sees a sample only as an [`Input`](flawlab_core::predictor::Input).
//!
//! Internal to flawlab: nothing here is a stable interface.

mod answer_source;
mod baselines;
mod cache;
mod columns;
mod context;
mod drift;
mod error;
mod evaluation;
mod judge;
mod model;
mod models;
mod named_files;
mod overlap;
mod preview;
mod prompt;
mod recheck;
mod relabel;
mod runner;
mod score_scale;
mod selection;
mod solver;
mod unknown_tokens;
mod unlabelled;
mod workload;

pub use answer_source::{AnswerSource, NamedSource};
pub use baselines::Baseline;
pub use cache::{CachedGenerator, ReplyCache};
pub use context::RunContext;
pub use error::EvalError;
pub use evaluation::{Evaluation, EvaluationSetup, shown_columns};
pub use judge::Judge;
pub use model::{BATCH, Model, ModelOption, PredictorContext, batches};
pub use models::{
    AnswerFile, AnswerFileError, AnswerMap, AnswerMapError, BatchFunction, BatchFunctionModel,
    CallFunction, ClassifierModel, FineTuned, FunctionModel, Program, PromptedModel, id_of,
};
pub use overlap::TrainedOn;
pub use preview::ShownPrompt;
pub use prompt::{
    Budget, DEFAULT_SHOTS, MOST_SHOTS, Prompter, STRATEGIES, TemplateError, Templates,
    built_in_templates, strategy,
};
pub use recheck::Recheck;
pub use relabel::relabel;
pub use selection::{Grouped, Selection, SelectionError};
pub use solver::{AskOnce, Solver};
pub use unknown_tokens::UnknownTokens;
pub use unlabelled::ask_unlabelled;
pub use workload::Workload;
