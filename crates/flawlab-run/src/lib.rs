//! What flawlab stores: a run's types and its folder, the records of trained models and probes, and
//! the cache of replies.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod cache;
mod cutoff;
mod error;
mod folder;
mod format;
mod merge;
mod origins;
pub mod probe;
mod renewal;
mod settings;
mod shard;
mod tested;
pub mod trained;
mod writer;

pub use cache::{Cache, CacheKey, Cacheable, ReplyStore, identity_hash};
pub use cutoff::{Cutoff, InvalidCutoff, Side};
pub use error::RunError;
pub use folder::{ANSWERS, JUDGEMENTS, PROMPTS, RunFolder, STEERING, TESTS};
pub use format::*;
pub use merge::merge_shards;
pub use origins::{Origins, Seeded};
pub use settings::*;
pub use shard::{InvalidShard, Shard};
pub use tested::{TaskCheck, TestEntry, TestRound, TestSubject, test_warnings};
pub use writer::LogWriter;
