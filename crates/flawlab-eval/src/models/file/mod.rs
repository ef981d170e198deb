//! `file:`, answers made elsewhere. `docs/answer-files.md` states the rules.
//!
//! `answer_file` leads through these steps:
//!
//! 1. `table` reads the rows before the data is loaded. `records` and `conventions` undo the
//!    habits of other programs.
//! 2. `ids` matches each row with a sample.
//! 3. `candidates` finds the columns that could answer a task, and `chooser` picks the prediction.
//! 4. `reader` makes answers of the chosen cells, and `imported` serves them as a model.

mod answer_file;
mod candidates;
mod cell_answer;
mod chooser;
mod column;
mod conventions;
mod echo;
mod error;
mod id_checks;
mod id_columns;
mod ids;
mod imported;
mod map;
mod mapping;
mod matching;
mod names;
mod predictor;
mod reader;
mod records;
mod sample_index;
mod scores;
mod table;
#[cfg(test)]
mod tests;

pub use answer_file::AnswerFile;
pub use error::{AnswerFileError, AnswerMapError};
pub use map::AnswerMap;
