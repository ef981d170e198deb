//! What every analyzer provides.

use flawlab_core::finding::Family;
use flawlab_lang::c::Dialect;

use super::error::AnalyzerError;
use super::job::{AnalysisJob, AnalyzerReport};
use super::program::Program;
use crate::BuildContext;

/// A static analyzer, whether it is another program or runs in this process.
///
/// The functions without `self` describe it even where it is not installed. A value stands for one
/// installation, and can keep what it has learnt about that version.
pub(super) trait Analyzer: Send + Sync {
    /// Its name in `--analyzers`, in `sast:NAME` and in findings.
    fn name() -> &'static str
    where
        Self: Sized;

    /// A sentence that tells a user how to get it.
    fn how_to_install() -> String
    where
        Self: Sized;

    /// Whether its program takes gcc's flags, and can say whether a text compiles.
    fn is_compiler() -> bool
    where
        Self: Sized,
    {
        false
    }

    /// Looks for it on this machine.
    fn find() -> Option<Self>
    where
        Self: Sized;

    fn version(&self) -> &str;

    /// The program that it runs, unless it runs in this process.
    fn program(&self) -> Option<&Program> {
        None
    }

    /// Whether this installation can analyse the language.
    fn reads(&self, _dialect: Dialect) -> bool {
        true
    }

    /// The flags of each language standard to try, in order, until the text compiles. There is at
    /// least one entry.
    fn standards(&self, _context: &BuildContext) -> Vec<Vec<String>> {
        vec![Vec::new()]
    }

    /// Runs it on the job's text, and parses what it reports.
    fn analyse(&self, job: &AnalysisJob<'_>) -> Result<AnalyzerReport, AnalyzerError>;

    /// The arguments that make its program print the preprocessed text, if it can do that.
    fn preprocessor_arguments(&self, _job: &AnalysisJob<'_>) -> Option<Vec<String>> {
        None
    }

    /// The test that it must pass before its silence counts for anything.
    fn self_test(&self) -> SelfTest {
        SelfTest {
            flawed: "int flawed(void) {\n    int *p = 0;\n    return *p;\n}\n",
            sound: "int sound(void) {\n    int n = 0, *p = &n;\n    return *p;\n}\n",
            family: Family::Null,
            flaw: "a plain null dereference",
        }
    }
}

/// Two C programs that a working analyzer tells apart.
pub(super) struct SelfTest {
    /// It must report a finding of `family` in this program.
    pub flawed: &'static str,
    /// It must report nothing in this program.
    pub sound: &'static str,
    pub family: Family,
    /// A few words for the flaw, to tell the user what was missed.
    pub flaw: &'static str,
}
