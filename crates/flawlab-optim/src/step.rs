//! What goes into one optimizer step, and what comes out.

/// The settings that change from one step to the next.
#[derive(Debug, Clone, Copy)]
pub struct StepSettings<'a> {
    /// The step's number, counted from 1. It also seeds the dropout masks.
    pub number: usize,
    pub learning_rate: f64,
    /// The weight of each class in the loss. It is empty where all classes count alike.
    pub class_weights: &'a [f32],
}

/// What a step measured.
#[derive(Debug, Clone, Copy)]
pub struct StepResult {
    pub loss: f64,
    /// The L2 norm of all the gradients, before clipping.
    pub gradient_norm: f64,
}

impl StepResult {
    /// Returns `false` if training has diverged.
    pub fn is_finite(self) -> bool {
        self.loss.is_finite() && self.gradient_norm.is_finite()
    }
}
