//! The words and the kinds of nodes that the training split has, and a vector for each word.

mod glove;
mod word2vec;

use std::collections::HashMap;
use std::ops::Range;

use flawlab_core::Cancel;
use flawlab_kernels::Matrix;
use serde::{Deserialize, Serialize};

use crate::outline::{Architecture, Numbering, Outline};

/// Rarer words share the number 0, so training shows the network what an unknown word is like.
const FEWEST_USES: usize = 3;
const MOST_WORDS: usize = 100_000;

/// How often each word and each kind was met.
#[derive(Default)]
pub(crate) struct Census([HashMap<String, usize>; 2]);

fn count(counts: &mut HashMap<String, usize>, name: &str, more: usize) -> u32 {
    match counts.get_mut(name) {
        Some(count) => *count += more,
        None => _ = counts.insert(name.to_owned(), more),
    }
    0
}

impl Numbering for Census {
    fn word(&mut self, word: &str) -> u32 {
        count(&mut self.0[0], word, 1)
    }

    fn kind(&mut self, kind: &str) -> u32 {
        count(&mut self.0[1], kind, 1)
    }
}

impl Census {
    pub(crate) fn merged(mut self, other: Self) -> Self {
        for (counts, others) in self.0.iter_mut().zip(other.0) {
            others.iter().for_each(|(name, &more)| _ = count(counts, name, more));
        }
        self
    }

    /// One of the `kinds` stands for all the rare ones.
    pub(crate) fn lexicon(self, kinds: usize) -> Lexicon {
        let commonest = |counts: HashMap<String, usize>, most| {
            let mut all = Vec::from_iter(counts.into_iter().filter(|own| own.1 >= FEWEST_USES));
            all.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
            all.into_iter().take(most).map(|(name, _)| name).collect()
        };
        let [words, all_kinds] = self.0;
        Lists { words: commonest(words, MOST_WORDS), kinds: commonest(all_kinds, kinds - 1) }.into()
    }
}

/// As they are stored. They count from 1.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Lists {
    pub words: Vec<String>,
    pub kinds: Vec<String>,
}

pub(crate) struct Lexicon {
    pub lists: Lists,
    numbers: [HashMap<String, u32>; 2],
}

impl From<Lists> for Lexicon {
    fn from(lists: Lists) -> Self {
        let numbers =
            [&lists.words, &lists.kinds].map(|own| own.iter().cloned().zip(1..).collect());
        Self { lists, numbers }
    }
}

impl Numbering for &Lexicon {
    fn word(&mut self, word: &str) -> u32 {
        self.numbers[0].get(word).copied().unwrap_or(0)
    }

    fn kind(&mut self, kind: &str) -> u32 {
        self.numbers[1].get(kind).copied().unwrap_or(0)
    }
}

/// The training split's words, a function at a time.
pub(crate) struct Corpus<'a> {
    texts: Vec<&'a [u32]>,
    counts: Vec<usize>,
}

impl<'a> Corpus<'a> {
    pub(crate) fn new(texts: Vec<&'a [u32]>, words: usize) -> Self {
        let mut counts = vec![0; words];
        texts.iter().copied().flatten().for_each(|&word| counts[word as usize] += 1);
        Self { texts, counts }
    }

    /// A row for each word. They are unfinished if `cancel` is set.
    pub(crate) fn vectors(
        &self,
        architecture: Architecture,
        size: usize,
        seed: u64,
        cancel: &Cancel,
    ) -> Matrix {
        let learn =
            if architecture == Architecture::IvDetect { glove::learn } else { word2vec::learn };
        self.standardised(learn(self, size, seed, cancel))
    }

    /// Gives each column the mean 0 and the deviation 1 over the corpus. The vectors' own size grows
    /// with the corpus, and those of a small one would vanish beside the kinds.
    fn standardised(&self, mut vectors: Matrix) -> Matrix {
        let (size, total) = (vectors.columns(), self.counts.iter().sum::<usize>().max(1) as f64);
        for column in 0..size {
            let moment = |power: i32, centre: f64| {
                let values = vectors.values().iter().skip(column).step_by(size).zip(&self.counts);
                let terms =
                    values.map(|(&own, &n)| (f64::from(own) - centre).powi(power) * n as f64);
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

/// The mean vector of any run of a function's words, in constant time.
pub(crate) struct Means {
    /// The sums of no word, of the first, of the first two, and so on.
    sums: Vec<f64>,
    size: usize,
}

impl Means {
    pub(crate) fn new(outline: &Outline, vectors: &Matrix) -> Self {
        let (size, mut sums) = (vectors.columns(), vec![0.0; vectors.columns()]);
        for &word in &outline.words {
            let start = sums.len();
            sums.extend_from_within(start - size..);
            let terms = sums[start..].iter_mut().zip(vectors.row(word as usize));
            terms.for_each(|(sum, &term)| *sum += f64::from(term));
        }
        Self { sums, size }
    }

    /// Zeros for no words.
    pub(crate) fn of(&self, words: &Range<u32>) -> impl Iterator<Item = f32> {
        let [before, after] =
            [words.start, words.end].map(|at| &self.sums[at as usize * self.size..][..self.size]);
        let share = (words.len().max(1) as f64).recip();
        after.iter().zip(before).map(move |(after, before)| ((after - before) * share) as f32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tape::dot;

    #[test]
    fn words_that_stand_in_the_same_company_get_the_nearest_vectors() {
        // Words 0 and 1 stand among 4 to 23, and words 2 and 3 among 24 to 43.
        let text = |n: u32| {
            let company = |at: u32| 4 + n % 4 / 2 * 20 + (n / 4 * 7 + at * (n / 80 * 2 + 1)) % 20;
            Vec::from_iter((0..11).map(|at| if at == 5 { n % 4 } else { company(at) }))
        };
        let texts: Vec<_> = (0..2000).map(text).collect();
        let corpus = Corpus::new(texts.iter().map(Vec::as_slice).collect(), 44);
        for architecture in [Architecture::Devign, Architecture::IvDetect] {
            let vectors = corpus.vectors(architecture, 16, 0, &Cancel::default());
            let product = |a, b| dot(vectors.row(a), vectors.row(b));
            let cosine = |a, b| product(a, b) / (product(a, a) * product(b, b)).sqrt();
            for (word, like, unlike) in [(0, 1, 2), (1, 0, 3), (2, 3, 1), (3, 2, 0)] {
                assert!(cosine(word, like) > cosine(word, unlike) + 0.3, "{architecture:?}");
            }
        }
    }
}
