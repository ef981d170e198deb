//! Examples that a model gets as one input with both labels.

use std::collections::HashMap;
use std::hash::Hash;

use crate::TrainError;

/// Leaves out the examples whose input also stands under the other label, as the halves of a pair do
/// when the fix lies past the cut. They can teach nothing but noise. `read` gives an example's input
/// and label. Returns the warning, if any were left out.
pub(crate) fn leave_out<T, I: Hash + Eq>(
    examples: &mut Vec<T>,
    read: impl Fn(&T) -> (I, bool),
) -> Result<Option<String>, TrainError> {
    let mut labels = HashMap::<I, [usize; 2]>::new();
    for (input, vulnerable) in examples.iter().map(&read) {
        labels.entry(input).or_default()[usize::from(vulnerable)] += 1;
    }
    let all = examples.len();
    examples.retain(|example| labels[&read(example).0].contains(&0));
    let pairs: usize = labels.values().map(|&[safe, vulnerable]| safe.min(vulnerable)).sum();
    let warning = (pairs > 0).then(|| {
        format!(
            "{} of {all} training functions are left out: they form {pairs} pairs that are identical as the model reads them, with both labels. Where the fix lies past the cut, a larger --max-input keeps them.",
            all - examples.len()
        )
    });
    match warning {
        Some(warning) if examples.is_empty() => Err(TrainError::Usage(warning)),
        warning => Ok(warning),
    }
}
