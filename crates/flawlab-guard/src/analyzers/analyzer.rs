//! What every analyzer provides.

use flawlab_core::finding::Family;
use flawlab_lang::Language;

use super::error::AnalyzerError;
use super::job::{AnalysisJob, AnalyzerReport};
use super::program::Program;
use crate::BuildContext;

/// The languages of the analyzers that read C and C++.
pub(super) const C_AND_CPP: &[Language] = &[Language::C, Language::Cpp];

/// An analyzer that flawlab knows by name. These functions describe it even where it is not
/// installed.
pub(super) trait KnownAnalyzer: Analyzer + Sized {
    /// Its name in `--analyzers`, in `sast:NAME` and in findings.
    const NAME: &'static str;
    const LANGUAGES: &'static [Language] = C_AND_CPP;
    /// Whether its program takes gcc's flags, and can say whether a text compiles.
    const IS_COMPILER: bool = false;

    /// A sentence that tells a user how to get it.
    fn how_to_install() -> String;

    /// Looks for it on this machine.
    fn find() -> Option<Self>;
}

/// One installation of a static analyzer, whether it is another program or runs in this process. It
/// can keep what it has learnt about that version.
pub(super) trait Analyzer: Send + Sync {
    /// It changes whenever the same text may get other findings.
    fn version(&self) -> &str;

    /// The program that it runs, unless it runs in this process.
    fn program(&self) -> Option<&Program> {
        None
    }

    /// Whether this installation can analyse a language that the analyzer is made for.
    fn reads(&self, _language: Language) -> bool {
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

    /// Whether it reads only the branches of `#if` that the flags choose.
    fn follows_flags(&self) -> bool {
        true
    }

    /// The test that it must pass before its silence counts for anything.
    fn self_test(&self) -> Option<SelfTest> {
        Some(SelfTest {
            context: BuildContext::default(),
            flawed: "int flawed(void) {\n    int *p = 0;\n    return *p;\n}\n",
            sound: "int sound(void) {\n    int n = 0, *p = &n;\n    return *p;\n}\n",
            family: Family::Null,
            flaw: "a plain null dereference",
        })
    }
}

/// Two programs that a working analyzer tells apart.
pub(super) struct SelfTest {
    pub context: BuildContext,
    /// It must report a finding of `family` in this program.
    pub flawed: &'static str,
    /// It must report nothing in this program.
    pub sound: &'static str,
    pub family: Family,
    /// A few words for the flaw, to tell the user what was missed.
    pub flaw: &'static str,
}
