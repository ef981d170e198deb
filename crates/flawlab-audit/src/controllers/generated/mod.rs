//! The controller that needs no model: a generated harness, fuzzed under one oracle after another.

mod harness;
mod signature;

use self::harness::Harness;
use self::signature::Signature;
use crate::bench::Workshop;
use crate::case::{Case, Note};
use crate::error::{AuditError, Result};
use crate::oracle::Oracle;
use crate::plan::{Plan, Route};
use crate::source::Binding;
use crate::verdict::Outcome;

const NAME: &str = "default";
/// Each with the CWEs for which it goes first.
const ORACLES: [(Oracle, &[u32]); 5] = [
    (Oracle::Asan, &[]),
    (Oracle::Ubsan, &[]),
    (Oracle::Msan, &[200, 457, 665, 908, 909]),
    (Oracle::Lsan, &[399, 401, 772]),
    (Oracle::Progress, &[400, 834, 835]),
];

pub fn control(case: &mut Case<'_>, workshop: &Workshop) -> Result<()> {
    if !case.is_open() {
        return Ok(());
    }
    let plans = match plans(case.binding()?, &case.sample.cwe) {
        Ok(plans) => plans,
        Err(why) => {
            let text = format!(
                "the default controller has no harness for it, since {why}; use --model, or an agent"
            );
            return case.note(NAME, Note { text, has_tried: false });
        }
    };
    for plan in plans {
        let attempt = match case.attempt(workshop, NAME, plan) {
            Err(AuditError::Refused(text)) => {
                return case.note(NAME, Note { text, has_tried: false });
            }
            attempt => attempt?,
        };
        // What does not build under one oracle does not under the next.
        let is_stuck = attempt.verdict.outcome == Outcome::NotMeasured
            && attempt.evidence.trigger.dead_oracle.is_none();
        if is_stuck || !case.is_open() {
            break;
        }
    }
    Ok(())
}

fn plans(binding: &Binding, cwes: &[String]) -> std::result::Result<Vec<Plan>, String> {
    let signature = Signature::of(&binding.old, &binding.function)?;
    let fixed =
        Signature::of(binding.fixed.as_deref().ok_or("the fix removed it")?, &binding.function)?;
    if fixed.parameters.len() != signature.parameters.len() {
        return Err("the fix changed its parameters".into());
    }
    let mut oracles = ORACLES;
    oracles
        .sort_by_key(|(_, own)| !own.iter().any(|number| cwes.contains(&format!("CWE-{number}"))));
    let (route, has_input) = (binding.route(), !signature.parameters.is_empty());
    let plan = |oracle| {
        let harness = Harness {
            signature: &signature,
            function: &binding.function,
            file: binding.file(route),
            is_extracted: route == Route::Function,
            seeks_leaks: oracle == Oracle::Lsan,
        };
        let name = if binding.is_cpp { "harness.cc" } else { "harness.c" };
        Plan {
            hypothesis: format!(
                "Some input makes {oracle} fire in {} before the fix, and not after it.",
                binding.function
            ),
            conditions: harness.conditions(),
            oracle,
            files: [(name.into(), harness.text())].into(),
            inputs: if has_input {
                vec![String::new(), "A".repeat(16), "A".repeat(2000)]
            } else {
                Vec::new()
            },
            search: has_input,
            ..Plan::default()
        }
    };
    // MSan takes all that an uninstrumented C++ library writes for uninitialised.
    let usable =
        oracles.into_iter().filter(|(oracle, _)| !(binding.is_cpp && *oracle == Oracle::Msan));
    Ok(usable.map(|(oracle, _)| plan(oracle)).collect())
}
