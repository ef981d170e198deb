//! Which samples of one data set overlap another.

use std::collections::HashSet;

use flawlab_core::Sample;
use rayon::prelude::*;

use crate::check::near::{MIN_TOKENS, Sketch, for_each_similar};
use crate::keys::Keys;
use crate::links::Links;

/// For each of `samples`, whether it is in one group with a sample of `other`, or its group holds a
/// function that is nearly the same as one of theirs.
pub fn overlapping(samples: &[Sample], other: &[Sample]) -> Vec<bool> {
    let all = || {
        samples
            .par_iter()
            .map(|sample| (sample, 0))
            .chain(other.par_iter().map(|sample| (sample, 1)))
    };
    let keys: Vec<_> = all().map(|(sample, data_set)| Keys::of(sample, data_set)).collect();
    let groups = Links::of(&keys).groups();
    let mut excluded: HashSet<u32> = groups[samples.len()..].iter().copied().collect();

    let sketches: Vec<_> = all().map(|(sample, _)| Sketch::of(sample.source())).collect();
    let compared =
        Vec::from_iter((0..sketches.len()).filter(|&row| sketches[row].tokens >= MIN_TOKENS));
    let signatures = Vec::from_iter(sketches.into_iter().map(|sketch| sketch.signature));
    for_each_similar(&signatures, &compared, |earlier, later| {
        if later >= samples.len() {
            excluded.insert(groups[earlier]);
        }
    });
    groups[..samples.len()].iter().map(|group| excluded.contains(group)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(name: &str, last_call: &str) -> Sample {
        let calls = String::from_iter((0..30).map(|call| format!("{name}{call}({call});\n")));
        Sample {
            code: format!("void {name}(void) {{\n{calls}{last_call}();\n}}"),
            ..Sample::default()
        }
    }

    #[test]
    fn relatives_and_near_copies_overlap_and_a_pairs_name_does_not() {
        let pair = Some("1".to_owned());
        let other = [
            Sample { cve: Some("CVE-2020-1".into()), pair: pair.clone(), ..function("a", "x") },
            function("b", "x"),
        ];
        let samples = [
            Sample { cve: Some("cve-2020-1".into()), ..function("c", "x") },
            Sample { pair: Some("2".into()), ..function("b", "y") },
            Sample { pair: Some("2".into()), ..function("d", "x") },
            Sample { pair, ..function("e", "x") },
        ];
        assert_eq!(overlapping(&samples, &other), [true, true, true, false]);
    }
}
