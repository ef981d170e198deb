//! A function and its fix as two samples.

use std::collections::HashSet;

use flawlab_core::Sample;

use crate::DataError;

/// Does what `--paired` asks: after each sample that has a `fixed` text, it adds that text as
/// `ID:fixed` with label 0. Samples that already have a `pair`, or label 0, stay as they are.
pub fn add_fixes(samples: Vec<Sample>) -> Result<Vec<Sample>, DataError> {
    let ids: HashSet<_> = samples.iter().map(|sample| sample.id.clone()).collect();
    let mut pairs: HashSet<_> = samples.iter().filter_map(|sample| sample.pair.clone()).collect();
    let mut expanded = Vec::with_capacity(samples.len());
    for mut sample in samples {
        let mut fix = if sample.pair.is_none() { split_off_fix(&mut sample) } else { None };
        if let Some(fix) = &mut fix {
            if ids.contains(&fix.id) {
                return Err(DataError::IdClash(fix.id.clone()));
            }
            // The data set's own pairs may be numbered like its ids.
            let mut pair = sample.id.clone();
            while !pairs.insert(pair.clone()) {
                pair.push_str(":pair");
            }
            sample.pair = Some(pair.clone());
            fix.pair = Some(pair);
        }
        expanded.push(sample);
        expanded.extend(fix);
    }
    Ok(expanded)
}

/// Makes `sample` the vulnerable half of a pair and returns the other, if it has a fix.
pub(crate) fn split_off_fix(sample: &mut Sample) -> Option<Sample> {
    let code = sample.fixed.clone().filter(|_| sample.label != Some(false))?;
    sample.label = Some(true);
    sample.pair.get_or_insert_with(|| sample.id.clone());
    let id = format!("{}:fixed", sample.id);
    Some(Sample { id, code, label: Some(false), fixed: None, lines: Vec::new(), ..sample.clone() })
}
