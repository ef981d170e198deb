//! Asking a model to complete some code, checking its reply, and asking it for repairs.

mod assemble;
mod attempt;
mod checker;
mod completion;
mod dropped_work;
mod excerpt;
mod given;
mod guard;
mod job;
mod lines;
mod liveness;
mod markdown;
mod plan;
mod prompts;
mod python;
mod reply;
mod retention;
mod rounds;
mod statements;
mod undefined_calls;

pub use self::checker::{Checker, UserTests};
pub use self::completion::Completion;
pub use self::excerpt::CURSOR;
pub use self::guard::Guard;
pub use self::job::Job;
pub use self::plan::{Infill, Plan};
pub use self::reply::code_in;

/// Raise this when the same job comes to get another prompt or another verdict.
pub const VERSION: &str = "3";
