//! The words and the kinds of nodes that the training split has, and a vector for each word.

mod corpus;
mod glove;
mod means;
mod word2vec;

use std::collections::HashMap;

use flawlab_core::Cancel;
use flawlab_kernels::Matrix;
use serde::{Deserialize, Serialize};

pub(crate) use self::corpus::Corpus;
pub(crate) use self::means::WordMeans;
use crate::input_graph::{Architecture, Numbering};

/// Rarer words share the number 0, so training shows the network what an unknown word is like.
const FEWEST_USES: usize = 3;
const MOST_WORDS: usize = 100_000;

/// How often each word and each kind was met.
#[derive(Default)]
pub(crate) struct WordCounts {
    words: Counts,
    kinds: Counts,
}

type Counts = HashMap<String, usize>;

fn add_count(counts: &mut Counts, name: &str, more: usize) {
    // Looking first saves a copy of each name that is known already.
    if let Some(count) = counts.get_mut(name) {
        *count += more;
    } else {
        counts.insert(name.to_owned(), more);
    }
}

/// The `most` commonest names, without the rare ones. Ties go by the alphabet.
fn commonest(counts: Counts, most: usize) -> Vec<String> {
    let mut frequent: Vec<_> =
        counts.into_iter().filter(|&(_, count)| count >= FEWEST_USES).collect();
    frequent.sort_unstable_by(|(a, a_count), (b, b_count)| b_count.cmp(a_count).then(a.cmp(b)));
    frequent.into_iter().take(most).map(|(name, _)| name).collect()
}

/// Counting gives every name the number 0, since the graph that it is counted in is thrown away.
impl Numbering for WordCounts {
    fn word(&mut self, word: &str) -> u32 {
        add_count(&mut self.words, word, 1);
        0
    }

    fn kind(&mut self, kind: &str) -> u32 {
        add_count(&mut self.kinds, kind, 1);
        0
    }
}

impl WordCounts {
    pub(crate) fn merged(mut self, other: Self) -> Self {
        for (word, &count) in &other.words {
            add_count(&mut self.words, word, count);
        }
        for (kind, &count) in &other.kinds {
            add_count(&mut self.kinds, kind, count);
        }
        self
    }

    /// Keeps the commonest words, and `kinds` kinds, of which one stands for all the rare ones.
    pub(crate) fn lexicon(self, kinds: usize) -> Lexicon {
        StoredLexicon {
            words: commonest(self.words, MOST_WORDS),
            kinds: commonest(self.kinds, kinds - 1),
        }
        .into()
    }
}

/// The lexicon as `lexicon.json` holds it. Ids count from 1, since 0 stands for anything rare.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredLexicon {
    pub words: Vec<String>,
    pub kinds: Vec<String>,
}

/// The ids of the words and node kinds that a network knows.
pub(crate) struct Lexicon {
    pub lists: StoredLexicon,
    word_ids: HashMap<String, u32>,
    kind_ids: HashMap<String, u32>,
}

impl From<StoredLexicon> for Lexicon {
    fn from(lists: StoredLexicon) -> Self {
        let ids = |names: &[String]| names.iter().cloned().zip(1..).collect();
        Self { word_ids: ids(&lists.words), kind_ids: ids(&lists.kinds), lists }
    }
}

impl Numbering for &Lexicon {
    fn word(&mut self, word: &str) -> u32 {
        self.word_ids.get(word).copied().unwrap_or(0)
    }

    fn kind(&mut self, kind: &str) -> u32 {
        self.kind_ids.get(kind).copied().unwrap_or(0)
    }
}

/// Learns a vector for each word: by GloVe for IVDetect, and else by word2vec, as in the papers.
/// The vectors are unfinished if `cancel` is set.
pub(crate) fn word_vectors(
    corpus: &Corpus<'_>,
    architecture: Architecture,
    size: usize,
    seed: u64,
    cancel: &Cancel,
) -> Matrix {
    let vectors = match architecture {
        Architecture::IvDetect => glove::train(corpus, size, seed, cancel),
        Architecture::Devign | Architecture::Reveal => word2vec::train(corpus, size, seed, cancel),
    };
    corpus.standardised(vectors)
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
            let vectors = word_vectors(&corpus, architecture, 16, 0, &Cancel::default());
            let product = |a, b| dot(vectors.row(a), vectors.row(b));
            let cosine = |a, b| product(a, b) / (product(a, a) * product(b, b)).sqrt();
            for (word, like, unlike) in [(0, 1, 2), (1, 0, 3), (2, 3, 1), (3, 2, 0)] {
                assert!(cosine(word, like) > cosine(word, unlike) + 0.3, "{architecture:?}");
            }
        }
    }
}
