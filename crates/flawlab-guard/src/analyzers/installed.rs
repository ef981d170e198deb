//! An analyzer that was found on this machine, and whether it works.

use std::sync::{Arc, OnceLock};

use flawlab_core::Cancel;
use flawlab_lang::Language;
use serde::Serialize;
use tracing::debug;

use super::analyzer::Analyzer;
use super::error::{AnalyzerError, SelfTestError};
use super::job::{AnalysisJob, AnalyzerReport};
use super::program::{DEFAULT_BOUNDS, Program, WorkDir};
use super::registry::AnalyzerId;
use crate::parallel;

/// An analyzer that is installed. It takes its self-test when it is first used.
pub(super) struct Installed {
    pub id: AnalyzerId,
    pub analyzer: Box<dyn Analyzer>,
    self_test: OnceLock<Result<(), Arc<SelfTestError>>>,
}

impl Installed {
    pub(super) fn find(id: AnalyzerId) -> Option<Self> {
        Some(Self::new(id, id.find()?))
    }

    pub(super) fn new(id: AnalyzerId, analyzer: Box<dyn Analyzer>) -> Self {
        Self { id, analyzer, self_test: OnceLock::new() }
    }

    pub(super) fn reads(&self, language: Language) -> bool {
        self.id.reads(language) && self.analyzer.reads(language)
    }

    /// Analyses the job's text, unless the analyzer fails its self-test.
    pub(super) fn analyse(&self, job: &AnalysisJob<'_>) -> AnalyzerReport {
        match self.self_test() {
            Ok(()) => self.in_each_standard(job, |job| self.analyzer.analyse(job)),
            Err(cause) => AnalyzerError::Broken(cause).or_lack_of_space().into(),
        }
    }

    /// Asks `compiler`, which is this analyzer's program, only whether the text compiles.
    pub(super) fn compile(&self, compiler: &Program, job: &AnalysisJob<'_>) -> AnalyzerReport {
        self.in_each_standard(job, |job| {
            let arguments = job.compiler_arguments(&["-fsyntax-only", "-w"]);
            WorkDir::new(job)?.run(compiler, &arguments)?.require_success(job)?;
            Ok(AnalyzerReport::default())
        })
    }

    /// Does `work` in each standard until the text compiles. If it never does, the errors are
    /// those of the first standard.
    fn in_each_standard(
        &self,
        job: &AnalysisJob<'_>,
        work: impl Fn(&AnalysisJob<'_>) -> Result<AnalyzerReport, AnalyzerError>,
    ) -> AnalyzerReport {
        let mut first_error = None;
        for standard_flags in &self.analyzer.standards(job.context) {
            match work(&AnalysisJob { standard_flags, ..*job }) {
                Ok(report) => return report,
                Err(error) if error.may_depend_on_standard() => {
                    first_error.get_or_insert(error);
                }
                Err(error) => return first_error.unwrap_or(error).or_lack_of_space().into(),
            }
        }
        AnalyzerReport { findings: Vec::new(), error: first_error }
    }

    fn self_test(&self) -> Result<(), Arc<SelfTestError>> {
        self.self_test.get_or_init(|| self.run_self_test().map_err(Arc::new)).clone()
    }

    fn run_self_test(&self) -> Result<(), SelfTestError> {
        let Some(test) = self.analyzer.self_test() else { return Ok(()) };
        debug!("testing {}", self.id);
        let cancel = Cancel::default();
        let analyse = |text| {
            let job = AnalysisJob::new(text, &test.context, DEFAULT_BOUNDS, &cancel);
            self.in_each_standard(&job, |job| self.analyzer.analyse(job))
        };
        let (flawed, sound) = parallel::join(|| analyse(test.flawed), || analyse(test.sound));
        if let Some(error) = flawed.error.or(sound.error) {
            Err(SelfTestError::Failed(error))
        } else if flawed.findings.iter().all(|finding| finding.family() != test.family) {
            Err(SelfTestError::MissedFlaw { flaw: test.flaw })
        } else if !sound.findings.is_empty() {
            Err(SelfTestError::FalsePositive)
        } else {
            Ok(())
        }
    }
}

/// Whether an analyzer can be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HealthStatus {
    Ready,
    /// It is installed, but fails its self-test.
    Broken,
    Missing,
}

/// What `flawlab doctor` reports on one analyzer.
#[derive(Debug, Clone, Serialize)]
pub struct Health {
    pub name: &'static str,
    pub status: HealthStatus,
    pub version: Option<String>,
    pub path: Option<String>,
    /// What is wrong, or how to install it.
    pub advice: Option<String>,
}

impl Health {
    pub(super) fn of(id: AnalyzerId, installed: Option<&Installed>) -> Self {
        let (status, advice) = match installed.map(Installed::self_test) {
            None => (HealthStatus::Missing, Some(id.how_to_install())),
            Some(Err(cause)) => (HealthStatus::Broken, Some(cause.to_string())),
            Some(Ok(())) => (HealthStatus::Ready, None),
        };
        let analyzer = installed.map(|installed| &*installed.analyzer);
        Self {
            name: id.name(),
            status,
            version: analyzer.map(|analyzer| analyzer.version().to_owned()),
            path: analyzer
                .and_then(Analyzer::program)
                .map(|program| program.path.display().to_string()),
            advice,
        }
    }
}
