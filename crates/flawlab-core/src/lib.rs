//! The types that every part of flawlab shares: samples, tasks, variants, inputs, answers and the
//! model traits. No I/O.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod answer;
mod cancel;
pub mod classifier;
pub mod cost;
pub mod embedder;
mod error;
pub mod finding;
pub mod fine_tuned;
pub mod generator;
mod identity;
pub mod model_spec;
pub mod predictor;
mod progress;
mod related;
mod sample;
pub mod seed;
mod task;
pub mod testing;
mod text;
pub mod variant;

pub use answer::{Answer, Outcome, Usage, sigmoid};
pub use cancel::Cancel;
pub use error::ModelError;
pub use identity::ModelIdentity;
pub use model_spec::ModelSpec;
pub use progress::Progress;
pub use related::{Related, Relation};
pub use sample::{Sample, Severity, TEST, TRAIN, VALIDATION, limited, pairs, units};
pub use task::Task;
pub use text::{counted, percent, printable, spreadsheet_text};
pub use variant::Variant;
