//! GloVe (Pennington et al., 2014): products of vectors are fitted to the logarithm of how often two
//! words stand near each other.

use std::collections::HashMap;

use flawlab_core::{Cancel, seed};
use flawlab_kernels::Matrix;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::Corpus;
use crate::tape::dot;

const WINDOW: usize = 15;
const PASSES: usize = 15;
const RATE: f32 = 0.05;
/// Pairs that meet less often than this count for less.
const FULL_WEIGHT: f32 = 10.0;

/// Each pair of words, both ways. A meeting counts by the inverse of the distance.
fn meetings(corpus: &Corpus<'_>, cancel: &Cancel) -> Vec<([u32; 2], f32)> {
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
        |([a, b], count): ([u32; 2], f64)| [[a, b], [b, a]].map(|own| (own, count as f32));
    let mut meetings: Vec<_> = counts.into_iter().flat_map(both_ways).collect();
    meetings.sort_unstable_by_key(|&(pair, _)| pair);
    meetings
}

/// One of a word's two vectors, followed by its bias, with AdaGrad's sums of squares.
struct Side {
    values: Vec<f32>,
    squares: Vec<f32>,
}

impl Side {
    fn follow(&mut self, slope: f32, factors: &[f32]) {
        for ((value, square), factor) in self.values.iter_mut().zip(&mut self.squares).zip(factors)
        {
            let gradient = slope * factor;
            *value -= RATE * gradient / square.sqrt();
            *square += gradient * gradient;
        }
    }
}

pub(super) fn learn(corpus: &Corpus<'_>, size: usize, seed: u64, cancel: &Cancel) -> Matrix {
    let mut stream = seed::stream(seed, &["glove"]);
    let [mut words, mut contexts] = [(); 2].map(|()| {
        let side = |_| Side {
            values: (0..=size).map(|_| stream.random_range(-0.5..0.5) / size as f32).collect(),
            squares: vec![1.0; size + 1],
        };
        Vec::from_iter(corpus.counts.iter().map(side))
    });
    let mut meetings = meetings(corpus, cancel);
    meetings.shuffle(&mut stream);
    // What each side's gradient is made of: the other's vector, and 1 for the bias.
    let [mut of_word, mut of_context] = [(); 2].map(|()| vec![1.0; size + 1]);
    let passes = meetings.iter().cycle().take(PASSES * meetings.len());
    for &([word, context], count) in passes.take_while(|_| !cancel.is_cancelled()) {
        let (word, context) = (&mut words[word as usize], &mut contexts[context as usize]);
        of_word[..size].copy_from_slice(&context.values[..size]);
        of_context[..size].copy_from_slice(&word.values[..size]);
        let error = dot(&word.values, &of_word) + context.values[size] - count.ln();
        let slope = error * (count / FULL_WEIGHT).min(1.0).powf(0.75);
        word.follow(slope, &of_word);
        context.follow(slope, &of_context);
    }
    let sums = words.iter().zip(&contexts).flat_map(|(word, context)| {
        word.values[..size].iter().zip(&context.values).map(|(a, b)| a + b)
    });
    Matrix::new(sums.collect(), size)
}
