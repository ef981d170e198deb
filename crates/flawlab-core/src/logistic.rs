//! Logistic regression, fitted by L-BFGS. The objective and the stopping rule are scikit-learn's.

use std::collections::VecDeque;

const MOST_STEPS: usize = 200;
const REMEMBERED_STEPS: usize = 6;
/// Fitting stops once no part of the gradient exceeds this share of the rows' total weight.
const TOLERANCE: f64 = 1e-4;

/// The features of one example. Its columns are the first of the weights.
pub trait Row {
    fn dot(&self, weights: &[f64]) -> f64;
    fn add_to(&self, sums: &mut [f64], times: f64);
}

/// Columns and their values.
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

/// The weights of the columns, then the intercept.
#[derive(Debug, Clone)]
pub struct Logistic(Vec<f64>);

impl Logistic {
    /// Gives every row a probability of 0.5.
    pub fn zero(columns: usize) -> Self {
        Self(vec![0.0; columns + 1])
    }

    /// As with `C=1` and `class_weight="balanced"`. With one class or none, it is [`Self::zero`].
    pub fn balanced(rows: &[(impl Row, bool)], columns: usize) -> Self {
        let positives = rows.iter().filter(|(_, label)| *label).count();
        if positives == 0 || positives == rows.len() {
            return Self::zero(columns);
        }
        let class_weights =
            [rows.len() - positives, positives].map(|count| rows.len() as f64 / (2 * count) as f64);
        Self::zero(columns).refit(rows, Terms { class_weights, has_intercept: true })
    }

    /// Starts from these weights, which only decides how soon it is done.
    pub fn refit(self, rows: &[(impl Row, bool)], terms: Terms) -> Self {
        let total: f64 = rows.iter().map(|row| terms.class_weights[usize::from(row.1)]).sum();
        Self(minimize(self.0, TOLERANCE * total, |weights| objective(weights, rows, terms)))
    }

    pub fn weights(&self) -> &[f64] {
        &self.0[..self.0.len() - 1]
    }

    pub fn intercept(&self) -> f64 {
        self.0[self.0.len() - 1]
    }

    pub fn probability(&self, row: &impl Row) -> f64 {
        sigmoid(row.dot(&self.0) + self.intercept())
    }
}

/// What is minimised, beside half the squared length of the weights.
#[derive(Debug, Clone, Copy)]
pub struct Terms {
    /// The factor of a negative row's loss, and of a positive one's. Both are scikit-learn's `C`.
    pub class_weights: [f64; 2],
    pub has_intercept: bool,
}

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// The penalised loss and its gradient.
fn objective(weights: &[f64], rows: &[(impl Row, bool)], terms: Terms) -> (f64, Vec<f64>) {
    let intercept = weights.len() - 1;
    let mut gradient = weights.to_vec();
    gradient[intercept] = 0.0;
    let mut loss = dot(&gradient, &gradient) / 2.0;
    for (row, label) in rows {
        let (sign, weight) =
            (if *label { 1.0 } else { -1.0 }, terms.class_weights[usize::from(*label)]);
        let margin = sign * (row.dot(weights) + weights[intercept]);
        loss += weight * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p());
        let slope = -sign * weight * sigmoid(-margin);
        row.add_to(&mut gradient, slope);
        if terms.has_intercept {
            gradient[intercept] += slope;
        }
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
        let rows: Vec<_> =
            x.iter().map(|&[a, b]| vec![(0_u32, a as f32), (1, b as f32)]).zip(y).collect();
        let model = Logistic::balanced(&rows, 2);
        for ((vector, _), expected) in rows.iter().zip(expected) {
            assert!((model.probability(vector) - expected).abs() < 2e-3);
        }
    }
}
