//! Finding the known function that looks most like a new one.

use flawlab_lang::Source;
use rayon::prelude::*;

use super::terms::{Bag, code_tokens};
use super::tfidf::Vocabulary;

/// An inverted index of the TF-IDF vectors of functions' tokens.
#[derive(Debug, Clone)]
pub struct Nearest {
    vocabulary: Vocabulary,
    /// For each column, the functions that hold its token, with the token's weight there.
    postings: Vec<Vec<(u32, f32)>>,
    functions: usize,
}

impl Nearest {
    /// Indexes `sources`, which [`Self::find`] refers to by position.
    pub fn fit(sources: &[Source<'_>]) -> Self {
        Self::of_bags(sources.par_iter().map(|&source| code_tokens(source)).collect())
    }

    pub(super) fn of_bags(bags: Vec<Bag>) -> Self {
        let functions = bags.len();
        let vocabulary = Vocabulary::fit(&bags);
        let mut postings = vec![Vec::new(); vocabulary.len()];
        for (function, bag) in (0..).zip(bags) {
            for (column, weight) in vocabulary.vector(&bag) {
                postings[column as usize].push((function, weight));
            }
        }
        Self { vocabulary, postings, functions }
    }

    /// Returns the index of the allowed function with the highest cosine, the first among equals.
    /// It is `None` only if none is allowed.
    pub fn find(&self, source: Source<'_>, allowed: &dyn Fn(usize) -> bool) -> Option<usize> {
        self.top(source, 1, allowed).pop()
    }

    /// Does the same for the `count` most similar functions, of which the most similar is first.
    pub fn top(
        &self,
        source: Source<'_>,
        count: usize,
        allowed: &dyn Fn(usize) -> bool,
    ) -> Vec<usize> {
        self.top_of_bag(&code_tokens(source), count, allowed)
    }

    pub(super) fn top_of_bag(
        &self,
        bag: &Bag,
        count: usize,
        allowed: &dyn Fn(usize) -> bool,
    ) -> Vec<usize> {
        let mut cosines = vec![0.0_f32; self.functions];
        for (column, weight) in self.vocabulary.vector(bag) {
            for &(function, other) in &self.postings[column as usize] {
                cosines[function as usize] += weight * other;
            }
        }
        let mut best: Vec<usize> = Vec::with_capacity(count + 1);
        for (function, &cosine) in cosines.iter().enumerate() {
            let rank = best.partition_point(|&other| cosines[other] >= cosine);
            if rank < count && allowed(function) {
                best.insert(rank, function);
                best.truncate(count);
            }
        }
        best
    }
}
