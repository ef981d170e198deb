//! The operations of one forward pass, and backpropagation through them.

use std::sync::Arc;

use flawlab_kernels::{Kernels, Matrix};

use super::Value;
use super::op::Op;

/// The computation graph of one forward pass.
pub(super) struct Recording {
    kernels: Kernels,
    /// Whether to keep only the marked activations, and compute the rest again in the backward
    /// pass.
    uses_checkpointing: bool,
    steps: Vec<Step>,
}

struct Step {
    op: Op,
    /// The earlier steps whose outputs it takes.
    inputs: Vec<usize>,
    /// Whether its output depends on a weight that is trained.
    requires_grad: bool,
    output: Option<Arc<Matrix>>,
    gradient: Option<Matrix>,
}

impl Recording {
    pub(super) fn new(kernels: Kernels, uses_checkpointing: bool) -> Self {
        Self { kernels, uses_checkpointing, steps: Vec::new() }
    }

    /// The number that the next step will have.
    pub(super) fn next_step(&self) -> usize {
        self.steps.len()
    }

    pub(super) fn run(&mut self, op: Op, inputs: Vec<Value>) -> Value {
        let requires_grad =
            op.requires_grad() || inputs.iter().any(|input| self.steps[input.step].requires_grad);
        if requires_grad && op.backward_reads_inputs() && !self.uses_checkpointing {
            inputs.iter().for_each(|input| self.keep(input));
        }
        let (inputs, matrices) = inputs.into_iter().map(|input| (input.step, input.matrix)).unzip();
        let matrix = Arc::new(op.forward(self.kernels, matrices).shrunk_to_fit());
        self.steps.push(Step { op, inputs, requires_grad, output: None, gradient: None });
        Value { matrix, step: self.steps.len() - 1 }
    }

    pub(super) fn checkpoint(&mut self, value: &Value) {
        if self.uses_checkpointing {
            self.keep(value);
        }
    }

    fn keep(&mut self, value: &Value) {
        self.steps[value.step].output = Some(value.matrix.clone());
    }

    /// Takes the gradients of some steps' outputs, and adds to those of the weights.
    pub(super) fn backward(mut self, gradients: Vec<(usize, Matrix)>) {
        gradients.into_iter().for_each(|(step, gradient)| self.add_gradient(step, gradient));
        while let Some(Step { op, inputs, gradient, .. }) = self.steps.pop() {
            let Some(gradient) = gradient else { continue };
            let read = inputs.iter().filter(|_| op.backward_reads_inputs());
            let values: Vec<_> = read.map(|&input| self.output(input)).collect();
            let needs_input_grad = inputs.iter().any(|&input| self.steps[input].requires_grad);
            for (input, gradient) in inputs.into_iter().zip(op.backward(
                self.kernels,
                gradient,
                &values,
                needs_input_grad,
            )) {
                self.add_gradient(input, gradient);
            }
        }
    }

    /// The output of a step. One that was not kept is computed again from the last checkpoint.
    fn output(&mut self, step: usize) -> Arc<Matrix> {
        if let Some(kept) = &self.steps[step].output {
            return kept.clone();
        }
        let inputs = self.steps[step].inputs.clone();
        let inputs = inputs.into_iter().map(|input| self.output(input)).collect();
        let output = Arc::new(self.steps[step].op.forward(self.kernels, inputs));
        self.steps[step].output.insert(output).clone()
    }

    fn add_gradient(&mut self, step: usize, term: Matrix) {
        match &mut self.steps[step] {
            Step { requires_grad: false, .. } => {}
            Step { gradient: Some(total), .. } => self.kernels.add(total, &term),
            Step { gradient, .. } => *gradient = Some(term),
        }
    }
}
