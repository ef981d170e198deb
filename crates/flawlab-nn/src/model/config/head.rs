//! What a checkpoint makes of its last layer: the next token, or a class.

use std::collections::BTreeMap;

use super::settings::{Settings, wrong};
use crate::error::{Error, Result};
use crate::model::names::{self, ClassifierNames};

#[derive(Debug, Clone)]
pub(crate) enum Head {
    Tokens(Tokens),
    Classes(Classes),
}

#[derive(Debug, Clone)]
pub(crate) struct Tokens {
    /// Whether the embeddings serve as its weights.
    pub(in crate::model) tied: bool,
    /// The factor of its input.
    pub(in crate::model) scale: Option<f32>,
    pub(in crate::model) bias: Option<&'static str>,
    /// The names of a layer and a norm that come first.
    pub(in crate::model) transform: Option<[&'static str; 2]>,
}

#[derive(Debug, Clone)]
pub(crate) struct Classes {
    /// One for each output.
    pub labels: Vec<String>,
    pub(in crate::model) names: ClassifierNames,
    pooling: Pooling,
}

/// The token whose state is classified.
#[derive(Debug, Clone, Copy)]
pub(super) enum Pooling {
    First,
    EachToken,
    LastBut {
        padding: Option<u32>,
    },
    /// The decoder reads the text again after `start`, or after the text's last token if there is
    /// none, up to where it would write `end`.
    AtEnd {
        start: Option<u32>,
        end: u32,
    },
}

/// The kind of model, with what its heads would be like.
pub(super) enum Kind {
    Decoder(Tokens),
    Encoder(ClassifierNames),
    EncoderDecoder(Tokens, Pooling),
}

impl Head {
    pub(super) fn read(json: Settings<'_>, kind: Kind) -> Result<Self> {
        let class = json.0["architectures"][0].as_str();
        if class.is_some_and(|class| class.ends_with("ForTokenClassification")) {
            let names = names::token_classifier(json.0["model_type"].as_str().unwrap_or_default());
            return Ok(Self::Classes(Classes {
                labels: labels(json)?,
                names,
                pooling: Pooling::EachToken,
            }));
        }
        if class.is_some_and(|class| class.ends_with("ForSequenceClassification")) {
            let padding = json.get("pad_token_id").unwrap_or(None);
            let (names, pooling) = match kind {
                Kind::Decoder(_) => (names::DECODER_CLASSIFIER, Pooling::LastBut { padding }),
                Kind::Encoder(names) => (names, Pooling::First),
                Kind::EncoderDecoder(_, pooling) => (names::ENCODER_DECODER_CLASSIFIER, pooling),
            };
            return Ok(Self::Classes(Classes { labels: labels(json)?, names, pooling }));
        }
        let (tokens, endings): (_, &[&str]) = match kind {
            Kind::Decoder(tokens) => (tokens, &["ForCausalLM", "LMHeadModel"]),
            // BART was published as the bare model, whose embeddings are its head.
            Kind::EncoderDecoder(tokens, _) => {
                (tokens, &["ForConditionalGeneration", "LMHeadModel", "BartModel"])
            }
            Kind::Encoder(_) => {
                return Err(Error::Invalid(format!(
                    "it is an encoder ({}) with no head that classifies a text, so it has no \
                     answer to give. Fine-tune it with `flawlab train`, or name a copy that was saved \
                     as a ForSequenceClassification model",
                    class.unwrap_or("of no named class")
                )));
            }
        };
        match class.filter(|class| !endings.iter().any(|ending| class.ends_with(ending))) {
            Some(class) => Err(Error::Unsupported(format!(
                "it is a {class}, which neither writes nor classifies a text"
            ))),
            None => Ok(Self::Tokens(tokens)),
        }
    }

    pub(crate) fn labels_tokens(&self) -> bool {
        matches!(self, Self::Classes(Classes { pooling: Pooling::EachToken, .. }))
    }

    /// What the names of a classifier's own tensors start with.
    pub(crate) fn class_modules(&self) -> Vec<&'static str> {
        match self {
            Self::Classes(Classes { names, .. }) => {
                names.hidden.into_iter().chain([names.output]).collect()
            }
            Self::Tokens(_) => Vec::new(),
        }
    }
}

impl Tokens {
    pub(super) const TIED: Self = Self { tied: true, scale: None, bias: None, transform: None };

    /// Follows the checkpoint where it differs from its settings: fine-tuning can untie the head,
    /// and BART's bias is left out where it is all zeros.
    pub(crate) fn fit(&mut self, has: impl Fn(&str) -> bool, is_embeddings: impl Fn(&str) -> bool) {
        if has(names::HEAD) {
            self.tied = is_embeddings(names::HEAD);
        }
        self.bias = self.bias.filter(|&name| name != names::FINAL_BIAS || has(name));
    }
}

impl Classes {
    /// The sequence to run for the tokens of a text, and how many of its tokens are an encoder's
    /// [source](crate::model::Piece::source). It ends with the token that a decoder classifies.
    pub(crate) fn sequence(&self, mut tokens: Vec<u32>) -> (Vec<u32>, usize) {
        // A tokenizer that puts nothing around a text gives no token for an empty one.
        if tokens.is_empty() {
            tokens.push(0);
        }
        let length = tokens.len();
        match self.pooling {
            Pooling::First | Pooling::EachToken => (tokens, 0),
            Pooling::LastBut { padding } => {
                let last = tokens.iter().rposition(|&token| Some(token) != padding);
                tokens.truncate(last.unwrap_or(0) + 1);
                (tokens, 0)
            }
            Pooling::AtEnd { start, end } => {
                let read = tokens.iter().rposition(|&token| token == end).unwrap_or(length - 1);
                tokens.push(start.unwrap_or(tokens[length - 1]));
                tokens.extend_from_within(..read);
                (tokens, length)
            }
        }
    }
}

fn labels(json: Settings<'_>) -> Result<Vec<String>> {
    let labels: Vec<String> = match json.get::<BTreeMap<usize, serde_json::Value>>("id2label")? {
        Some(named) if named.is_empty() || !named.keys().copied().eq(0..named.len()) => {
            return Err(wrong("id2label does not number its classes from 0"));
        }
        Some(named) => named
            .values()
            .map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned))
            .collect(),
        None => (0..json.size_or("num_labels", 2)?).map(|id| format!("LABEL_{id}")).collect(),
    };
    match json.0["problem_type"].as_str() {
        Some(kind @ ("multi_label_classification" | "regression")) if labels.len() > 1 => {
            Err(Error::Invalid(format!(
                "its problem_type is {kind}, so its {} outputs are not classes to choose between",
                labels.len()
            )))
        }
        _ => Ok(labels),
    }
}
