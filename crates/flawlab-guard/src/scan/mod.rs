//! Analysing a project's files, perhaps repairing them, and writing the report.

mod branches;
mod command;
mod coverage;
mod paths;
mod project;
mod report;
mod response_files;
mod sarif;
mod scanner;
mod selection;
mod snippets;
mod text;

pub use self::branches::UnreadBranch;
pub use self::project::{Project, Target};
pub use self::report::{Opinion, Report, Scanned};
pub use self::sarif::{MOST_KEPT_BY_GITHUB, sarif};
pub use self::scanner::{Fixing, Scanner};
pub use self::selection::Selection;
pub use self::snippets::{analyzer_names, write_findings};
pub use self::text::write_report;
