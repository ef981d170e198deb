//! One module for each command.

pub mod audit;
pub mod complete;
pub mod data;
pub mod doctor;
pub mod eval;
pub mod graph;
pub mod lsp;
pub mod manual;
pub mod probe;
pub mod prompt_set;
pub mod report;
pub mod scan;
pub mod study;
pub mod train;

use flawlab_eval::{EvalError, Session};

use crate::failure::Failure;
use crate::terminal::say;

/// Says what kept `session` from finishing, if anything did.
fn conclude(session: &Session<'_>, faults: &[EvalError]) -> Result<(), Failure> {
    if let Some(cause) = session.cache.failure() {
        say(&format!("warning: some answers are in the run but not in the cache: {cause}"));
    }
    faults.iter().for_each(|fault| say(&format!("error: {fault}")));
    if faults.is_empty() && !session.cancel.is_cancelled() {
        return Ok(());
    }
    let folder = session.folder.path().display();
    Err(Failure::Unfinished(format!(
        "the answers so far are in {folder}; the same command goes on from there"
    )))
}
