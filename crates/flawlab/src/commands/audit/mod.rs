//! `flawlab audit`: testing a data set's labels by running the code before and after each fix.

mod agent;
mod labels;
mod repositories;
mod run;
mod sandbox;
mod triage;

pub use self::agent::{McpServer, read, search, show_case, statuses, try_plan};
pub use self::labels::{agree, apply, sample};
pub use self::run::{replay, run};
pub(super) use self::sandbox::start_sandbox;
pub use self::triage::triage;
