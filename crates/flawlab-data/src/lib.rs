//! Reading and writing data sets.
//!
//! A `source` names files. A `container` turns a file into rows of named cells, a `layout` says
//! which cell means what, and `read` makes samples of them and counts what it did in a `summary`.
//! `mine` makes a new data set, of the fixes that each `advisory` names.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod advisory;
mod container;
mod error;
mod layout;
pub mod mine;
mod options;
mod output;
mod pairs;
mod read;
mod source;
mod starter;
mod summary;
mod tasks;
mod text;
mod value;

pub use advisory::Advisories;
pub use error::{DataError, Expected, FileError, Place, RowError, Unsupported};
pub use layout::layout_names;
pub use options::{Limits, ReadOptions};
pub use output::{EarlierRows, Provenance, check_ending, fingerprint, is_stream, remove, write};
pub use pairs::add_fixes;
pub use read::{DataSet, load, read_predictions, read_records, stream};
pub use source::STARTER;
pub use starter::{starter, starter_examples, starter_prompts};
pub use summary::{FileSummary, NoteSummary, SplitSummary, Summary};
pub use tasks::{STARTER_TASKS, TaskError};
pub use text::{column_key, unify_line_ends};
pub use value::{predicted_label, unpacked};
