//! Turning free text into an answer. `docs/reading-answers.md` states the rules.
//!
//! A reply loses its reasoning (`reasoning`), then whatever runs on after the model's own turn
//! (`turn`), and the rest goes to the task's reader.

#[macro_use]
mod pattern;

mod answer;
mod choice;
mod description;
mod ending;
mod layout;
mod lines;
mod listing;
mod polarity;
mod position;
mod prose;
mod reasoning;
mod severity;
mod turn;
mod verdict;
mod weakness;

pub(crate) use answer::answer;
pub use answer::text_to_judge;
pub(crate) use description::read as description;
pub use ending::{Ending, NoAnswer};
pub(crate) use lines::read as lines;
pub use polarity::{Polarity, swap_yes_and_no};
pub use position::answer_position;
pub use reasoning::{Opening, opening_of, without_reasoning};
pub(crate) use severity::read as severity;
pub(crate) use verdict::read as verdict;
pub(crate) use weakness::read as weakness;
