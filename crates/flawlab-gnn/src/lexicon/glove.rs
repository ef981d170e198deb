//! GloVe (Pennington et al., 2014): products of vectors are fitted to the logarithm of how often
//! two words stand near each other.

use std::collections::HashMap;

use flawlab_core::{Cancel, seed};
use flawlab_kernels::Matrix;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::corpus::Corpus;
use crate::tape::dot;

const WINDOW: usize = 15;
const PASSES: usize = 15;
const LEARNING_RATE: f32 = 0.05;
/// Pairs that co-occur less often than this count for less.
const FULL_WEIGHT: f32 = 10.0;

/// Counts each pair of words, in both orders. Each co-occurrence is weighted by the inverse of the
/// distance.
fn cooccurrences(corpus: &Corpus<'_>, cancel: &Cancel) -> Vec<([u32; 2], f32)> {
    let mut counts = HashMap::<[u32; 2], f64>::new();
    for text in corpus.texts.iter().take_while(|_| !cancel.is_cancelled()) {
        for (at, &word) in text.iter().enumerate() {
            for (distance, &other) in (1..).zip(text[at + 1..].iter().take(WINDOW)) {
                *counts.entry([word.min(other), word.max(other)]).or_default() +=
                    f64::from(distance).recip();
            }
        }
    }
    let both_ways =
        |([a, b], count): ([u32; 2], f64)| [([a, b], count as f32), ([b, a], count as f32)];
    let mut cooccurrences: Vec<_> = counts.into_iter().flat_map(both_ways).collect();
    cooccurrences.sort_unstable_by_key(|&(pair, _)| pair);
    cooccurrences
}

/// One of a word's two vectors, followed by its bias, with AdaGrad's sums of squares.
struct Side {
    values: Vec<f32>,
    squares: Vec<f32>,
}

impl Side {
    fn follow(&mut self, grad: f32, factors: &[f32]) {
        for ((value, square), factor) in self.values.iter_mut().zip(&mut self.squares).zip(factors)
        {
            let gradient = grad * factor;
            *value -= LEARNING_RATE * gradient / square.sqrt();
            *square += gradient * gradient;
        }
    }
}

pub(super) fn train(corpus: &Corpus<'_>, size: usize, seed: u64, cancel: &Cancel) -> Matrix {
    let mut stream = seed::stream(seed, &["glove"]);
    let mut random_sides = || {
        let side = |_| Side {
            values: (0..=size).map(|_| stream.random_range(-0.5..0.5) / size as f32).collect(),
            squares: vec![1.0; size + 1],
        };
        Vec::from_iter(corpus.counts.iter().map(side))
    };
    let mut words = random_sides();
    let mut contexts = random_sides();
    let mut cooccurrences = cooccurrences(corpus, cancel);
    cooccurrences.shuffle(&mut stream);
    // What each side's gradient is made of: the other's vector, and 1 for the bias.
    let mut of_word = vec![1.0; size + 1];
    let mut of_context = vec![1.0; size + 1];
    let passes = cooccurrences.iter().cycle().take(PASSES * cooccurrences.len());
    for &([word, context], count) in passes.take_while(|_| !cancel.is_cancelled()) {
        let word = &mut words[word as usize];
        let context = &mut contexts[context as usize];
        of_word[..size].copy_from_slice(&context.values[..size]);
        of_context[..size].copy_from_slice(&word.values[..size]);
        let error = dot(&word.values, &of_word) + context.values[size] - count.ln();
        let grad = error * (count / FULL_WEIGHT).min(1.0).powf(0.75);
        word.follow(grad, &of_word);
        context.follow(grad, &of_context);
    }
    let sums = words.iter().zip(&contexts).flat_map(|(word, context)| {
        word.values[..size].iter().zip(&context.values).map(|(a, b)| a + b)
    });
    Matrix::new(sums.collect(), size)
}
