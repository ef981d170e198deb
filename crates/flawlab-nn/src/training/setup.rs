//! A model before its weights are loaded, and the training examples that it makes of functions.

use std::collections::BTreeMap;

use flawlab_core::{ModelError, Severity};
use flawlab_run::trained::{Contrast, TrainSettings, TrainTask};
use flawlab_torch::TorchError;
use serde_json::{Value, json};

use super::base::BaseModel;
use super::design::ModelKind;
use crate::error::{CheckpointError, Error, Result};
use crate::model::{Config, check_tokens};
use crate::native;
use crate::options::{EngineChoice, LocalOptions};
use crate::outline::Outline;
use crate::text::decoder_start;
use crate::torch::TorchCheckpoint;
use crate::tuned::{EncodedFunction, InputEncoder};

/// A base model together with the settings of its fine-tuning. It turns functions into training
/// examples, and holds no weights.
pub struct FineTuningSetup {
    pub(super) base: BaseModel,
    pub(super) settings: TrainSettings,
    /// The `config.json` of the model that is to be trained.
    pub(super) json: Value,
    pub(crate) design: Design,
    outline: Outline,
    /// Its `generation_config.json`, if it learns to describe.
    pub(super) generation: Option<Value>,
}

/// The model that is to be trained, as its engine has understood it.
#[derive(Clone)]
pub(crate) enum Design {
    Native(Box<Config>),
    Torch(Box<TorchCheckpoint>),
}

/// The answer that a model is trained to give for a function.
#[derive(Debug, Clone, Copy)]
pub enum Target<'a> {
    /// Whether it is vulnerable, and its fixed version if that is known.
    Label {
        vulnerable: bool,
        fix: Option<&'a str>,
    },
    Rating(Severity),
    /// The position of its CWE among the model's classes.
    Cwe(usize),
    /// The flawed lines, which are one-based in the given code.
    Lines(&'a [u32]),
    Description(&'a str),
}

/// A tokenised function with its targets.
pub struct TrainingExample {
    pub(super) text: EncodedFunction,
    pub(super) targets: Vec<u32>,
    /// The fix of a vulnerable function, where the method contrasts the two.
    pub(super) fix: Option<EncodedFunction>,
}

impl TrainingExample {
    /// The length of its sequence.
    pub fn tokens(&self) -> usize {
        self.text.tokens.len()
    }

    /// The tokens that the model reads.
    pub fn input(&self) -> &[u32] {
        &self.text.tokens
    }

    /// The class of the function or of each line that was read, or the tokens of the description.
    pub fn targets(&self) -> &[u32] {
        &self.targets
    }

    /// Whether the function was truncated to fit.
    pub fn is_cut(&self) -> bool {
        self.text.cut.is_some()
    }

    /// How many tokens the code takes, with the special tokens around it.
    pub fn code_tokens(&self) -> usize {
        self.text.length
    }

    /// How many of the code's tokens stand for text outside the vocabulary.
    pub fn unknown_tokens(&self) -> usize {
        self.text.unknown
    }
}

impl FineTuningSetup {
    /// Chooses the model's head for the task, and checks that the engine has such a model.
    pub fn new(base: BaseModel, settings: &TrainSettings) -> Result<Self, ModelError> {
        let end = base.end()?;
        let mut json = base.family.design(&base.json, settings, &base.vocabulary, end)?;
        let designed = match &base.torch {
            Some(torch) => design_for_torch(&base, torch, &mut json),
            None => design_for_native(&base, settings, &mut json),
        };
        let (design, outline) = match designed {
            // The native engine has some heads that Transformers lacks.
            Err(error @ Error::Torch(TorchError::Unsupported(_))) if base.may_fall_back() => {
                let options = LocalOptions { engine: EngineChoice::Native, ..base.options };
                let dtype = base.dtype;
                let base = BaseModel::read(base.checkpoint, &options).map_err(|_| error)?;
                return Self::new(BaseModel { dtype, ..base }, settings);
            }
            designed => designed?,
        };
        let mut setup =
            Self { base, settings: settings.clone(), json, design, outline, generation: None };
        if settings.task == TrainTask::Describe {
            setup.generation = Some(setup.generation(end)?);
        }
        if setup.saves_adapter() && setup.base.checkpoint.is_adapter() {
            return Err(Error::Files(CheckpointError::LoraOverAdapter).into());
        }
        setup.settings.max_input = setup.input_encoder()?.input_format.most_tokens as u32;
        Ok(setup)
    }

    /// The settings as they were given, with `max_input` brought within the context window.
    pub fn settings(&self) -> &TrainSettings {
        &self.settings
    }

    /// The class that Transformers would have for the model.
    pub fn class(&self) -> &str {
        self.json["architectures"][0].as_str().unwrap_or_default()
    }

    /// Whether the result is a PEFT adapter. PEFT could not add a decoder to the base, so a model
    /// with an added decoder is saved whole.
    pub fn saves_adapter(&self) -> bool {
        self.settings.lora_rank.is_some() && !self.adds_decoder()
    }

    /// The engine, its device and its libraries. It is empty for the native engine.
    pub fn engine(&self) -> BTreeMap<String, String> {
        match &self.design {
            Design::Native(_) => BTreeMap::new(),
            Design::Torch(torch) => torch.engine_identity.clone(),
        }
    }

    pub(super) fn adds_decoder(&self) -> bool {
        self.base.kind() == ModelKind::Encoder && self.settings.task == TrainTask::Describe
    }

    /// SimDFE compares the functions of a batch, which therefore cannot be split into passes.
    pub(super) fn needs_whole_batches(&self) -> bool {
        self.settings.contrast == Some(Contrast::SimDfe)
    }

    fn input_encoder(&self) -> Result<InputEncoder<'_>> {
        let Self { base, outline, settings, .. } = self;
        InputEncoder::new(
            &base.vocabulary,
            outline,
            settings,
            settings.max_input,
            settings.max_output,
        )
    }

    fn generation(&self, end: Option<u32>) -> Result<Value> {
        let end = end.ok_or(CheckpointError::NoEos)?;
        let mut generation = json!({
            "eos_token_id": end,
            "pad_token_id": self.json["pad_token_id"],
            "max_new_tokens": self.settings.max_output,
        });
        if self.outline.has_encoder {
            generation["decoder_start_token_id"] = decoder_start(&[&self.json])?[0].into();
        }
        // BART and CodeT5 were trained to write `<s>` first.
        if self.base.kind() == ModelKind::EncoderDecoder
            && let Some(&first) = self.base.vocabulary.leading().first()
        {
            generation["forced_bos_token_id"] = first.into();
            // Transformers counts that token too.
            generation["max_new_tokens"] = self.settings.max_output.map(|most| most + 1).into();
        }
        Ok(generation)
    }

    /// Makes a training example. `code` must be normalised already, and so must a fix.
    pub fn example(&self, code: &str, target: Target<'_>) -> Result<TrainingExample, ModelError> {
        let input_encoder = self.input_encoder()?;
        let (mut text, mut contrasted) = (input_encoder.read(code)?, None);
        let targets = match target {
            Target::Label { vulnerable, fix } => {
                let fix =
                    fix.filter(|_| vulnerable && self.settings.contrast == Some(Contrast::SimCl));
                contrasted = fix.map(|fix| input_encoder.read(fix)).transpose()?;
                vec![vulnerable.into()]
            }
            Target::Rating(rating) => vec![rating as u32],
            Target::Cwe(class) => vec![class as u32],
            Target::Lines(flawed) => {
                text.lines.iter().map(|(line, _)| flawed.contains(line).into()).collect()
            }
            Target::Description(description) => {
                let reply = self.append_reply(&mut text, description)?;
                check_tokens(&text.tokens, self.outline.vocab_size)?;
                check_tokens(&reply, self.outline.vocab_size)?;
                reply
            }
        };
        Ok(TrainingExample { text, targets, fix: contrasted })
    }

    /// Appends the description for teacher forcing, so that each row from the prompt's last on
    /// predicts the next token. Returns those tokens.
    fn append_reply(&self, text: &mut EncodedFunction, description: &str) -> Result<Vec<u32>> {
        let vocabulary = &self.base.vocabulary;
        let generation = self.generation.as_ref().unwrap_or(&Value::Null);
        let framed = vocabulary.encode_text(description.trim(), usize::MAX)?.tokens;
        let mut reply =
            framed[vocabulary.leading().len()..framed.len() - vocabulary.trailing().len()].to_vec();
        reply.extend(generation["eos_token_id"].as_u64().map(|end| end as u32));
        // A description that is cut loses its end token too, and so does not teach stopping short.
        reply.truncate(self.settings.max_output.unwrap_or(0) as usize);
        if self.outline.has_encoder {
            text.tokens.extend(decoder_start(&[generation])?);
        }
        let first = (text.tokens.len() - text.encoder_len).saturating_sub(1);
        text.reads = (first..first + reply.len()).map(|row| row..row + 1).collect();
        text.tokens.extend(&reply[..reply.len().saturating_sub(1)]);
        Ok(reply)
    }
}

fn design_for_native(
    base: &BaseModel,
    settings: &TrainSettings,
    json: &mut Value,
) -> Result<(Design, Outline)> {
    // The class has been replaced, so one that cannot be run must be refused by the base's config.
    if base.json["architectures"][0] == "GPT2LMHeadCustomModel" {
        Config::read(&base.json)?;
    }
    forget_own_classes(json);
    let mut config = Config::read(json)?;
    if base.kind() != ModelKind::Encoder || settings.task != TrainTask::Describe {
        native::fit(&mut config, &base.tensors)?;
    }
    let outline = Outline::of(&config);
    Ok((Design::Native(config.into()), outline))
}

fn design_for_torch(
    base: &BaseModel,
    torch: &TorchCheckpoint,
    json: &mut Value,
) -> Result<(Design, Outline)> {
    if !torch.model.files.trusts_code {
        forget_own_classes(json);
    }
    let mut designed = torch.clone();
    designed.model.files.config = json.clone();
    let described = torch.engine.describe(&designed.model.files);
    designed.description = described.map_err(Error::of_model(&base.checkpoint.source))?;
    json["architectures"] = json!([designed.description.class]);
    let outline = designed.outline()?;
    Ok((Design::Torch(designed.into()), outline))
}

/// A model that was trained without its base's code does not come with that code either.
fn forget_own_classes(json: &mut Value) {
    if let Some(keys) = json.as_object_mut() {
        keys.remove("auto_map");
    }
}
