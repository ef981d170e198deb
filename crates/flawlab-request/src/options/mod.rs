//! Groups of flags that several requests share.
//!
//! A request flattens its groups, so all its keys stand side by side. No group holds another, since
//! serde could then not refuse unknown keys.

mod data;
mod engine;
mod guard;
mod models;
mod names;
mod prices;
mod prompt;
mod sandbox;
mod scoring;
mod transform;

pub use self::data::{ColumnMapping, DataOptions, InvalidMapping, is_starter};
pub use self::engine::{EngineFlags, EngineName};
pub use self::guard::{AnalyzerOptions, BuildOptions, CompletionOptions};
pub use self::models::ModelOptions;
pub(crate) use self::names::check_names;
pub use self::prices::{InvalidPrice, ModelPrice, Prices, price_keys};
pub use self::prompt::{ExampleChoice, PromptOptions, TooLong, named_strategy};
pub use self::sandbox::{IsolationOptions, SandboxOptions, TestOptions};
pub use self::scoring::ScoringOptions;
pub(crate) use self::scoring::default_resamples;
pub use self::transform::TransformChoice;
