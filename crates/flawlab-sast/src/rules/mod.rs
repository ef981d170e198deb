//! The rules, which are data. flawlab's own are the two files in this crate's `rules` folder.

mod flows;
mod index;
mod library;

pub use self::flows::Rules;
pub(crate) use self::flows::{Origin, Returns, Sink, SinkKind, Source};
pub(crate) use self::index::RuleIndex;
pub(crate) use self::library::{Action, Algorithm, AlgorithmKind, Effect, Failure};
