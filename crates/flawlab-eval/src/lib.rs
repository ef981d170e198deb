//! Asking models about samples, and keeping their answers in a run folder.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod ask;
mod cache;
mod completing;
mod error;
mod evaluation;
mod folder;
mod judge;
mod models;
mod opinions;
mod probing;
mod prompt;
mod recheck;
mod relabel;
mod runner;
mod selection;
mod server_cache;

pub use cache::Cache;
pub use completing::{Bench, Cached, Post, PromptSet, Trial, Way};
pub use error::EvalError;
pub use evaluation::{Evaluation, ShownPrompt};
pub use folder::{RunFolder, merge_shards};
pub use judge::Judge;
pub use models::{
    AnswerFile, AnswerMap, Answerer, Baseline, Classes, Function, Model, ModelOption, NamedModel,
    Probed, Program, Readiness, Trained,
};
pub use opinions::Panel;
pub use probing::{Probing, Subject};
pub use prompt::{BUILT_IN_TEMPLATES, Templates};
pub use recheck::Recheck;
pub use relabel::relabel;
pub use runner::{Session, Shard};
pub use selection::Selection;
