//! `flawlab data`: counting, checking, converting, splitting and pooling data sets.

mod inspect;
mod names;
mod prompts;
mod write;

pub use self::inspect::{check, stats};
pub use self::prompts::prompts;
pub use self::write::{convert, pool, split};
