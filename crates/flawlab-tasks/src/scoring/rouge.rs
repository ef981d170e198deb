//! ROUGE-1, -2 and -L in the two variants that papers report, which give different scores.

use std::collections::{HashMap, HashSet};

/// Longer texts are cut here, since ROUGE-L takes time and memory by the product of the lengths.
const MAX_BYTES: usize = 32 * 1024;

/// Measures how much of its reference an output shares.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Overlap {
    pub precision: f64,
    /// The harmonic mean of precision and recall.
    pub f: f64,
}

impl Overlap {
    fn new(common: usize, output: usize, reference: usize) -> Self {
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        Self { precision: share(common, output), f: share(2 * common, output + reference) }
    }
}

/// Computes ROUGE-1, -2 and -L as `rouge-score` does. Words are lower-cased runs of letters and
/// digits, counts are clipped, and ROUGE-L takes one subsequence.
pub fn by_counts(reference: &str, output: &str) -> [Overlap; 3] {
    let (reference, output) = (bounded(reference).to_lowercase(), bounded(output).to_lowercase());
    let words = |text| -> Vec<&str> {
        let pieces = str::split(text, |c: char| !c.is_ascii_alphanumeric());
        pieces.filter(|word| !word.is_empty()).collect()
    };
    let (reference, output) = (words(&reference), words(&output));
    let grams = |n: usize| {
        let mut unused: HashMap<&[&str], usize> = HashMap::new();
        reference.windows(n).for_each(|gram| *unused.entry(gram).or_default() += 1);
        let mut common = 0;
        for gram in output.windows(n) {
            if let Some(left) = unused.get_mut(gram).filter(|left| **left > 0) {
                *left -= 1;
                common += 1;
            }
        }
        Overlap::new(common, output.windows(n).len(), reference.windows(n).len())
    };
    let common = common_subsequence(&reference, &output).len();
    [grams(1), grams(2), Overlap::new(common, output.len(), reference.len())]
}

/// Computes them as the Python package `rouge` does. Words keep case and punctuation, n-grams are
/// sets, and ROUGE-L joins the subsequences of all pairs of sentences.
pub fn by_sets(reference: &str, output: &str) -> [Overlap; 3] {
    let (reference, output) = (sentences(bounded(reference)), sentences(bounded(output)));
    let (reference_words, output_words) = (reference.concat(), output.concat());
    let grams = |n: usize| {
        let reference: HashSet<_> = reference_words.windows(n).collect();
        let output: HashSet<_> = output_words.windows(n).collect();
        (output.intersection(&reference).count(), output.len(), reference.len())
    };
    let mut common = HashSet::new();
    for wanted in &reference {
        output.iter().for_each(|written| common.extend(common_subsequence(wanted, written)));
    }
    let (common_words, output_words, reference_words) = grams(1);
    let (common_bigrams, output_bigrams, reference_bigrams) = grams(2);
    [
        Overlap::new(common_words, output_words, reference_words),
        Overlap::new(common_bigrams, output_bigrams, reference_bigrams),
        Overlap::new(common.len(), output_words, reference_words),
    ]
}

fn bounded(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_BYTES)]
}

fn sentences(text: &str) -> Vec<Vec<&str>> {
    let words = |sentence| {
        let words: Vec<_> = str::split_whitespace(sentence).collect();
        // The package counts a sentence of only whitespace as one empty word.
        if words.is_empty() { vec![""] } else { words }
    };
    text.split('.').filter(|sentence| !sentence.is_empty()).map(words).collect()
}

/// The words of one longest common subsequence, last first. Ties break as in `rouge`.
fn common_subsequence<'a>(reference: &[&'a str], output: &[&str]) -> Vec<&'a str> {
    let width = output.len() + 1;
    let mut longest = vec![0_u16; (reference.len() + 1) * width];
    for (i, wanted) in reference.iter().enumerate() {
        for (j, written) in output.iter().enumerate() {
            let at = (i + 1) * width + j + 1;
            longest[at] = if wanted == written {
                longest[at - width - 1] + 1
            } else {
                longest[at - width].max(longest[at - 1])
            };
        }
    }
    let (mut i, mut j, mut words) = (reference.len(), output.len(), Vec::new());
    while i > 0 && j > 0 {
        if reference[i - 1] == output[j - 1] {
            words.push(reference[i - 1]);
            (i, j) = (i - 1, j - 1);
        } else if longest[(i - 1) * width + j] > longest[i * width + j - 1] {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    words
}
