//! From outcomes to a corrected data set.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use flawlab_core::Sample;
use serde::Serialize;

use crate::outcome::CaseOutcome;

/// This stands for the outcome of a row that was decided under the old rules.
const OLD_RULES: &str = "old_rules";

/// A data set with the outcomes of an audit applied to its labels.
#[derive(Debug, Default, Serialize)]
pub struct CorrectedData {
    #[serde(skip)]
    pub samples: Vec<Sample>,
    /// How many rows were kept, by their outcome or by why they have none.
    pub kept: BTreeMap<String, usize>,
    /// How many rows were left out, by the reason.
    pub left_out: BTreeMap<String, usize>,
}

/// The labels that the rows with one body have.
#[derive(Default)]
struct BodyLabels {
    /// The labels that the audit has established.
    proven: HashSet<bool>,
    /// The established labels, and the given labels of the other rows.
    all: HashSet<bool>,
}

impl BodyLabels {
    /// Why a row with this body and this label cannot be kept, if it cannot.
    fn objection(&self, label: Option<bool>) -> Option<&'static str> {
        let deciding = if self.proven.is_empty() { &self.all } else { &self.proven };
        if deciding.len() > 1 {
            Some("conflict")
        } else if label.is_some_and(|label| self.proven.contains(&!label)) {
            Some("contradicted")
        } else {
            None
        }
    }
}

/// Gives each sample the label that its outcome establishes.
///
/// Undecided does not mean safe, so such a row is left out. With `keeps_unmeasured`, a row that was
/// never run keeps its label. So does one whose id is in `outdated`, which was decided under the old rules.
pub fn apply(
    samples: &[Sample],
    outcomes: &HashMap<String, CaseOutcome>,
    outdated: &HashSet<String>,
    keeps_unmeasured: bool,
) -> CorrectedData {
    let decided = |sample: &Sample| outcomes.get(&sample.id).and_then(|outcome| outcome.label());
    let proven = |sample: &Sample| decided(sample).filter(|_| !outdated.contains(&sample.id));
    let mut bodies: HashMap<u128, BodyLabels> = HashMap::new();
    for sample in samples {
        let labels = bodies.entry(sample.source().body_hash()).or_default();
        labels.proven.extend(proven(sample));
        labels.all.extend(proven(sample).or(sample.label));
    }

    let mut corrected = CorrectedData::default();
    for sample in samples {
        let outcome = outcomes.get(&sample.id);
        let label = proven(sample).or(sample.label);
        let audit = if decided(sample) == proven(sample) {
            outcome.map(CaseOutcome::to_string)
        } else {
            Some(OLD_RULES.to_owned())
        };
        let unaudited = if sample.label == Some(false) { "labelled_safe" } else { "not_audited" };
        let group = audit.clone().unwrap_or(unaudited.into());
        let is_wanted = match outcome {
            Some(CaseOutcome::Undecided) => false,
            Some(CaseOutcome::NotMeasured) | None => {
                keeps_unmeasured || sample.label == Some(false)
            }
            Some(CaseOutcome::Confirmed | CaseOutcome::Corrected) => true,
        };
        if !is_wanted {
            *corrected.left_out.entry(group).or_default() += 1;
        } else if let Some(objection) = bodies[&sample.source().body_hash()].objection(label) {
            *corrected.left_out.entry(objection.into()).or_default() += 1;
        } else {
            *corrected.kept.entry(group).or_default() += 1;
            let lines = if label == Some(false) { Vec::new() } else { sample.lines.clone() };
            let original_label = sample.label;
            corrected.samples.push(Sample {
                label,
                lines,
                original_label,
                audit,
                ..sample.clone()
            });
        }
    }
    corrected
}

impl fmt::Display for CorrectedData {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, counts) in [("Kept", &self.kept), ("Left out", &self.left_out)] {
            writeln!(out, "{title}: {}", counts.values().sum::<usize>())?;
            counts.iter().try_for_each(|(name, count)| writeln!(out, "{count:>8}  {name}"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::CaseOutcome::*;
    use super::*;

    #[test]
    fn evidence_settles_a_conflict_and_nothing_else_does() {
        // The body, its label, its outcome, and its label afterwards if it is kept.
        let rows = [
            ("a", true, Some(Confirmed), Some(true)),
            ("a /* again */", false, None, None),
            ("b", true, Some(Corrected), Some(false)),
            ("b", false, None, Some(false)),
            ("c", true, Some(Undecided), None),
            ("c", false, None, None),
            ("d", true, Some(Confirmed), None),
            ("d", true, Some(Corrected), None),
            ("e", true, Some(NotMeasured), None),
            ("f", false, None, Some(false)),
        ];
        let (mut samples, mut outcomes) = (Vec::new(), HashMap::new());
        for (at, (code, label, outcome, _)) in rows.into_iter().enumerate() {
            let id = at.to_string();
            outcomes.extend(outcome.map(|outcome| (id.clone(), outcome)));
            samples.push(Sample { id, code: code.into(), label: Some(label), ..Sample::default() });
        }
        let applied = apply(&samples, &outcomes, &HashSet::new(), false);
        for (at, (_, before, _, after)) in rows.into_iter().enumerate() {
            let kept = applied.samples.iter().find(|sample| sample.id == at.to_string());
            assert_eq!(
                kept.map(|sample| (sample.label, sample.original_label)),
                after.map(|label| (Some(label), Some(before))),
                "{at}"
            );
        }
        assert_eq!((applied.left_out["conflict"], applied.left_out["contradicted"]), (3, 1));
        assert_eq!(apply(&samples, &outcomes, &HashSet::new(), true).kept["not_measured"], 1);
    }
}
