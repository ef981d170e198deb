//! flawlab's own static analyzer of C and C++. It needs no headers and no build.
//!
//! Each module uses only those that are listed before it:
//!
//! - `rules` holds the sources, sinks and sanitizers, and what the standard libraries do.
//! - `file` reads one file's functions, macros and declarations.
//! - `state` is what is known at one point of a function: what is untrusted, and what was checked.
//! - `flaw` is what the two analyses report.
//! - `patterns` finds the flaws that the text alone shows, such as a broken cipher.
//! - `flow` follows data along every branch, and through the calls within the file.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod error;
mod file;
mod flaw;
mod flow;
mod patterns;
mod rules;
mod state;

use flawlab_core::Cancel;
use flawlab_core::finding::Finding;

pub use self::error::SastError;
use self::file::File;
use self::rules::RuleIndex;
pub use self::rules::Rules;

/// The version of the analyzer and its rules. It is raised whenever a text gets other findings.
pub const VERSION: &str = "1";

/// The analyzer, with its own rules and the user's.
pub struct Sast {
    rules: RuleIndex,
}

impl Sast {
    pub fn new(added: &Rules) -> Self {
        Self { rules: RuleIndex::new(added) }
    }

    /// The findings in `text`, by line. Their columns count characters.
    pub fn analyse(&self, text: &str, cancel: &Cancel) -> Result<Vec<Finding>, SastError> {
        let file = File::parse(text)?;
        let mut flaws = flow::flaws(&file, &self.rules, cancel)?;
        flaws.extend(patterns::flaws(&file, &self.rules));
        Ok(flaw::findings(flaws, &file))
    }
}
