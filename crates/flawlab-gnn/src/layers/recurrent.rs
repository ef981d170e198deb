//! Layers that read sequences and trees, many at a time.

use std::cmp::Reverse;

use flawlab_kernels::Matrix;

use crate::tape::{Link, Links, Nonlinearity, Tape, Value};
use crate::weights::{Layout, Linear};

/// A gated recurrent unit, as in PyTorch's `GRUCell`.
pub(crate) struct Gru {
    input: Linear,
    state: Linear,
    width: usize,
}

impl Gru {
    pub(crate) fn new(layout: &mut Layout, name: &str, inputs: usize, width: usize) -> Self {
        let input = layout.linear(&format!("{name}.input"), inputs, 3 * width);
        Self { input, state: layout.linear(&format!("{name}.state"), width, 3 * width), width }
    }

    pub(crate) fn step(&self, tape: &mut Tape<'_>, input: &Value, state: &Value) -> Value {
        let of_input = tape.linear(input, self.input);
        self.advance(tape, &of_input, state)
    }

    fn advance(&self, tape: &mut Tape<'_>, of_input: &Value, state: &Value) -> Value {
        let of_state = tape.linear(state, self.state);
        tape.gate(of_input, &of_state, state)
    }

    /// The state after each of `inputs`, which have equal numbers of rows.
    pub(crate) fn states<'v>(
        &self,
        tape: &mut Tape<'_>,
        inputs: impl Iterator<Item = &'v Value>,
    ) -> Vec<Value> {
        let mut states: Vec<Value> = Vec::new();
        for input in inputs {
            let state =
                states.last().cloned().unwrap_or_else(|| Value::zeros(input.rows(), self.width));
            states.push(self.step(tape, input, &state));
        }
        states
    }

    /// The last state of each sequence of rows of `table`, or zeros for an empty one.
    pub(crate) fn read(
        &self,
        tape: &mut Tape<'_>,
        table: &Value,
        sequences: &[Vec<usize>],
    ) -> Value {
        // With the longest first, those that go on are always the first rows.
        let mut order: Vec<_> = (0..sequences.len()).collect();
        order.sort_by_key(|&at| Reverse(sequences[at].len()));
        let of_table = tape.linear(table, self.input);
        let mut states = vec![Value::zeros(sequences.len(), self.width)];
        let (mut ends, mut first_row) = (vec![None; sequences.len()], sequences.len());
        for step in 0..order.first().map_or(0, |&at| sequences[at].len()) {
            let going = &order[..order.partition_point(|&at| sequences[at].len() > step)];
            let rows = Links::picking(going.iter().map(|&at| sequences[at][step]));
            let of_input = tape.gather(&of_table, &rows);
            let state = tape.gather(&states[step], &Links::picking(0..going.len()));
            states.push(self.advance(tape, &of_input, &state));
            going.iter().zip(first_row..).for_each(|(&at, row)| ends[at] = Some(row));
            first_row += going.len();
        }
        let states = tape.concat_rows(&states);
        tape.gather(&states, &Links::picking(ends))
    }
}

/// Trees, as the nodes of each depth. The children of one level are then exactly the next.
#[derive(Default)]
pub(crate) struct Forest {
    levels: Vec<Level>,
}

#[derive(Default)]
struct Level {
    inputs: Vec<f32>,
    /// The index of each node's parent in the level above.
    parents: Vec<usize>,
}

impl Forest {
    /// Adds a node. Takes the depth and the index of its parent, and returns those of the new node.
    pub(crate) fn add(
        &mut self,
        parent: Option<(usize, usize)>,
        input: impl Iterator<Item = f32>,
    ) -> (usize, usize) {
        let (depth, parent) = parent.map_or((0, 0), |(depth, place)| (depth + 1, place));
        if depth == self.levels.len() {
            self.levels.push(Level::default());
        }
        let level = &mut self.levels[depth];
        level.inputs.extend(input);
        level.parents.push(parent);
        (depth, level.parents.len() - 1)
    }
}

/// The child-sum Tree-LSTM of Tai et al. (2015).
pub(crate) struct TreeLstm {
    /// The products of the input and of the children that make the input gate, the output gate and
    /// the candidate.
    gates: [Linear; 2],
    forget: [Linear; 2],
    inputs: usize,
    width: usize,
}

impl TreeLstm {
    pub(crate) fn new(layout: &mut Layout, name: &str, inputs: usize, width: usize) -> Self {
        let mut pair = |part: &str, outputs| {
            let of_input = layout.linear(&format!("{name}.{part}.input"), inputs, outputs);
            [of_input, layout.unbiased(&format!("{name}.{part}.children"), width, outputs)]
        };
        Self { gates: pair("gates", 3 * width), forget: pair("forget", width), inputs, width }
    }

    /// The state of each root. `prepare` may change the inputs of a level.
    pub(crate) fn read(
        &self,
        tape: &mut Tape<'_>,
        forest: Forest,
        prepare: impl Fn(&mut Tape<'_>, Matrix) -> Value,
    ) -> Value {
        let width = self.width;
        let mut states = Value::zeros(0, width);
        let mut cells = Value::zeros(0, width);
        let mut parents = vec![];
        for level in forest.levels.into_iter().rev() {
            let input = prepare(tape, Matrix::new(level.inputs, self.inputs));
            let links = parents.iter().enumerate().map(|(child, &parent)| Link::new(child, parent));
            let upwards = Links::new(input.rows(), links);

            let of_input = tape.linear(&input, self.forget[0]);
            let of_parents = tape.gather(&of_input, &Links::picking(parents));
            let of_children = tape.linear(&states, self.forget[1]);
            let sum = tape.add(&of_parents, &of_children);
            let forget = tape.activate(&sum, Nonlinearity::Sigmoid);
            let each = tape.multiply(&forget, &cells);
            let remembered = tape.gather(&each, &upwards);

            let below = tape.gather(&states, &upwards);
            let products = [tape.linear(&input, self.gates[0]), tape.linear(&below, self.gates[1])];
            let sum = tape.add(&products[0], &products[1]);
            let mut gate = |index: usize, nonlinearity| {
                let part = tape.columns(&sum, index * width..(index + 1) * width);
                tape.activate(&part, nonlinearity)
            };
            let input_gate = gate(0, Nonlinearity::Sigmoid);
            let output_gate = gate(1, Nonlinearity::Sigmoid);
            let candidate = gate(2, Nonlinearity::Tanh);
            let admitted = tape.multiply(&input_gate, &candidate);
            cells = tape.add(&admitted, &remembered);
            let bounded = tape.activate(&cells, Nonlinearity::Tanh);
            states = tape.multiply(&output_gate, &bounded);
            parents = level.parents;
        }
        states
    }
}
