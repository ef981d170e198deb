//! word2vec (Mikolov et al., 2013): a word is told from random ones by the mean of its neighbours.

use flawlab_core::{Cancel, seed};
use flawlab_kernels::Matrix;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::corpus::Corpus;
use crate::tape::dot;

const WINDOW: usize = 10;
const NEGATIVES: usize = 5;
const PASSES: usize = 5;
const LEARNING_RATE: f32 = 0.05;
/// Words with more than this share of the corpus are left out now and then.
const FREQUENT: f64 = 1e-3;

fn add_scaled(target: &mut [f32], terms: &[f32], factor: f32) {
    target.iter_mut().zip(terms).for_each(|(value, term)| *value += factor * term);
}

pub(super) fn train(corpus: &Corpus<'_>, size: usize, seed: u64, cancel: &Cancel) -> Matrix {
    let mut stream = seed::stream(seed, &["word2vec"]);
    let counts = &corpus.counts;
    let draw = |_| stream.random_range(-0.5..0.5) / size as f32;
    let mut inputs: Vec<f32> = (0..counts.len() * size).map(draw).collect();
    let mut outputs = vec![0.0; inputs.len()];
    let row = |word: u32| word as usize * size..(word as usize + 1) * size;

    let usual = FREQUENT * counts.iter().sum::<usize>() as f64;
    let kept = Vec::from_iter(counts.iter().map(|&n| (usual / n as f64).sqrt() + usual / n as f64));
    let mut total = 0.0;
    let bounds = Vec::from_iter(counts.iter().map(|&count| {
        total += (count as f64).powf(0.75);
        total
    }));

    let mut order: Vec<_> = corpus.texts.iter().cycle().take(PASSES * corpus.texts.len()).collect();
    order.chunks_mut(corpus.texts.len().max(1)).for_each(|pass| pass.shuffle(&mut stream));
    let (mut mean, mut change) = (vec![0.0; size], vec![0.0; size]);
    for (done, text) in order.iter().enumerate().take_while(|_| !cancel.is_cancelled()) {
        let rate = LEARNING_RATE * (1.0 - done as f32 / order.len() as f32);
        let text =
            text.iter().copied().filter(|&word| stream.random::<f64>() < kept[word as usize]);
        let text: Vec<u32> = text.collect();
        for (at, &word) in text.iter().enumerate().filter(|_| text.len() > 1) {
            let reach = stream.random_range(1..=WINDOW as u32) as usize;
            let before = &text[at.saturating_sub(reach)..at];
            let after = &text[at + 1..];
            let neighbours = || before.iter().chain(after.iter().take(reach));
            let share = (neighbours().count() as f32).recip();
            mean.fill(0.0);
            change.fill(0.0);
            neighbours().for_each(|&near| add_scaled(&mut mean, &inputs[row(near)], share));

            let negatives = (0..NEGATIVES).map(|_| {
                let drawn = stream.random_range(0.0..total);
                bounds.partition_point(|&bound| bound <= drawn) as u32
            });
            let negatives = negatives.filter(|&other| other != word).map(|other| (other, 0.0));
            for (target, truth) in [(word, 1.0)].into_iter().chain(negatives) {
                let output = &mut outputs[row(target)];
                let grad = rate * (truth - (1.0 + (-dot(&mean, output)).exp()).recip());
                add_scaled(&mut change, output, grad);
                add_scaled(output, &mean, grad);
            }
            neighbours().for_each(|&near| add_scaled(&mut inputs[row(near)], &change, 1.0));
        }
    }
    Matrix::new(inputs, size)
}
