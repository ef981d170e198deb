//! IVDetect (Li et al., 2021), as its authors released it: five features of each statement, a GRU
//! across them, and graph convolutions over the dependences.

use std::collections::HashMap;

use super::{Batch, NetworkConfig};
use crate::layers::{GraphConvolution, Gru, TreeLstm};
use crate::tape::{Link, Links, Nonlinearity, Tape, Value};
use crate::weights::{Layout, Linear};

const FEATURES: usize = 5;
const DROPOUT: f32 = 0.3;

/// The layers of IVDetect.
pub(crate) struct IvDetect {
    words: Gru,
    syntax: TreeLstm,
    variables: Gru,
    /// The GRUs over the statements that are joined by data dependence, and by control dependence.
    neighbours: [Gru; 2],
    /// A bidirectional GRU across the five features.
    across: [Gru; 2],
    statement: Linear,
    convolutions: [GraphConvolution; 3],
    dropout: f32,
}

impl IvDetect {
    pub(super) fn new(layout: &mut Layout, config: NetworkConfig) -> Self {
        let width = config.width;
        let [words, variables, data, control, forwards, backwards] =
            ["words", "variables", "data", "control", "forwards", "backwards"]
                .map(|name| Gru::new(layout, name, width, width));
        Self {
            words,
            syntax: TreeLstm::new(layout, "syntax", width, width),
            variables,
            neighbours: [data, control],
            across: [forwards, backwards],
            statement: layout.linear("statement", 2 * FEATURES * width, width),
            convolutions: [(0, width), (1, width), (2, 2)].map(|(at, outputs)| {
                GraphConvolution::new(layout, &format!("graph.{at}"), width, outputs)
            }),
            dropout: config.dropout.unwrap_or(DROPOUT),
        }
    }

    pub(super) fn logits(&self, tape: &mut Tape<'_>, batch: &Batch<'_>) -> Value {
        let input_graphs = || batch.input_graphs.iter();
        let words = input_graphs().flat_map(|input_graph| {
            input_graph.nodes.iter().map(|node| input_graph.words_in(&node.words))
        });
        let words = read_words(&self.words, tape, batch, words);
        let variables = input_graphs()
            .flat_map(|input_graph| &input_graph.details)
            .map(|details| &details.variables[..]);
        let features: [Value; FEATURES] = [
            words.clone(),
            self.syntax.read(tape, batch.forest(), |tape, inputs| batch.input(tape, inputs)),
            read_words(&self.variables, tape, batch, variables),
            self.read_neighbours(0, tape, batch, &words),
            self.read_neighbours(1, tape, batch, &words),
        ];

        let forwards = self.across[0].states(tape, features.iter());
        let backwards = self.across[1].states(tape, features.iter().rev());
        let states = forwards.into_iter().zip(backwards.into_iter().rev());
        let states = tape.concat_columns(&Vec::from_iter(states.flat_map(<[Value; 2]>::from)));
        let states = tape.dropout(&states, self.dropout);
        let mut nodes = tape.linear(&states, self.statement);
        for (at, layer) in self.convolutions.iter().enumerate() {
            let input = if at == 0 { nodes } else { tape.activate(&nodes, Nonlinearity::Relu) };
            nodes = layer.apply(tape, &input, &batch.edges, batch.edge_weights());
        }
        tape.max_pool(&nodes, &batch.graphs)
    }

    /// For each of `statements`, a GRU's reading of those that edges of this `kind` join it to.
    fn read_neighbours(
        &self,
        kind: u8,
        tape: &mut Tape<'_>,
        batch: &Batch<'_>,
        statements: &Value,
    ) -> Value {
        let (mut sequences, mut links) = (vec![Vec::new(); statements.rows()], Vec::new());
        for (at, edge) in batch.edges.iter().enumerate().filter(|(_, edge)| edge.kind == kind) {
            sequences[edge.to as usize].push(links.len());
            links.push(Link { edge: Some(at), ..Link::new(edge.from as usize, links.len()) });
        }
        let table =
            tape.scatter_add(statements, &Links::new(links.len(), links), batch.edge_weights());
        self.neighbours[kind as usize].read(tape, &table, &sequences)
    }
}

/// Each word of the batch goes through the GRU's first product once, however often it is used.
fn read_words<'w>(
    gru: &Gru,
    tape: &mut Tape<'_>,
    batch: &Batch<'_>,
    texts: impl Iterator<Item = &'w [u32]>,
) -> Value {
    let (mut rows, mut distinct) = (HashMap::new(), Vec::new());
    let mut row = |&word: &u32| {
        *rows.entry(word).or_insert_with(|| {
            distinct.push(word as usize);
            distinct.len() - 1
        })
    };
    let sequences: Vec<_> = texts.map(|text| text.iter().map(&mut row).collect()).collect();
    let table = batch.input(tape, batch.vectors.select(&distinct));
    gru.read(tape, &table, &sequences)
}
