//! Before an oracle counts, it must fire on a planted fault and stay silent without one.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use super::{Bench, Workshop};
use crate::error::Result;
use crate::evidence::{Place, Seen, Variant};
use crate::oracle::Oracle;
use crate::plan::Plan;
use crate::source::Binding;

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

impl Workshop {
    /// Why it fails its controls, if it does. A kernel's oracle is part of the audited build, and
    /// gets its control there.
    pub(crate) fn flaw_of(&self, oracle: Oracle) -> Result<Option<String>> {
        if oracle.is_for_kernels() {
            return Ok(None);
        }
        let mut known = self.controls.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(flaw) = known.get(&oracle) {
            return Ok(flaw.clone());
        }
        let flaw = self.try_controls(oracle)?;
        known.insert(oracle, flaw.clone());
        Ok(flaw)
    }

    fn try_controls(&self, oracle: Oracle) -> Result<Option<String>> {
        let binding = Binding::of_texts("control", FUNCTION, FUNCTION);
        let plan = Plan {
            oracle,
            forbidden: (oracle == Oracle::Output).then(|| "planted".into()),
            files: [("harness.c".into(), HARNESS.into())].into(),
            ..Plan::default()
        };
        let bench = Bench::new(self, &binding, &plan, Instant::now() + 4 * self.times.build)?;
        let input: &[u8] = if oracle == Oracle::Tsan { b"two threads" } else { b"" };
        for (variant, patience) in [(Variant::Fixed, 60), (Variant::Planted, 2)] {
            let (built, build) = bench.build(variant, &[])?;
            let Some(build) = build else {
                return Ok(built.failure.map(|why| format!("it does not build: {why}")));
            };
            let flaw = match (
                bench.run(&build, "control", input, Duration::from_secs(patience))?,
                variant,
            ) {
                (Seen::Broke(why), _) => why,
                (Seen::Fired(fault), Variant::Fixed) => format!("it fired on clean code ({fault})"),
                (Seen::Quiet, Variant::Planted) => "it missed a planted fault".into(),
                (Seen::Fired(fault), _)
                    if fault.place != Place::Function && !oracle.checks_a_property() =>
                {
                    "its report names no function; is llvm-symbolizer installed?".into()
                }
                _ if bench.coverage(&build, "", "")?.is_none_or(|own| !own.entered) => {
                    "coverage does not work; are llvm-profdata and llvm-cov installed?".into()
                }
                _ => continue,
            };
            return Ok(Some(flaw));
        }
        Ok(None)
    }
}
