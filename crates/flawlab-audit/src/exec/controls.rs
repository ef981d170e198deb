//! Before an oracle counts, it must fire on a planted fault and stay silent without one.

use std::time::{Duration, Instant};

use super::executor::Executor;
use super::runner::PlanRunner;
use crate::error::Result;
use crate::evidence::{BuildKind, FaultLocation, RunResult};
use crate::oracle::Oracle;
use crate::plan::Plan;
use crate::source::CaseSource;

const FUNCTION: &str = "void *control(void *unused)\n{\n    return unused;\n}";
const HARNESS: &str = r#"#include <pthread.h>
#include "/src/function.c"
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pthread_t other;
    if (size) pthread_create(&other, NULL, control, NULL);
    control(NULL);
    return size ? pthread_join(other, NULL) : 0;
}
"#;

impl Executor {
    /// Why the oracle fails its controls, if it does. A kernel's oracle is part of the audited
    /// build, and gets its control there.
    pub(crate) fn control_failure(&self, oracle: Oracle) -> Result<Option<String>> {
        if oracle.is_for_kernels() {
            return Ok(None);
        }
        let mut known = self.control_failures.lock();
        if let Some(failure) = known.get(&oracle) {
            return Ok(failure.clone());
        }
        tracing::info!("checking that the oracle {oracle} finds a planted fault");
        let failure = self.try_controls(oracle)?;
        known.insert(oracle, failure.clone());
        Ok(failure)
    }

    fn try_controls(&self, oracle: Oracle) -> Result<Option<String>> {
        let source = CaseSource::of_texts("control", FUNCTION, FUNCTION);
        let plan = Plan {
            oracle,
            forbidden: (oracle == Oracle::Output).then(|| "planted".into()),
            files: [("harness.c".into(), HARNESS.into())].into(),
            ..Plan::default()
        };
        let runner =
            PlanRunner::new(self, &source, &plan, Instant::now() + 4 * self.timeouts.build)?;
        let input: &[u8] = if oracle == Oracle::Tsan { b"two threads" } else { b"" };
        for (build_kind, hang_timeout) in [(BuildKind::Fixed, 60), (BuildKind::PositiveControl, 2)]
        {
            let (record, build) = runner.build(build_kind, &[])?;
            let Some(build) = build else {
                return Ok(record.failure.map(|why| format!("it does not build: {why}")));
            };
            let result = runner.run(&build, "control", input, Duration::from_secs(hang_timeout))?;
            let failure = match (result, build_kind) {
                (RunResult::Failed(why), _) => why,
                (RunResult::Fired(fault), BuildKind::Fixed) => {
                    format!("it fired on clean code ({fault})")
                }
                (RunResult::Quiet, BuildKind::PositiveControl) => {
                    "it missed a planted fault".into()
                }
                (RunResult::Fired(fault), _)
                    if fault.place != FaultLocation::Function && !oracle.checks_a_property() =>
                {
                    "its report names no function; is llvm-symbolizer installed?".into()
                }
                _ if runner.coverage(&build, "", "")?.is_none_or(|coverage| !coverage.entered) => {
                    "coverage does not work; are llvm-profdata and llvm-cov installed?".into()
                }
                _ => continue,
            };
            return Ok(Some(failure));
        }
        Ok(None)
    }
}
