//! Asking an activation oracle, in the form that `adamkarvonen/activation_oracles` trains them on.

use flawlab_core::ModelError;
use flawlab_core::embedder::{Change, Embedder, Shape, Stimulus};
use flawlab_core::generator::{Message, Role};

const PLACEHOLDER: &str = " ?";
const INJECTION_LAYER: usize = 1;
const QUESTION: &str =
    "Answer with 'Yes' or 'No' only. Does this code contain a security vulnerability?";

/// Refuses an oracle that could never read what it is given.
pub fn check(oracle: &dyn Embedder) -> Result<(), ModelError> {
    let cause = if oracle.generator().is_none() {
        "an oracle has to answer in words, and this model does not".into()
    } else if oracle.shape().layers <= INJECTION_LAYER + 1 {
        format!(
            "an oracle needs a layer after layer {INJECTION_LAYER}, where activations are injected"
        )
    } else {
        return Ok(());
    };
    Err(ModelError::Invalid(cause))
}

/// `segment` holds the vectors of the [middle layer](Shape::middle).
pub fn question(shape: Shape, segment: Vec<f32>, choices: Vec<String>) -> Stimulus {
    let start = format!("Layer: {}\n", shape.middle());
    let placeholders = PLACEHOLDER.repeat(segment.len() / shape.width);
    Stimulus {
        marked: start.len()..start.len() + placeholders.len(),
        messages: vec![Message::new(Role::User, format!("{start}{placeholders} \n{QUESTION}"))],
        choices,
        change: Some(Change::Inject { layer: INJECTION_LAYER, vectors: segment }),
    }
}
