//! What is added to the residual stream to steer a model.

use std::f64::consts::TAU;

use flawlab_core::embedder::Intervention;
use flawlab_core::seed;
use flawlab_run::probe::Fold;
use rand::RngExt;

/// Direction 0 is the probe's, towards vulnerable. The others are random, and as long.
pub fn intervention(fold: &Fold, direction: u32, strength: f64, seed: u64) -> Intervention {
    let mut stream = seed::stream(seed, &["steering direction", &direction.to_string()]);
    // Normal coordinates, by Box and Muller's method, favour no direction.
    let mut normal = || {
        let [a, b]: [f64; 2] = [stream.random(), stream.random()];
        (-2.0 * (1.0 - a).ln()).sqrt() * (TAU * b).cos()
    };
    let coordinate = |&weight: &f32| if direction == 0 { f64::from(weight) } else { normal() };
    let along: Vec<_> = fold.probe.direction.iter().map(coordinate).collect();
    let scale =
        strength * fold.usual_length / norm(along.iter().copied()).max(f64::MIN_POSITIVE.sqrt());
    let vector = along.iter().map(|value| (scale * value) as f32).collect();
    Intervention::Steer { layer: fold.probe.site.layer, vector }
}

/// The Euclidean length of `vector`.
pub fn norm(vector: impl Iterator<Item = f64>) -> f64 {
    vector.map(|value| value * value).sum::<f64>().sqrt()
}
