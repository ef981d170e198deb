//! One branch of Devign's readout, which runs along the nodes in source order.

use std::ops::Range;

use crate::tape::{Links, Nonlinearity, Tape, Value};
use crate::weights::{Layout, Linear};

/// Fewer nodes would leave nothing after the two poolings, so a smaller graph gets rows of zeros.
const FEWEST_NODES: usize = 7;

/// Two one-dimensional convolutions, each with max pooling, and an output layer.
pub(crate) struct Convolution {
    /// A convolution over three nodes.
    wide: Linear,
    /// A convolution over one node.
    narrow: Linear,
    output: Linear,
}

/// The ranges that `lengths` take, one after the other.
fn in_a_row(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0;
    Vec::from_iter(lengths.map(|length| {
        end += length;
        end - length..end
    }))
}

/// Every second window of this `size` in each graph, and the graphs' ranges after pooling them.
fn windows(graphs: &[Range<usize>], size: usize) -> [Vec<Range<usize>>; 2] {
    let starts = |graph: &Range<usize>| (graph.start..graph.end + 1 - size).step_by(2);
    let windows = graphs.iter().flat_map(starts).map(|start| start..start + size);
    [windows.collect(), in_a_row(graphs.iter().map(|graph| starts(graph).len()))]
}

impl Convolution {
    pub(crate) fn new(layout: &mut Layout, name: &str, width: usize) -> Self {
        Self {
            wide: layout.linear(&format!("{name}.wide"), 3 * width, width),
            narrow: layout.linear(&format!("{name}.narrow"), width, width),
            output: layout.linear(&format!("{name}.output"), width, 1),
        }
    }

    /// Returns one column, and each graph's range in it. No window holds nodes of two graphs, so a
    /// graph's result does not depend on its batch.
    pub(crate) fn apply(
        &self,
        tape: &mut Tape<'_>,
        nodes: &Value,
        graphs: &[Range<usize>],
    ) -> (Value, Vec<Range<usize>>) {
        let places = |graph: &Range<usize>| graph.len().max(FEWEST_NODES) - 2;
        let shifted = [0, 1, 2].map(|shift| {
            let rows = graphs.iter().flat_map(|graph| {
                let rows = (graph.start + shift..).take(places(graph));
                rows.map(|row| graph.contains(&row).then_some(row))
            });
            tape.gather(nodes, &Links::picking(rows))
        });
        let mut value = tape.concat_columns(&shifted);
        let mut graphs = in_a_row(graphs.iter().map(places));
        for (layer, size) in [(self.wide, 3), (self.narrow, 2)] {
            let [windows, pooled] = windows(&graphs, size);
            let product = tape.linear(&value, layer);
            // ReLU after the pooling gives the same, of half as many values.
            let highest = tape.max_pool(&product, &windows);
            (value, graphs) = (tape.activate(&highest, Nonlinearity::Relu), pooled);
        }
        (tape.linear(&value, self.output), graphs)
    }
}
