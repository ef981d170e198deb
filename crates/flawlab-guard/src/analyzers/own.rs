//! flawlab's own analyzer, which runs in this process and needs nothing installed.

use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use flawlab_core::{Cancel, seed};
use flawlab_sast::{Rules, Sast, VERSION};

use super::analyzer::{Analyzer, KnownAnalyzer, SelfTest};
use super::columns::Columns;
use super::error::AnalyzerError;
use super::job::{AnalysisJob, AnalyzerReport};
use crate::parallel;

/// How often the time limit and the user's cancelling are looked at.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);

/// The rules that go by a constant's name or use. In tests and examples, such constants are made up.
const GUESSED_CREDENTIALS: [&str; 2] = ["hard-coded-credential", "hard-coded-key"];

pub(super) struct Own {
    rules: Rules,
    version: String,
    /// It is made when it is first used, since a scan of Python never needs it.
    sast: OnceLock<Sast>,
}

impl Own {
    /// The user's rules show in its version, so that nothing stored under other rules is reused.
    pub(super) fn with_rules(rules: &Rules) -> Self {
        let mut version = VERSION.to_owned();
        if *rules != Rules::default() {
            let spelt = serde_json::to_value(rules).unwrap_or_default().to_string();
            version.extend(["+rules.", &seed::short_hash(&spelt)]);
        }
        Self { rules: rules.clone(), version, sast: OnceLock::new() }
    }
}

impl KnownAnalyzer for Own {
    const NAME: &'static str = "flawlab";

    fn how_to_install() -> String {
        "It is a part of flawlab.".to_owned()
    }

    fn find() -> Option<Self> {
        Some(Self::with_rules(&Rules::default()))
    }
}

impl Analyzer for Own {
    fn version(&self) -> &str {
        &self.version
    }

    fn analyse(&self, job: &AnalysisJob<'_>) -> Result<AnalyzerReport, AnalyzerError> {
        let sast = self.sast.get_or_init(|| Sast::new(&self.rules));
        let mut findings = within_time(job, |stop| sast.analyse(job.text, stop))?
            .map_err(|cause| AnalyzerError::Failed { first_line: Some(cause.to_string()) })?;
        if job.context.is_among_tests_or_examples() {
            findings.retain(|finding| !GUESSED_CREDENTIALS.contains(&finding.rule.as_str()));
        }
        let columns = Columns::of(job.text);
        let findings = findings.into_iter().map(|finding| columns.in_bytes(finding)).collect();
        Ok(AnalyzerReport { findings, error: None })
    }

    fn follows_flags(&self) -> bool {
        false
    }

    /// It cannot be installed wrongly, and its own tests cover it.
    fn self_test(&self) -> Option<SelfTest> {
        None
    }
}

/// Does `work`, and tells it to stop when the job is cancelled or out of time.
fn within_time<T>(
    job: &AnalysisJob<'_>,
    work: impl FnOnce(&Cancel) -> T,
) -> Result<T, AnalyzerError> {
    let (stop, started, limit) = (&Cancel::default(), Instant::now(), job.bounds.time);
    let (running, finished) = mpsc::channel::<()>();
    let watch = move || {
        while finished.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if job.cancel.is_cancelled() || started.elapsed() > limit {
                stop.cancel();
            }
        }
    };
    let run = move || {
        let _running = running;
        work(stop)
    };
    let (result, ()) = parallel::join(run, watch);
    if job.cancel.is_cancelled() {
        Err(AnalyzerError::Cancelled)
    } else if stop.is_cancelled() {
        Err(AnalyzerError::TimedOut { limit })
    } else {
        Ok(result)
    }
}
