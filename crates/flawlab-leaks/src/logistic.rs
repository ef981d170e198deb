//! Logistic regression, fitted by L-BFGS. The objective and the stopping rule are scikit-learn's.

use std::collections::VecDeque;

use flawlab_core::sigmoid;

const MAX_ITERATIONS: usize = 200;
const HISTORY_SIZE: usize = 6;
/// Fitting stops once no part of the gradient exceeds this share of the rows' total weight.
const TOLERANCE: f64 = 1e-4;

/// The features of one example. Its columns are the first of the weights.
pub trait Row {
    /// Returns the dot product of the features and `weights`.
    fn dot(&self, weights: &[f64]) -> f64;
    /// Adds `times` each feature to its column of `sums`.
    fn add_to(&self, sums: &mut [f64], times: f64);
}

/// A sparse row lists its columns and their values.
impl Row for Vec<(u32, f32)> {
    fn dot(&self, weights: &[f64]) -> f64 {
        self.iter().map(|&(column, value)| weights[column as usize] * f64::from(value)).sum()
    }

    fn add_to(&self, sums: &mut [f64], times: f64) {
        for &(column, value) in self {
            sums[column as usize] += times * f64::from(value);
        }
    }
}

impl Row for Vec<f32> {
    fn dot(&self, weights: &[f64]) -> f64 {
        // Separate sums let the compiler use vector instructions.
        let (mut sums, whole) = ([0.0; 8], self.len() / 8 * 8);
        for (values, weights) in self.chunks_exact(8).zip(weights.chunks_exact(8)) {
            for lane in 0..8 {
                sums[lane] += weights[lane] * f64::from(values[lane]);
            }
        }
        let rest = self[whole..].iter().zip(&weights[whole..]);
        sums.into_iter().chain(rest.map(|(&value, weight)| weight * f64::from(value))).sum()
    }

    fn add_to(&self, sums: &mut [f64], times: f64) {
        sums.iter_mut().zip(self).for_each(|(sum, &value)| *sum += times * f64::from(value));
    }
}

/// A logistic regression model.
#[derive(Debug, Clone)]
pub struct Logistic {
    /// The weights of the columns, then the intercept.
    parameters: Vec<f64>,
}

impl Logistic {
    /// Gives every row a probability of 0.5.
    pub fn zero(columns: usize) -> Self {
        Self { parameters: vec![0.0; columns + 1] }
    }

    /// Fits as scikit-learn does with `C=1` and `class_weight="balanced"`. With one class or none,
    /// the result is [`Self::zero`].
    pub fn balanced(rows: &[(impl Row, bool)], columns: usize) -> Self {
        let positives = rows.iter().filter(|(_, label)| *label).count();
        if positives == 0 || positives == rows.len() {
            return Self::zero(columns);
        }
        let class_weights =
            [rows.len() - positives, positives].map(|count| rows.len() as f64 / (2 * count) as f64);
        Self::zero(columns).refit(rows, Objective { class_weights, has_intercept: true })
    }

    /// Fits to `rows`. It starts from these weights, which only decides how soon it is done.
    pub fn refit(self, rows: &[(impl Row, bool)], objective: Objective) -> Self {
        let total: f64 =
            rows.iter().map(|&(_, label)| objective.class_weights[usize::from(label)]).sum();
        let loss = |weights: &[f64]| loss_and_gradient(weights, rows, objective);
        Self { parameters: minimize(self.parameters, TOLERANCE * total, loss) }
    }

    pub fn weights(&self) -> &[f64] {
        &self.parameters[..self.parameters.len() - 1]
    }

    pub fn intercept(&self) -> f64 {
        self.parameters[self.parameters.len() - 1]
    }

    /// Returns the probability that `row` is positive.
    pub fn probability(&self, row: &impl Row) -> f64 {
        sigmoid(row.dot(&self.parameters) + self.intercept())
    }
}

/// What is minimised, beside half the squared length of the weights.
#[derive(Debug, Clone, Copy)]
pub struct Objective {
    /// The factor of a negative row's loss, and of a positive one's. Both are scikit-learn's `C`.
    pub class_weights: [f64; 2],
    pub has_intercept: bool,
}

/// Returns the penalised loss and its gradient.
fn loss_and_gradient(
    weights: &[f64],
    rows: &[(impl Row, bool)],
    objective: Objective,
) -> (f64, Vec<f64>) {
    let intercept = weights.len() - 1;
    let mut gradient = weights.to_vec();
    gradient[intercept] = 0.0;
    let mut loss = dot(&gradient, &gradient) / 2.0;
    for (row, label) in rows {
        let sign = if *label { 1.0 } else { -1.0 };
        let weight = objective.class_weights[usize::from(*label)];
        let margin = sign * (row.dot(weights) + weights[intercept]);
        loss += weight * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p());
        let slope = -sign * weight * sigmoid(-margin);
        row.add_to(&mut gradient, slope);
        if objective.has_intercept {
            gradient[intercept] += slope;
        }
    }
    (loss, gradient)
}

/// A past step, and how it changed the gradient.
struct Step {
    point_change: Vec<f64>,
    gradient_change: Vec<f64>,
    curvature: f64,
}

fn minimize(
    mut point: Vec<f64>,
    tolerance: f64,
    objective: impl Fn(&[f64]) -> (f64, Vec<f64>),
) -> Vec<f64> {
    let (mut loss, mut gradient) = objective(&point);
    let mut history = VecDeque::new();
    for _ in 0..MAX_ITERATIONS {
        if gradient.iter().all(|slope| slope.abs() <= tolerance) {
            break;
        }
        let direction = newton_direction(&gradient, &history);
        let slope = dot(&direction, &gradient);
        let accepted = (0..30).map(|halvings| 0.5_f64.powi(halvings)).find_map(|length| {
            let next = plus(point.clone(), -length, &direction);
            let (next_loss, next_gradient) = objective(&next);
            (next_loss <= loss - 1e-4 * length * slope).then_some((next, next_loss, next_gradient))
        });
        let Some((next, next_loss, next_gradient)) = accepted else { break };
        let point_change = plus(next.clone(), -1.0, &point);
        let gradient_change = plus(next_gradient.clone(), -1.0, &gradient);
        let curvature = dot(&point_change, &gradient_change);
        if curvature > 0.0 {
            history.truncate(HISTORY_SIZE - 1);
            history.push_front(Step { point_change, gradient_change, curvature });
        }
        (point, loss, gradient) = (next, next_loss, next_gradient);
    }
    point
}

/// Returns the gradient times the inverse Hessian that `history`, newest first, suggests.
fn newton_direction(gradient: &[f64], history: &VecDeque<Step>) -> Vec<f64> {
    let mut direction = gradient.to_vec();
    let mut alphas = Vec::with_capacity(history.len());
    for step in history {
        let alpha = dot(&step.point_change, &direction) / step.curvature;
        direction = plus(direction, -alpha, &step.gradient_change);
        alphas.push(alpha);
    }
    let scale = match history.front() {
        Some(step) => step.curvature / dot(&step.gradient_change, &step.gradient_change),
        None => dot(gradient, gradient).sqrt().recip(),
    };
    direction.iter_mut().for_each(|value| *value *= scale);
    for (step, alpha) in history.iter().zip(alphas).rev() {
        let correction = alpha - dot(&step.gradient_change, &direction) / step.curvature;
        direction = plus(direction, correction, &step.point_change);
    }
    direction
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Returns `a + times * b`.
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
        let rows: Vec<_> =
            x.iter().map(|&[a, b]| vec![(0_u32, a as f32), (1, b as f32)]).zip(y).collect();
        let model = Logistic::balanced(&rows, 2);
        for ((vector, _), expected) in rows.iter().zip(expected) {
            assert!((model.probability(vector) - expected).abs() < 2e-3);
        }
    }
}
