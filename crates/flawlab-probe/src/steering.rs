//! What is added to the residual stream to steer a model.

use std::f64::consts::TAU;

use flawlab_core::embedder::Change;
use flawlab_core::probe::Fold;
use flawlab_core::seed;
use rand::RngExt;

/// Direction 0 is the probe's, towards vulnerable. The others are random, and as long.
pub fn change(fold: &Fold, direction: u32, strength: f64, seed: u64) -> Change {
    let mut stream = seed::stream(seed, &["steering direction", &direction.to_string()]);
    // Normal coordinates, by Box and Muller's method, favour no direction.
    let mut normal = || {
        let [a, b]: [f64; 2] = [stream.random(), stream.random()];
        (-2.0 * (1.0 - a).ln()).sqrt() * (TAU * b).cos()
    };
    let coordinate = |&own: &f32| if direction == 0 { f64::from(own) } else { normal() };
    let along: Vec<_> = fold.probe.direction.iter().map(coordinate).collect();
    let times =
        strength * fold.usual_length / length(along.iter().copied()).max(f64::MIN_POSITIVE.sqrt());
    let vector = along.iter().map(|value| (times * value) as f32).collect();
    Change::Steer { layer: fold.probe.site.layer, vector }
}

pub fn length(vector: impl Iterator<Item = f64>) -> f64 {
    vector.map(|value| value * value).sum::<f64>().sqrt()
}
