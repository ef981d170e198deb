//! `flawlab data`: counting, checking, mining, converting, splitting and pooling data sets.

mod inspect;
mod mine;
mod names;
mod prompts;
mod write;

pub use self::inspect::{check, stats};
pub use self::mine::mine;
pub use self::prompts::prompts;
pub use self::write::{convert, pool, split};
