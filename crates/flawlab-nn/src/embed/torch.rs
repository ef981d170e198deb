//! Activations from PyTorch, which steers and pools them on its device.

use flawlab_core::Cancel;
use flawlab_core::embedder::{Activations, Intervention, SEGMENT_TOKENS, Shape};
use flawlab_torch::{Change, Probe};

use super::pass::HookedNetwork;
use super::text::{EmbedInput, choice_request, unanswerable};
use crate::decoding::DecodingContext;
use crate::error::{Error, Result};
use crate::torch::{TorchCheckpoint, TreeLogits, row_of};

impl HookedNetwork for TorchCheckpoint {
    fn run(
        &self,
        texts: &[EmbedInput<'_>],
        decoding: Option<&DecodingContext>,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Activations) + Sync),
    ) -> Result<()> {
        let shape = Shape { layers: self.description.layers, width: self.description.width };
        let requests = Vec::from_iter(texts.iter().map(choice_request));
        let (mut rows, mut owners, mut scorings) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (text, request)) in texts.iter().zip(&requests).enumerate() {
            let mut leaves = vec![row_of(&text.tokens, text.encoder_len, Vec::new())];
            let mut scoring = None;
            if let Some((decoding, request)) = decoding.zip(request.as_ref()) {
                let strategy = decoding.strategy(request, &text.tokens).map_err(unanswerable)?;
                let tree;
                (tree, leaves) = TreeLogits::new(&text.tokens, text.encoder_len, strategy.tree());
                scoring = Some((strategy, tree));
            }
            // Each leaf reads the text again, and so must be steered too.
            leaves.iter_mut().for_each(|row| row.probe = Some(probe(text, shape)));
            owners.extend((0..leaves.len()).map(|leaf| (at, leaf)));
            rows.extend(leaves);
            scorings.push(scoring);
        }
        self.load(cancel)?.read(&rows, |row, output| {
            let (at, leaf) = owners[row];
            let mut log_probs = Vec::new();
            if let Some((strategy, tree)) = &mut scorings[at] {
                let scored = tree.add(leaf, &output.logits, |logits| {
                    strategy.advance(&mut Vec::new(), &logits?)
                });
                let Some(generated) = scored.transpose()? else { return Ok(()) };
                log_probs = generated.map(|generated| generated.log_probs).unwrap_or_default();
            }
            let text = &texts[at];
            sink(
                text.index,
                text.activations(output.pooled.to_vec(), output.segment.to_vec(), log_probs)?,
            );
            Ok::<_, Error>(())
        })
    }
}

fn probe(text: &EmbedInput<'_>, shape: Shape) -> Probe {
    let change = text.embed_request.change.clone().map(|change| match change {
        Intervention::Steer { layer, vector } => {
            Change { layer, vectors: vector, is_injected: false }
        }
        Intervention::Inject { layer, vectors } => Change { layer, vectors, is_injected: true },
    });
    let end = text.end();
    let segment = end.saturating_sub(SEGMENT_TOKENS)..end;
    Probe { marked: text.marked.clone(), end, segment, segment_layer: shape.middle(), change }
}
