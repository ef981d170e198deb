//! The contrastive terms that SVulD adds to the cross-entropy. They involve only a few numbers for
//! each function, so candle's autograd computes their gradients.

use candle_core::{Device, Tensor, Var};
use candle_nn::ops::log_softmax;
use flawlab_kernels::Matrix;
use flawlab_run::trained::Contrast;

use crate::error::Result;

const DIVERGENCE_WEIGHT: f64 = 0.1;
const CONTRAST_WEIGHT: f64 = 0.2;
const TEMPERATURE: f64 = 0.05;

/// SVulD's added loss for one pass. The rows of the pass are each function, each function again
/// under another dropout mask, and then the fixes.
pub(crate) struct ContrastiveLoss<'a> {
    pub contrast: Contrast,
    pub vulnerable: &'a [bool],
    /// The function that each fix belongs to.
    pub fixed: &'a [u32],
    /// The number of functions in the whole batch.
    pub batch_size: usize,
    /// The number of batches in the step.
    pub batches: usize,
}

impl ContrastiveLoss<'_> {
    /// Returns the loss, and its gradients for `logits` and for the pooled `states`.
    pub(crate) fn of(&self, logits: &Matrix, states: &Matrix) -> Result<(f64, [Matrix; 2])> {
        let variable =
            |all: &Matrix| Var::from_slice(all.values(), (all.rows(), all.columns()), &Device::Cpu);
        let variables = [variable(logits)?, variable(states)?];
        let loss = (self.loss(&variables[0], &variables[1])? / self.batches as f64)?;
        let found = loss.backward()?;
        let gradient = |variable: &Var| -> Result<_> {
            let grad = match found.get(variable) {
                Some(grad) => grad.clone(),
                None => variable.zeros_like()?,
            };
            Ok(Matrix::new(grad.flatten_all()?.to_vec1()?, grad.dim(1)?))
        };
        Ok((loss.to_scalar::<f32>()?.into(), [gradient(&variables[0])?, gradient(&variables[1])?]))
    }

    fn loss(&self, logits: &Tensor, states: &Tensor) -> candle_core::Result<Tensor> {
        let count = self.vulnerable.len();
        let views = |all: &Tensor| {
            all.narrow(0, 0, count).and_then(|first| Ok((first, all.narrow(0, count, count)?)))
        };
        let (p, q) = views(&log_softmax(logits, 1)?)?;
        let divergence = (((p.exp()? - q.exp()?)? * (p - q)?)?.sum_all()? / 2.0)?;

        let directions = states.broadcast_div(&(states.sqr()?.sum_keepdim(1)? + 1e-16)?.sqrt()?)?;
        let (first, second) = views(&directions)?;
        let contrast = match self.contrast {
            Contrast::RDrop => return divergence * DIVERGENCE_WEIGHT,
            Contrast::SimDfe => {
                let log_probs = log_softmax(&(first.matmul(&second.t()?)? / TEMPERATURE)?, 1)?;
                (log_probs * Tensor::eye(count, states.dtype(), &Device::Cpu)?)?.sum_all()?.neg()?
            }
            Contrast::SimCl => {
                let safe = self.vulnerable.iter().map(|&vulnerable| f32::from(!vulnerable));
                let apart = (1.0 - (&first * second)?.sum(1)?)?;
                let mut sum = (apart * Tensor::from_iter(safe, &Device::Cpu)?)?.sum_all()?;
                if !self.fixed.is_empty() {
                    let flawed = first
                        .contiguous()?
                        .index_select(&Tensor::new(self.fixed, &Device::Cpu)?, 0)?;
                    let fixes = directions.narrow(0, 2 * count, self.fixed.len())?;
                    sum = (sum + (flawed * fixes)?.sum(1)?.relu()?.sum_all()?)?;
                }
                sum
            }
        };
        (divergence * DIVERGENCE_WEIGHT)? + (contrast * (CONTRAST_WEIGHT / self.batch_size as f64))?
    }
}
