//! Probes of one site, at several strengths of the penalty.

use flawlab_core::embedder::Site;
use flawlab_leaks::logistic::{Logistic, Objective, Row};
use flawlab_run::probe::{FitOn, Probe};

/// The vector of a vulnerable function, and that of its fix.
pub type Vectors<'a> = [&'a [f32]; 2];

/// One probe for each of the `cs`, which fit fastest in ascending order. There must be a pair.
pub fn fit(site: Site, pairs: &[Vectors<'_>], fit_on: FitOn, cs: &[f64]) -> Vec<Probe> {
    let (functions, width) = (pairs.as_flattened(), pairs[0][0].len());
    let means =
        column_means(functions.iter().map(|vector| vector.iter().map(|&x| x.into())), width);
    let centred: Vec<_> = functions.iter().map(|vector| centred(vector, &means)).collect();
    let mut rows: Vec<(Vec<f32>, bool)> = match fit_on {
        FitOn::Differences => {
            let minus = |[a, b]: &Vectors<'_>| a.iter().zip(*b).map(|(a, b)| a - b).collect();
            pairs.iter().map(|pair| (minus(pair), true)).collect()
        }
        FitOn::Functions => {
            let labels = [true, false].into_iter().cycle();
            centred.iter().cloned().zip(labels).collect()
        }
    };
    // A few columns of a residual stream are a thousand times the others, and would escape the penalty.
    let squares = rows.iter().map(|(row, _)| row.iter().map(|&x| f64::from(x).powi(2)));
    let inverse_root = |square: f64| if square > 1e-20 { square.sqrt().recip() } else { 0.0 };
    let scales: Vec<_> = column_means(squares, width).into_iter().map(inverse_root).collect();
    for (row, _) in &mut rows {
        row.iter_mut().zip(&scales).for_each(|(x, &scale)| *x *= scale as f32);
    }

    let mut model = Logistic::zero(width);
    let probe = |&c: &f64| {
        let objective =
            Objective { class_weights: [c; 2], has_intercept: fit_on == FitOn::Functions };
        model = model.clone().refit(&rows, objective);
        let mut weights: Vec<_> = model.weights().iter().zip(&scales).map(|(w, s)| w * s).collect();
        if fit_on == FitOn::Differences {
            // Functions differ far more than the halves of a pair: their scores would round to 0 and 1.
            let squares = centred.iter().map(|row| row.dot(&weights).powi(2));
            let scale = inverse_root(squares.sum::<f64>() / centred.len() as f64);
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        let weights: Vec<_> = weights.into_iter().map(|weight| weight as f32).collect();
        let unscaled = |(weight, &scale): (&f64, &f64)| {
            if scale > 0.0 { (weight / scale) as f32 } else { 0.0 }
        };
        let direction = model.weights().iter().zip(&scales).map(unscaled).collect();
        Probe { site, c, bias: model.intercept() - weights.dot(&means), weights, direction }
    };
    cs.iter().map(probe).collect()
}

fn centred(vector: &[f32], means: &[f64]) -> Vec<f32> {
    vector.iter().zip(means).map(|(&x, mean)| (f64::from(x) - mean) as f32).collect()
}

fn column_means(
    rows: impl ExactSizeIterator<Item = impl Iterator<Item = f64>>,
    width: usize,
) -> Vec<f64> {
    let (count, mut sums) = (rows.len() as f64, vec![0.0; width]);
    rows.for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x));
    sums.into_iter().map(|sum| sum / count).collect()
}
