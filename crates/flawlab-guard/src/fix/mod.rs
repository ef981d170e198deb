//! Repairs that need no model. An edit needs a proof that it is safe, and then the analyzers must
//! agree that it helps. What is not understood gets advice, and no edit.
//!
//! `code` reads the file, `proof` establishes facts about it, and `repairs` writes the edits.

mod advice;
mod code;
mod fixer;
mod proof;
mod refusal;
mod repairs;

pub use self::advice::{advise, suggestions};
pub use self::fixer::{Fix, Fixed, Fixer};
