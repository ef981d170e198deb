//! Prints the rate of each kernel on a small model's shapes, in GFLOP/s, as JSON Lines.
//!
//! Each is the best of many short runs, so a busy machine spoils it less.

use std::hint::black_box;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use flawlab_kernels::{
    AttentionMask, AttentionScoring, Kernels, KvCache, Matrix, PackedWeights, Queries,
};
use half::bf16;

/// Rows, inputs and outputs.
const PRODUCTS: [[usize; 3]; 8] = [
    [384, 576, 1536],
    [384, 1536, 576],
    [384, 576, 576],
    [384, 576, 192],
    [512, 768, 3072],
    [512, 3072, 768],
    [16, 576, 1536],
    [1, 576, 1536],
];

fn values(count: usize) -> Vec<f32> {
    (0..count).map(|index| (index * 7919 % 2003) as f32 / 1001.0 - 1.0).collect()
}

fn rate(operations: usize, mut work: impl FnMut() -> Matrix + Send) -> f64 {
    // As in a forward pass, which runs on one of the pool's threads.
    rayon::scope(|_| {
        let (began, mut best) = (Instant::now(), Duration::MAX);
        while began.elapsed() < Duration::from_millis(200) {
            let start = Instant::now();
            black_box(work());
            best = best.min(start.elapsed());
        }
        operations as f64 / best.as_secs_f64() / 1e9
    })
}

fn attention(kernels: Kernels, known: usize, rows: usize) -> f64 {
    let (key_heads, heads, size) = (3, 9, 64);
    let mut cache = KvCache::new(1, key_heads, size);
    let slots = values((known + rows) * key_heads * size);
    cache.write(0, 0, &slots, &slots);
    let mask = |end| AttentionMask { range: 0..end, branch: Vec::new(), position: end - 1 };
    let masks: Vec<_> = (known + 1..=known + rows).map(mask).collect();
    let seen: usize = masks.iter().map(|mask| mask.range.len()).sum();
    let queries = Matrix::new(values(rows * heads * size), heads * size);
    let sequences = [Queries { cache: &cache, masks: &masks }];
    let scoring = AttentionScoring { scale: 0.125, bias: None };
    rate(4 * seen * heads * size, || kernels.attend(&queries, 0, &sequences, &scoring))
}

fn main() -> io::Result<()> {
    let kernels = Kernels::fastest();
    let report = |kernel: &str, shape: &[usize], rate: f64| {
        let set = kernels.name();
        let what = format!(r#""set":"{set}","kernel":"{kernel}","shape":{shape:?}"#);
        writeln!(io::stdout(), r#"{{{what},"gflops":{rate:.1}}}"#)
    };
    for shape @ [rows, inputs, outputs] in PRODUCTS {
        let input = Matrix::new(values(rows * inputs), inputs);
        let wide = values(outputs * inputs);
        let narrow: Vec<_> = wide.iter().copied().map(bf16::from_f32).collect();
        for (kernel, weights) in [
            ("matmul f32", PackedWeights::from_f32(&wide, inputs)),
            ("matmul bf16", PackedWeights::from_bf16(&narrow, inputs)),
        ] {
            let work = || kernels.linear(&input, &weights, None);
            report(kernel, &shape, rate(2 * rows * inputs * outputs, work))?;
        }
    }
    for shape @ [known, rows] in [[900, 128], [0, 384], [1200, 1]] {
        report("attention", &shape, attention(kernels, known, rows))?;
    }
    Ok(())
}
