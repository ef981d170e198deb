//! Samples, tasks, prompts, answer readers and the model traits. No I/O.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod answer;
mod cancel;
pub mod classifier;
pub mod embedder;
pub mod finding;
pub mod generator;
pub mod logistic;
pub mod predictor;
pub mod probe;
mod progress;
pub mod read;
pub mod run;
mod sample;
pub mod seed;
mod task;
mod text;
pub mod trained;

pub use answer::{Answer, Outcome, Usage};
pub use cancel::Cancel;
pub use generator::ModelError;
pub use progress::Progress;
pub use sample::{Sample, Severity, TEST, TRAIN, VALIDATION, limited, pairs};
pub use task::Task;
pub use text::{printable, spreadsheet_text};
