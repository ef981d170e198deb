//! Each kernel against its plain form, on seeded odd shapes and every instruction set at hand.

use std::ops::Range;

use candle_core::DType;
use flawlab_core::seed::{self, Stream};
use flawlab_kernels::{Activation, AttentionMask, AttentionScoring, Kernels, Matrix};
use rand::RngExt;

use super::*;
use crate::backend::{Backend, CachedSequence, Fast, Plain};
use crate::model::{SequenceChunk, TokenTree};

struct Draw(Stream);

impl Draw {
    /// Small sizes are likelier, since that is where the edges are.
    fn size(&mut self, most: usize) -> usize {
        let most = self.0.random_range(1..=most);
        self.0.random_range(1..=most)
    }

    fn matrix(&mut self, rows: usize, columns: usize, spread: f32) -> Matrix {
        let values = (0..rows * columns).map(|_| self.0.random_range(-spread..spread));
        Matrix::new(values.collect(), columns)
    }

    fn rows<B: Backend>(&mut self, backend: &B, rows: usize, columns: usize) -> B::Rows {
        backend.rows(self.matrix(rows, columns, 3.0)).unwrap()
    }

    fn tensor(&mut self, rows: usize, columns: usize) -> Tensor {
        Plain.rows(self.matrix(rows, columns, 0.2)).unwrap()
    }

    fn vector<B: Backend>(&mut self, backend: &B, size: usize) -> B::Vector {
        backend.vector(self.tensor(1, size).flatten_all().unwrap()).unwrap()
    }
}

/// `$compute` makes its own inputs from the draws, and returns some matrices.
macro_rules! agree {
    ($compute:ident, $cases:expr) => {
        for case in 0..$cases {
            let draw = || Draw(seed::stream(case, &[stringify!($compute)]));
            let expected = $compute(&Plain, &mut draw());
            for kernels in Kernels::to_test() {
                for (found, expected) in
                    $compute(&Fast { kernels }, &mut draw()).iter().zip(&expected)
                {
                    let expected: Vec<f32> = expected.flatten_all().unwrap().to_vec1().unwrap();
                    let what = format!("case {case} on {}", kernels.name());
                    assert_close(found.values(), &expected, 5e-5, &what);
                }
            }
        }
    };
}

fn products<B: Backend>(backend: &B, draw: &mut Draw) -> Vec<B::Rows> {
    let rows = draw.size(400);
    let inputs = draw.size(1000);
    let outputs = draw.size(300);
    let dtype = [DType::F32, DType::BF16, DType::F16][draw.0.random_range(0..3)];
    let weights = backend.weights(draw.tensor(outputs, inputs).to_dtype(dtype).unwrap()).unwrap();
    let input = draw.rows(backend, rows, inputs);
    let bias = draw.vector(backend, outputs);
    let tokens = [0, outputs - 1, draw.size(outputs) - 1].map(|token| token as u32);
    vec![
        backend.linear(&input, &weights, None).unwrap(),
        backend.linear(&input, &weights, Some(&bias)).unwrap(),
        backend.embed(&weights, &tokens).unwrap(),
        backend.select(&input, &[rows - 1, 0, rows / 2]).unwrap(),
    ]
}

#[test]
fn products_and_embeddings() {
    agree!(products, 30);
}

fn rowwise<B: Backend>(backend: &B, draw: &mut Draw) -> Vec<B::Rows> {
    let rows = draw.size(200);
    let heads = draw.size(9);
    let head_size = 2 * draw.size(70);
    let columns = heads * head_size;
    let [a, b, c, other] = [(); 4].map(|()| draw.rows(backend, rows, columns));
    let up = backend.rows(draw.matrix(rows, columns, 0.5)).unwrap();
    let [gain, bias] = [(); 2].map(|()| draw.vector(backend, columns));
    let rotated = 2 * draw.size(head_size / 2);
    let mut results = vec![
        backend.rms_norm(&a, &gain, 1e-2).unwrap(),
        backend.rms_norm(&a, &draw.vector(backend, head_size), 1e-6).unwrap(),
        backend.layer_norm(&a, [&gain, &bias], 1e-2).unwrap(),
        backend.scale(backend.add(b, &other).unwrap(), 1.7).unwrap(),
        backend.apply_rope(c, head_size, &draw.rows(backend, rows, rotated)).unwrap(),
    ];
    use Activation::*;
    for activation in [Silu, Gelu, GeluTanh, Relu, Tanh] {
        for (spread, factors) in [(40.0, Some(&up)), (4.0, None)] {
            let target = backend.rows(draw.matrix(rows, columns, spread)).unwrap();
            results.push(backend.activate(target, activation, factors).unwrap());
        }
    }
    results
}

#[test]
fn norms_activations_and_rotations() {
    agree!(rowwise, 20);
}

/// Two sequences fork from a prefix at different places, each with a tree. Then the prefix goes
/// on, and must not have been written over.
fn attention<B: Backend>(backend: &B, draw: &mut Draw) -> Vec<B::Rows> {
    let key_heads = draw.size(3);
    let group = draw.size(5);
    let head_size = draw.size(70);
    let span = draw.0.random_bool(0.5).then(|| draw.size(300));
    let mut tree = TokenTree::default();
    for token in 0..draw.size(40) {
        tree.child(draw.size(tree.nodes()) - 1, token as u32);
    }
    let distances = 2 * draw.size(50) + 1;
    let bias = draw.0.random_bool(0.5).then(|| draw.rows(backend, distances, key_heads * group));
    let scale = draw.0.random_range(0.5..1.0) / (head_size as f32).sqrt();
    let scoring = AttentionScoring { scale, bias: bias.as_ref() };
    let step = |draw: &mut Draw, parts: Vec<(&mut B::Cache, usize, usize)>| {
        let cached_sequence = |(cache, cached, count): (_, usize, usize)| {
            let chunk = SequenceChunk {
                cache: &mut (),
                encoder_len: 0,
                cached,
                tokens: &vec![0; count],
                tree: Some(&tree),
            };
            CachedSequence::<B> { cache, first_slot: cached, masks: chunk.masks(span) }
        };
        let mut sequences: Vec<_> = parts.into_iter().map(cached_sequence).collect();
        let rows = sequences.iter().map(|sequence| sequence.masks.len()).sum();
        let [queries, keys, values] =
            [group, 1, 1].map(|heads| draw.rows(backend, rows, heads * key_heads * head_size));
        backend.store(1, [&keys, &values], &mut sequences).unwrap();
        backend.attend(1, &queries, &sequences, &scoring).unwrap()
    };

    let length = draw.size(700);
    let mut prefix = backend.cache(2, key_heads, head_size);
    let first = step(draw, vec![(&mut prefix, 0, length)]);
    let mut a = prefix.clone();
    let mut b = prefix.clone();
    let cut = draw.size(length);
    let more = draw.size(90);
    backend.truncate(&mut a, cut);
    let forks = step(draw, vec![(&mut a, cut, more), (&mut b, length, 1)]);
    vec![first, forks, step(draw, vec![(&mut prefix, length, 2)])]
}

#[test]
fn attention_over_forks_trees_and_windows() {
    agree!(attention, 24);
}

/// Many sequences of unequal lengths, most cut from one prefix, each go on by a token or a few.
fn many_sequences<B: Backend>(backend: &B, draw: &mut Draw) -> Vec<B::Rows> {
    let key_heads = draw.size(2);
    let group = draw.size(4);
    let head_size = 64 + draw.size(80);
    let span = draw.0.random_bool(0.3).then(|| draw.size(300));
    let scoring = AttentionScoring { scale: 0.05, bias: None };
    let step = |draw: &mut Draw, parts: &mut [(B::Cache, Range<usize>)]| {
        let mask = |position: usize| {
            let start = (position + 1).saturating_sub(span.unwrap_or(usize::MAX));
            AttentionMask { range: start..position + 1, branch: Vec::new(), position }
        };
        let mut sequences = Vec::new();
        for (cache, slots) in parts {
            let masks = slots.clone().map(mask).collect();
            sequences.push(CachedSequence::<B> { cache, first_slot: slots.start, masks });
        }
        let rows = sequences.iter().map(|sequence| sequence.masks.len()).sum();
        let [queries, keys, values] =
            [group, 1, 1].map(|heads| draw.rows(backend, rows, heads * key_heads * head_size));
        backend.store(0, [&keys, &values], &mut sequences).unwrap();
        backend.attend(0, &queries, &sequences, &scoring).unwrap()
    };

    let length = 100 + draw.size(300);
    let mut prefix = [(backend.cache(1, key_heads, head_size), 0..length)];
    let first = step(draw, &mut prefix);
    let mut forks = Vec::new();
    for _ in 0..10 + draw.size(20) {
        let mut cache = prefix[0].0.clone();
        let cached = length - draw.size(length);
        backend.truncate(&mut cache, cached);
        forks.push((cache, cached..cached + draw.size(3)));
    }
    vec![first, step(draw, &mut forks)]
}

#[test]
fn attention_of_many_sequences_with_a_common_prefix() {
    agree!(many_sequences, 8);
}

#[test]
fn threads_change_no_bit() {
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let pools = [1, 3, 16].map(pool);
    for (case, kernels) in (0..6).zip(Kernels::to_test().into_iter().cycle()) {
        for compute in [products::<Fast>, rowwise, attention, many_sequences] {
            let [one, others @ ..] = pools.each_ref().map(|pool| {
                let mut draw = Draw(seed::stream(case, &["threads"]));
                let results = pool.install(|| compute(&Fast { kernels }, &mut draw));
                results.iter().flat_map(Matrix::values).copied().collect::<Vec<_>>()
            });
            assert!(others.iter().all(|other| *other == one), "case {case} on {}", kernels.name());
        }
    }
}

#[test]
fn sums_of_exponentials() {
    let mut draw = Draw(seed::stream(0, &["sums"]));
    for _ in 0..50 {
        let size = draw.size(2000);
        let values = draw.matrix(1, size, 200.0);
        let expected = values.values().iter().map(|&x| f64::from(x).exp()).sum::<f64>().ln();
        for kernels in Kernels::to_test() {
            assert_close(
                &[kernels.log_sum_exp(values.values())],
                &[expected],
                1e-5,
                kernels.name(),
            );
        }
    }
}
