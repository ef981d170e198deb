//! Logistic regression on sparse vectors, fitted by L-BFGS.
//!
//! The objective and the stopping rule are scikit-learn's, with `C=1` and `class_weight="balanced"`.

use std::collections::VecDeque;

use super::tfidf::Vector;

const MOST_STEPS: usize = 200;
const REMEMBERED_STEPS: usize = 6;
/// Fitting stops once no part of the gradient exceeds this much for each row.
const TOLERANCE: f64 = 1e-4;

/// The weights of the columns, then the intercept.
#[derive(Debug, Clone)]
pub(super) struct Logistic(Vec<f64>);

impl Logistic {
    /// With one class or none, every probability is 0.5.
    pub fn fit(rows: &[(Vector, bool)], columns: usize) -> Self {
        let start = vec![0.0; columns + 1];
        let positives = rows.iter().filter(|(_, label)| *label).count();
        if positives == 0 || positives == rows.len() {
            return Self(start);
        }
        let class_weights =
            [rows.len() - positives, positives].map(|count| rows.len() as f64 / (2 * count) as f64);
        let tolerance = TOLERANCE * rows.len() as f64;
        Self(minimize(start, tolerance, |weights| objective(weights, rows, class_weights)))
    }

    pub fn probability(&self, vector: &Vector) -> f64 {
        sigmoid(logit(&self.0, vector))
    }
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn logit(weights: &[f64], vector: &Vector) -> f64 {
    let terms = vector.iter().map(|&(column, value)| weights[column as usize] * f64::from(value));
    terms.sum::<f64>() + weights[weights.len() - 1]
}

/// The penalised loss and its gradient.
fn objective(weights: &[f64], rows: &[(Vector, bool)], class_weights: [f64; 2]) -> (f64, Vec<f64>) {
    let intercept = weights.len() - 1;
    let mut gradient = weights.to_vec();
    gradient[intercept] = 0.0;
    let mut loss = dot(&gradient, &gradient) / 2.0;
    for (vector, label) in rows {
        let (sign, weight) = (if *label { 1.0 } else { -1.0 }, class_weights[usize::from(*label)]);
        let margin = sign * logit(weights, vector);
        loss += weight * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p());
        let slope = -sign * weight * sigmoid(-margin);
        for &(column, value) in vector {
            gradient[column as usize] += slope * f64::from(value);
        }
        gradient[intercept] += slope;
    }
    (loss, gradient)
}

/// A past step, and how it changed the gradient.
struct Step {
    moved: Vec<f64>,
    turned: Vec<f64>,
    curvature: f64,
}

fn minimize(
    mut point: Vec<f64>,
    tolerance: f64,
    objective: impl Fn(&[f64]) -> (f64, Vec<f64>),
) -> Vec<f64> {
    let (mut loss, mut gradient) = objective(&point);
    let mut history = VecDeque::new();
    for _ in 0..MOST_STEPS {
        if gradient.iter().all(|slope| slope.abs() <= tolerance) {
            break;
        }
        let uphill = newton_direction(&gradient, &history);
        let slope = dot(&uphill, &gradient);
        let accepted = (0..30).map(|halvings| 0.5_f64.powi(halvings)).find_map(|length| {
            let next = plus(point.clone(), -length, &uphill);
            let (next_loss, next_gradient) = objective(&next);
            (next_loss <= loss - 1e-4 * length * slope).then_some((next, next_loss, next_gradient))
        });
        let Some((next, next_loss, next_gradient)) = accepted else { break };
        let moved = plus(next.clone(), -1.0, &point);
        let turned = plus(next_gradient.clone(), -1.0, &gradient);
        let curvature = dot(&moved, &turned);
        if curvature > 0.0 {
            history.truncate(REMEMBERED_STEPS - 1);
            history.push_front(Step { moved, turned, curvature });
        }
        (point, loss, gradient) = (next, next_loss, next_gradient);
    }
    point
}

/// The gradient times the inverse Hessian that `history`, newest first, suggests.
fn newton_direction(gradient: &[f64], history: &VecDeque<Step>) -> Vec<f64> {
    let mut direction = gradient.to_vec();
    let mut shares = Vec::with_capacity(history.len());
    for step in history {
        let share = dot(&step.moved, &direction) / step.curvature;
        direction = plus(direction, -share, &step.turned);
        shares.push(share);
    }
    let scale = match history.front() {
        Some(step) => step.curvature / dot(&step.turned, &step.turned),
        None => dot(gradient, gradient).sqrt().recip(),
    };
    direction.iter_mut().for_each(|value| *value *= scale);
    for (step, share) in history.iter().zip(shares).rev() {
        let correction = share - dot(&step.turned, &direction) / step.curvature;
        direction = plus(direction, correction, &step.moved);
    }
    direction
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn plus(mut a: Vec<f64>, times: f64, b: &[f64]) -> Vec<f64> {
    a.iter_mut().zip(b).for_each(|(a, b)| *a += times * b);
    a
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `LogisticRegression(class_weight="balanced", tol=1e-10).fit(x, y).predict_proba(x)[:, 1]`
    #[test]
    fn it_agrees_with_scikit_learn() {
        let x = [[0.0, 1.0], [1.0, 1.0], [2.0, 0.0], [3.0, 1.0], [4.0, 0.0], [1.0, 3.0]];
        let y = [false, false, true, false, true, false];
        let expected = [0.1768, 0.2773, 0.6254, 0.5504, 0.8419, 0.0608];
        let rows: Vec<_> = x.iter().map(|&[a, b]| vec![(0, a), (1, b)]).zip(y).collect();
        let model = Logistic::fit(&rows, 2);
        for ((vector, _), expected) in rows.iter().zip(expected) {
            assert!((model.probability(vector) - expected).abs() < 2e-3);
        }
    }
}
