//! `flawlab eval`: asking models about a data set, and scoring them beside baselines.

mod estimate;
mod execute;
mod plan;
mod prompts;
mod unused;

use flawlab_request::eval::EvalRequest;

pub use self::estimate::CostEstimate;
pub use self::plan::PlannedEval;
use super::output::CommandOutput;
use super::runs::RunResult;
use crate::error::CommandError;
use crate::host::Host;

/// Asks for the answers that the run's folder lacks, and scores all of them.
pub fn run(request: &EvalRequest, host: &Host) -> Result<CommandOutput<RunResult>, CommandError> {
    PlannedEval::new(request, host)?.run()
}

/// Says what [`run`] would still have to ask, and what that may cost. Nothing is sent or stored.
pub fn estimate(request: &EvalRequest, host: &Host) -> Result<CostEstimate, CommandError> {
    PlannedEval::new(&EvalRequest { dry_run: true, ..request.clone() }, host)?.estimate()
}
