//! What flawlab can be asked to do: one type for each command.
//!
//! The command line fills a request through clap, and a study or a program fills it through serde.
//! The keys are the flags' names without their leading dashes, and a key that takes a list also
//! takes a single value. A field's doc comment is its line in `--help`.
//!
//! A request's `check` refuses values that are out of range and flags that do not go together. It
//! opens no model and reads no data. The few fields that serde skips, such as `json`, only say what
//! the command line prints.
//!
//! These types are not a stable interface yet, though their keys are as stable as the flags.

// Help texts hold brackets, as in `[default: 3]` and `<CURSOR>`.
#![allow(rustdoc::broken_intra_doc_links, rustdoc::invalid_html_tags)]

pub mod audit;
pub mod cache;
mod check;
mod choice;
pub mod complete;
pub mod data;
pub mod doctor;
mod error;
pub mod eval;
pub mod graph;
pub mod hook;
mod list;
pub mod lsp;
pub mod mine;
mod model_name;
pub mod options;
mod output_format;
pub mod probe;
mod public_command;
pub mod report;
pub mod scan;
pub mod study;
pub mod train;

pub use choice::Choice;
pub use error::RequestError;
pub use model_name::{ModelNameError, check_model_name, find_analyzer, find_baseline, public_name};
pub use output_format::file_ending;
