//! What a checkpoint makes of its last layer: the next token, or a class.

use std::collections::BTreeMap;

use super::json::ConfigJson;
use crate::error::{CheckpointError, Error, Result, Unsupported};
use crate::model::names::{self, ClassifierNames};

/// The layers on top of the last stack.
#[derive(Debug, Clone)]
pub(crate) enum Head {
    Lm(LmHead),
    Classifier(ClassifierHead),
}

/// A language modelling head, which gives the logits of the next token.
#[derive(Debug, Clone)]
pub(crate) struct LmHead {
    /// Whether the embeddings serve as its weights.
    pub(in crate::model) tied: bool,
    /// The factor of its input.
    pub(in crate::model) scale: Option<f32>,
    pub(in crate::model) bias: Option<&'static str>,
    /// The names of a layer and a norm that come first.
    pub(in crate::model) transform: Option<[&'static str; 2]>,
}

/// A head that classifies a sequence, or each of its tokens.
#[derive(Debug, Clone)]
pub(crate) struct ClassifierHead {
    /// The name of each output.
    pub labels: Vec<String>,
    pub(in crate::model) names: ClassifierNames,
    pub class_token: ClassToken,
}

/// The token whose state is classified.
#[derive(Debug, Clone, Copy)]
pub(crate) enum ClassToken {
    First,
    EachToken,
    /// The last token that is not `padding`.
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

/// The kind of model, with the details of each head that it could have.
pub(super) enum HeadOptions {
    Decoder(LmHead),
    Encoder(ClassifierNames),
    EncoderDecoder(LmHead, ClassToken),
}

impl Head {
    pub(super) fn read(json: ConfigJson<'_>, kind: HeadOptions) -> Result<Self> {
        let class = json.raw("architectures")[0].as_str();
        if class.is_some_and(|class| class.ends_with("ForTokenClassification")) {
            let names =
                names::token_classifier(json.raw("model_type").as_str().unwrap_or_default());
            return Ok(Self::Classifier(ClassifierHead {
                labels: class_labels(json.value)?,
                names,
                class_token: ClassToken::EachToken,
            }));
        }
        if class.is_some_and(|class| class.ends_with("ForSequenceClassification")) {
            let padding = json.get("pad_token_id").unwrap_or(None);
            let (names, class_token) = match kind {
                HeadOptions::Decoder(_) => {
                    (names::DECODER_CLASSIFIER, ClassToken::LastBut { padding })
                }
                HeadOptions::Encoder(names) => (names, ClassToken::First),
                HeadOptions::EncoderDecoder(_, class_token) => {
                    (names::ENCODER_DECODER_CLASSIFIER, class_token)
                }
            };
            return Ok(Self::Classifier(ClassifierHead {
                labels: class_labels(json.value)?,
                names,
                class_token,
            }));
        }
        let (tokens, endings): (_, &[&str]) = match kind {
            HeadOptions::Decoder(tokens) => (tokens, &["ForCausalLM", "LMHeadModel"]),
            // BART was published as the bare model, whose embeddings are its head.
            HeadOptions::EncoderDecoder(tokens, _) => {
                (tokens, &["ForConditionalGeneration", "LMHeadModel", "BartModel"])
            }
            HeadOptions::Encoder(_) => {
                let class = class.unwrap_or("of no named class").to_owned();
                return Err(CheckpointError::HeadlessEncoder { class }.into());
            }
        };
        match class.filter(|class| !endings.iter().any(|ending| class.ends_with(ending))) {
            Some(class) => Err(Unsupported::Head { class: class.to_owned() }.into()),
            None => Ok(Self::Lm(tokens)),
        }
    }

    /// Whether it classifies each token.
    pub(crate) fn labels_tokens(&self) -> bool {
        matches!(self, Self::Classifier(ClassifierHead { class_token: ClassToken::EachToken, .. }))
    }

    /// What the names of a classifier's own tensors start with.
    pub(crate) fn class_modules(&self) -> Vec<&'static str> {
        match self {
            Self::Classifier(ClassifierHead { names, .. }) => {
                names.hidden.into_iter().chain([names.output]).collect()
            }
            Self::Lm(_) => Vec::new(),
        }
    }
}

impl LmHead {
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

impl ClassToken {
    /// Returns the sequence to run for a text's tokens, and how many of its tokens go to an
    /// [encoder](crate::model::SequenceChunk::encoder_len). It ends with the token that a decoder
    /// classifies.
    pub(crate) fn sequence(self, mut tokens: Vec<u32>) -> (Vec<u32>, usize) {
        // A tokenizer that puts nothing around a text gives no token for an empty one.
        if tokens.is_empty() {
            tokens.push(0);
        }
        let length = tokens.len();
        match self {
            Self::First | Self::EachToken => (tokens, 0),
            Self::LastBut { padding } => {
                let last = tokens.iter().rposition(|&token| Some(token) != padding);
                tokens.truncate(last.unwrap_or(0) + 1);
                (tokens, 0)
            }
            Self::AtEnd { start, end } => {
                let read = tokens.iter().rposition(|&token| token == end).unwrap_or(length - 1);
                tokens.push(start.unwrap_or(tokens[length - 1]));
                tokens.extend_from_within(..read);
                (tokens, length)
            }
        }
    }
}

/// The names of a classifier's outputs, by its `config.json`.
pub(crate) fn class_labels(config: &serde_json::Value) -> Result<Vec<String>> {
    let json = ConfigJson { value: config };
    let labels: Vec<String> = match json.get::<BTreeMap<usize, serde_json::Value>>("id2label")? {
        Some(named) if named.is_empty() || !named.keys().copied().eq(0..named.len()) => {
            return Err(Error::bad_config("id2label does not number its classes from 0"));
        }
        Some(named) => named
            .values()
            .map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned))
            .collect(),
        None => (0..json.size_or("num_labels", 2)?).map(|id| format!("LABEL_{id}")).collect(),
    };
    match json.raw("problem_type").as_str() {
        Some(kind @ ("multi_label_classification" | "regression")) if labels.len() > 1 => {
            Err(CheckpointError::NotClasses {
                problem_type: kind.to_owned(),
                outputs: labels.len(),
            }
            .into())
        }
        _ => Ok(labels),
    }
}
