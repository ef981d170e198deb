//! C and C++ source text: normalising with a line map, tokens, bodies and changed lines, and
//! telling it from other languages and from the prompt around it.
//!
//! Data sets hold fragments, often damaged ones, so nothing here parses and nothing fails.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod balance;
mod body;
mod diff;
mod language;
mod normalize;
mod pieces;
mod prompt;
mod steps;
mod tokens;

pub use balance::is_balanced;
pub use body::{body_hash, same_body};
pub use diff::changed_lines;
pub use language::Language;
pub use normalize::{Normalized, normalize};
pub use prompt::{Block, between_sentences, fenced_blocks, holds_code};
pub use steps::{Normalize, UnknownStep};
pub use tokens::{comments, tokens};
