//! Asking an activation oracle, in the form that `adamkarvonen/activation_oracles` trains them on.

use flawlab_core::ModelError;
use flawlab_core::embedder::{EmbedRequest, Embedder, Intervention, Shape};
use flawlab_core::generator::{Message, Role};

const PLACEHOLDER: &str = " ?";
const INJECTION_LAYER: usize = 1;
const QUESTION: &str =
    "Answer with 'Yes' or 'No' only. Does this code contain a security vulnerability?";

#[derive(Debug, thiserror::Error)]
enum UnfitOracle {
    #[error("an oracle has to answer in words, and this model does not")]
    WritesNoText,
    #[error(
        "an oracle needs a layer after layer {INJECTION_LAYER}, where activations are injected"
    )]
    TooFewLayers,
}

/// Refuses an oracle that could never read what it is given.
pub fn check(oracle: &dyn Embedder) -> Result<(), ModelError> {
    if oracle.generator().is_none() {
        return Err(ModelError::invalid(UnfitOracle::WritesNoText));
    }
    if oracle.shape().layers <= INJECTION_LAYER + 1 {
        return Err(ModelError::invalid(UnfitOracle::TooFewLayers));
    }
    Ok(())
}

/// `segment` holds the vectors of the [middle layer](Shape::middle).
pub fn question(shape: Shape, segment: Vec<f32>, choices: Vec<String>) -> EmbedRequest {
    let start = format!("Layer: {}\n", shape.middle());
    let placeholders = PLACEHOLDER.repeat(segment.len() / shape.width);
    EmbedRequest {
        marked: start.len()..start.len() + placeholders.len(),
        messages: vec![Message::new(Role::User, format!("{start}{placeholders} \n{QUESTION}"))],
        choices,
        change: Some(Intervention::Inject { layer: INJECTION_LAYER, vectors: segment }),
    }
}
