//! Examples that a model gets as one input with both labels.

use std::collections::HashMap;
use std::hash::Hash;

use crate::error::{Contradictions, SamplesError};

/// Leaves out the examples whose input also stands under the other label, as the halves of a pair
/// do when the fix lies past the cut. They can teach nothing but noise. `read` gives an example's
/// input and label. Returns the warning, if any were left out.
pub(crate) fn leave_out<T, I: Hash + Eq>(
    examples: &mut Vec<T>,
    read: impl Fn(&T) -> (I, bool),
) -> Result<Option<String>, SamplesError> {
    let mut labels = HashMap::<I, [usize; 2]>::new();
    for (input, vulnerable) in examples.iter().map(&read) {
        labels.entry(input).or_default()[usize::from(vulnerable)] += 1;
    }
    let all = examples.len();
    examples.retain(|example| {
        let (input, _) = read(example);
        labels[&input].contains(&0)
    });
    let pairs: usize = labels.values().map(|&[safe, vulnerable]| safe.min(vulnerable)).sum();
    if pairs == 0 {
        return Ok(None);
    }
    let contradictions = Contradictions { left_out: all - examples.len(), all, pairs };
    if examples.is_empty() {
        return Err(SamplesError::OnlyContradictions(contradictions));
    }
    Ok(Some(contradictions.to_string()))
}
