//! Finding the known function that looks most like a new one.

use rayon::prelude::*;

use super::terms::code_tokens;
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
    pub fn fit(codes: &[&str]) -> Self {
        let bags: Vec<_> = codes.par_iter().map(|code| code_tokens(code)).collect();
        let vocabulary = Vocabulary::fit(&bags);
        let mut postings = vec![Vec::new(); vocabulary.len()];
        for (function, bag) in (0..).zip(bags) {
            for (column, weight) in vocabulary.vector(&bag) {
                postings[column as usize].push((function, weight));
            }
        }
        Self { vocabulary, postings, functions: codes.len() }
    }

    /// The index of the allowed function with the highest cosine, the first among equals. `None`
    /// only if none is allowed.
    pub fn find(&self, code: &str, allowed: &dyn Fn(usize) -> bool) -> Option<usize> {
        let mut cosines = vec![0.0_f32; self.functions];
        for (column, weight) in self.vocabulary.vector(&code_tokens(code)) {
            for &(function, other) in &self.postings[column as usize] {
                cosines[function as usize] += weight * other;
            }
        }
        let mut best = None;
        for (function, &cosine) in cosines.iter().enumerate() {
            if best.is_none_or(|best: usize| cosine > cosines[best]) && allowed(function) {
                best = Some(function);
            }
        }
        best
    }
}
