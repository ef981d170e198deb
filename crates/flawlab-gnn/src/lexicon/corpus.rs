//! The text that word vectors are learnt from.

use flawlab_kernels::Matrix;

/// The words of the training split, one function at a time.
pub(crate) struct Corpus<'a> {
    pub(super) texts: Vec<&'a [u32]>,
    /// How often each word occurs.
    pub(super) counts: Vec<usize>,
}

impl<'a> Corpus<'a> {
    /// `words` is the size of the lexicon, with the unknown word.
    pub(crate) fn new(texts: Vec<&'a [u32]>, words: usize) -> Self {
        let mut counts = vec![0; words];
        for &word in texts.iter().copied().flatten() {
            counts[word as usize] += 1;
        }
        Self { texts, counts }
    }

    /// Gives each column a mean of 0 and a standard deviation of 1 over the corpus. Raw vectors
    /// grow with the corpus, and those of a small one would vanish beside the one-hot kinds.
    pub(super) fn standardised(&self, mut vectors: Matrix) -> Matrix {
        let size = vectors.columns();
        let total = self.counts.iter().sum::<usize>().max(1) as f64;
        for column in 0..size {
            let moment = |power: i32, centre: f64| {
                let values = vectors.values().iter().skip(column).step_by(size).zip(&self.counts);
                let terms = values
                    .map(|(&value, &count)| (f64::from(value) - centre).powi(power) * count as f64);
                terms.sum::<f64>() / total
            };
            let mean = moment(1, 0.0);
            let deviation = moment(2, mean).sqrt().max(1e-6);
            for value in vectors.values_mut().iter_mut().skip(column).step_by(size) {
                *value = ((f64::from(*value) - mean) / deviation) as f32;
            }
        }
        vectors
    }
}
