//! Analysing a project's files, perhaps repairing them, and writing the report.
//!
//! 1. [`Settings`] and a [`Selection`] say which files are scanned, and how each is built.
//!    [`Changes`] narrows that to what differs from a commit.
//! 2. A [`Scanner`] analyses them, or finds them in its [`Cache`], and makes a [`Report`].
//! 3. The report loses what comments [`suppress`], what a [`Baseline`] accepts, and with
//!    [`leave_out_old`] what the commit had already. `identity` and `matching` decide what is old.
//! 4. [`write_report`] and [`sarif`] write it.

mod baseline;
mod branches;
mod cache;
mod changes;
mod command;
mod coverage;
mod error;
mod exclusions;
mod identity;
mod ignore_comments;
mod included;
mod includes;
mod matching;
mod past;
pub(crate) mod paths;
mod project;
mod report;
mod response_files;
mod sarif;
mod scanner;
mod selection;
mod settings;
mod shared_comments;
mod since;
mod snippets;
mod text;
mod tracked;
mod variables;

pub use self::baseline::Baseline;
pub use self::branches::UnreadBranch;
pub use self::cache::Cache;
pub use self::changes::{Changes, Depth, open_revision};
pub use self::error::ScanError;
pub use self::exclusions::Exclusions;
pub use self::ignore_comments::{FaultyComment, Suppressed, Suppressions, suppress};
pub use self::project::{Project, Target};
pub use self::report::{Opinion, Report, Scanned};
pub use self::sarif::{MOST_KEPT_BY_GITHUB, sarif};
pub use self::scanner::{Fixing, Scanner};
pub use self::selection::Selection;
pub use self::settings::{AnalyzerChoice, SETTINGS_FILE, Settings};
pub use self::since::{Author, leave_out_old};
pub use self::snippets::{analyzer_names, write_findings};
pub use self::text::write_report;
