//! The operations of one forward pass, and the way back through them.

use std::sync::Arc;

use flawlab_kernels::{Kernels, Matrix};

use super::Value;
use super::op::Op;

pub(super) struct Recording {
    kernels: Kernels,
    /// Whether to keep only checkpoints, and compute the rest again on the way back.
    recomputes: bool,
    steps: Vec<Step>,
}

struct Step {
    op: Op,
    /// Earlier steps.
    inputs: Vec<usize>,
    /// Whether its output depends on a weight that is trained.
    learns: bool,
    output: Option<Arc<Matrix>>,
    gradient: Option<Matrix>,
}

impl Recording {
    pub(super) fn new(kernels: Kernels, recomputes: bool) -> Self {
        Self { kernels, recomputes, steps: Vec::new() }
    }

    /// The number that the next step will have.
    pub(super) fn next_step(&self) -> usize {
        self.steps.len()
    }

    pub(super) fn run(&mut self, op: Op, inputs: Vec<Value>) -> Value {
        let learns = op.learns() || inputs.iter().any(|input| self.steps[input.step].learns);
        if learns && op.backward_reads_inputs() && !self.recomputes {
            inputs.iter().for_each(|input| self.keep(input));
        }
        let (inputs, matrices) = inputs.into_iter().map(|input| (input.step, input.matrix)).unzip();
        let matrix = Arc::new(op.forward(self.kernels, matrices).fitted());
        self.steps.push(Step { op, inputs, learns, output: None, gradient: None });
        Value { matrix, step: self.steps.len() - 1 }
    }

    pub(super) fn checkpoint(&mut self, value: &Value) {
        if self.recomputes {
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
            let is_wanted = inputs.iter().any(|&input| self.steps[input].learns);
            for (input, gradient) in
                inputs.into_iter().zip(op.backward(self.kernels, gradient, &values, is_wanted))
            {
                self.add_gradient(input, gradient);
            }
        }
    }

    /// What was not kept is computed again, from the last checkpoint on.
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
            Step { learns: false, .. } => {}
            Step { gradient: Some(total), .. } => self.kernels.add(total, &term),
            Step { gradient, .. } => *gradient = Some(term),
        }
    }
}
