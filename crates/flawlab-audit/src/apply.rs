//! From outcomes to a corrected data set.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use flawlab_code::body_hash;
use flawlab_core::Sample;
use serde::Serialize;

use crate::verdict::Outcome;

/// Stands for the outcome of a row that was decided under the old rules.
const OLD_RULES: &str = "old_rules";

#[derive(Debug, Default, Serialize)]
pub struct Applied {
    #[serde(skip)]
    pub samples: Vec<Sample>,
    /// Rows by their outcome, or by why they have none.
    pub kept: BTreeMap<String, usize>,
    pub left_out: BTreeMap<String, usize>,
}

/// Undecided is not negative, so such a row is left out. With `keeps_unmeasured`, one that was
/// never run keeps its label. So does one that was decided under the old rules: its id is in `outdated`.
pub fn apply(
    samples: &[Sample],
    outcomes: &HashMap<String, Outcome>,
    outdated: &HashSet<String>,
    keeps_unmeasured: bool,
) -> Applied {
    let decided = |sample: &Sample| outcomes.get(&sample.id).and_then(|outcome| outcome.label());
    let shown = |sample: &Sample| decided(sample).filter(|_| !outdated.contains(&sample.id));
    // For each body, whether it is called safe and whether vulnerable: by evidence, and by anything.
    let mut bodies: HashMap<u128, [[bool; 2]; 2]> = HashMap::new();
    for sample in samples {
        let said = bodies.entry(body_hash(&sample.code)).or_default();
        for (by, label) in [shown(sample), shown(sample).or(sample.label)].into_iter().enumerate() {
            label.into_iter().for_each(|label| said[by][usize::from(label)] = true);
        }
    }

    let mut applied = Applied::default();
    for sample in samples {
        let (outcome, label) = (outcomes.get(&sample.id), shown(sample).or(sample.label));
        let unaudited = if sample.label == Some(false) { "labelled_safe" } else { "not_audited" };
        let audit = match decided(sample) == shown(sample) {
            true => outcome.map(Outcome::to_string),
            false => Some(OLD_RULES.to_owned()),
        };
        let name = audit.clone().unwrap_or(unaudited.into());
        let is_wanted = match outcome {
            Some(Outcome::Undecided) => false,
            Some(Outcome::NotMeasured) | None => keeps_unmeasured || sample.label == Some(false),
            Some(_) => true,
        };
        let (is_kept, name) = match bodies[&body_hash(&sample.code)] {
            _ if !is_wanted => (false, name),
            [[true, true], _] | [[false, false], [true, true]] => (false, "conflict".into()),
            [evidence, _] if label.is_some_and(|own| evidence[usize::from(!own)]) => {
                (false, "contradicted".into())
            }
            _ => (true, name),
        };
        if is_kept {
            let lines = if label == Some(false) { Vec::new() } else { sample.lines.clone() };
            applied.samples.push(Sample {
                label,
                lines,
                original_label: sample.label,
                audit,
                ..sample.clone()
            });
        }
        *if is_kept { &mut applied.kept } else { &mut applied.left_out }
            .entry(name)
            .or_default() += 1;
    }
    applied
}

impl fmt::Display for Applied {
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
    use super::Outcome::*;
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
        let sample = |at: usize| Sample {
            id: at.to_string(),
            code: rows[at].0.into(),
            label: Some(rows[at].1),
            ..Sample::default()
        };
        let samples = Vec::from_iter((0..rows.len()).map(sample));
        let outcomes =
            (0..rows.len()).filter_map(|at| Some((at.to_string(), rows[at].2?))).collect();
        let applied = apply(&samples, &outcomes, &HashSet::new(), false);
        for (at, row) in rows.iter().enumerate() {
            let kept = applied.samples.iter().find(|own| own.id == at.to_string());
            assert_eq!(
                kept.map(|own| (own.label, own.original_label)),
                row.3.map(|label| (Some(label), Some(row.1))),
                "{at}"
            );
        }
        assert_eq!((applied.left_out["conflict"], applied.left_out["contradicted"]), (3, 1));
        assert_eq!(apply(&samples, &outcomes, &HashSet::new(), true).kept["not_measured"], 1);
    }
}
