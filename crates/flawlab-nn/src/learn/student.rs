//! A model before its weights are loaded, and the lessons that it makes of examples.

use flawlab_core::trained::{Contrast, Settings};
use flawlab_core::{ModelError, Severity, Task};
use serde_json::{Value, json};

use super::design::{Family, Kind};
use crate::checkpoint::{self, Folder, Tensors};
use crate::error::{Error, Result};
use crate::local::decoder_start;
use crate::model::Config;
use crate::text::Vocabulary;
use crate::tuned::{Reader, Text};
use crate::{Dtype, LocalOptions, Source, opened};

/// A checkpoint to start from, with any head or none.
pub struct Base {
    pub(super) source: Source,
    pub(super) folder: Folder,
    pub(super) json: Value,
    pub(super) tensors: Tensors,
    /// That of the weights which stay frozen.
    pub(super) dtype: Dtype,
    family: Family,
    vocabulary: Vocabulary,
}

pub struct Student {
    pub(super) base: Base,
    pub(super) settings: Settings,
    /// The `config.json` of the model to be, and what it says.
    pub(super) json: Value,
    pub(super) config: Config,
    /// Its `generation_config.json`, if it describes.
    pub(super) generation: Option<Value>,
}

/// What a function is to be answered with.
#[derive(Debug, Clone, Copy)]
pub enum Truth<'a> {
    Verdict {
        vulnerable: bool,
        fix: Option<&'a str>,
    },
    Rating(Severity),
    /// One-based in the code.
    Lines(&'a [u32]),
    Description(&'a str),
}

pub struct Lesson {
    pub(super) text: Text,
    pub(super) targets: Vec<u32>,
    /// The fix of a vulnerable function, where the method contrasts the two.
    pub(super) fix: Option<Text>,
}

impl Lesson {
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

    pub fn is_cut(&self) -> bool {
        self.text.cut.is_some()
    }

    /// The code's tokens that stand for text outside the vocabulary, and all of them.
    pub fn unknown_tokens(&self) -> [usize; 2] {
        [self.text.unknown, self.text.length]
    }
}

impl Base {
    /// Downloads what is missing. No weights are loaded yet.
    pub fn open(source: &Source, options: &LocalOptions) -> Result<Self, ModelError> {
        let open = || -> Result<_> {
            let folder = checkpoint::fetch_base(source, options)?;
            let json = folder.config()?;
            let (family, tensors, vocabulary) =
                (Family::of(&json)?, Tensors::open(&folder)?, Vocabulary::read(&folder)?);
            Ok(Self {
                source: source.clone(),
                folder,
                json,
                tensors,
                dtype: options.dtype,
                family,
                vocabulary,
            })
        };
        Ok(open()?)
    }

    pub fn kind(&self) -> Kind {
        self.family.kind
    }

    pub fn hash(&self) -> Result<String, ModelError> {
        Ok(self.tensors.hash(&flawlab_store::cache_dir())?)
    }

    /// The token that ends a text.
    fn end(&self) -> Result<Option<u32>> {
        let named = self.vocabulary.end_tokens(&self.folder.tokenizer_config()?, [&self.json; 2]);
        let trailing = self.vocabulary.trailing().first().filter(|_| self.kind() != Kind::Decoder);
        Ok(trailing.or(named.last()).copied())
    }
}

impl Student {
    pub fn new(base: Base, settings: &Settings) -> Result<Self, ModelError> {
        let end = base.end()?;
        let json = base.family.design(&base.json, settings, &base.vocabulary, end)?;
        let mut config = Config::read(&json)?;
        if base.kind() != Kind::Encoder || settings.task != Task::Describe {
            opened::fit(&mut config, &base.tensors)?;
        }
        let mut student = Self { base, settings: settings.clone(), json, config, generation: None };
        if settings.task == Task::Describe {
            student.generation = Some(student.generation(end)?);
        }
        if student.saves_adapter() && student.base.folder.is_adapter() {
            let cause = "it is an adapter, and LoRA needs whole weights under it: name its base, or use --method full";
            return Err(ModelError::Invalid(cause.into()));
        }
        student.settings.max_input = student.reader()?.frame.most_tokens as u32;
        student.weight_bytes()?;
        Ok(student)
    }

    /// As they were given, with `max_input` brought within the window.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The class that Transformers would have for the model.
    pub fn class(&self) -> &str {
        self.json["architectures"][0].as_str().unwrap_or_default()
    }

    /// PEFT could not add a decoder to the base, so such a model is saved whole.
    pub fn saves_adapter(&self) -> bool {
        self.settings.lora_rank.is_some() && !self.adds_decoder()
    }

    pub(super) fn adds_decoder(&self) -> bool {
        self.config.source_embeddings.is_some()
    }

    fn reader(&self) -> Result<Reader<'_>> {
        let Self { base, config, settings, .. } = self;
        Reader::new(&base.vocabulary, config, settings, settings.max_input, settings.max_output)
    }

    fn generation(&self, end: Option<u32>) -> Result<Value> {
        let end = end.ok_or_else(|| Error::Invalid("it has no token that ends a text".into()))?;
        let mut generation = json!({
            "eos_token_id": end, "pad_token_id": self.json["pad_token_id"], "max_new_tokens": self.settings.max_output,
        });
        if self.config.source.is_some() {
            generation["decoder_start_token_id"] = decoder_start([&self.json; 2])?[0].into();
        }
        // BART and CodeT5 were trained to write `<s>` first.
        if let Some(&first) = self
            .base
            .vocabulary
            .leading()
            .first()
            .filter(|_| self.base.kind() == Kind::EncoderDecoder)
        {
            generation["forced_bos_token_id"] = first.into();
            // Transformers counts that token too.
            generation["max_new_tokens"] = self.settings.max_output.map(|most| most + 1).into();
        }
        Ok(generation)
    }

    /// `code` is normalised already, and so is a fix.
    pub fn lesson(&self, code: &str, truth: Truth<'_>) -> Result<Lesson, ModelError> {
        let reader = self.reader()?;
        let (mut text, mut contrasted) = (reader.read(code)?, None);
        let targets = match truth {
            Truth::Verdict { vulnerable, fix } => {
                let fix =
                    fix.filter(|_| vulnerable && self.settings.contrast == Some(Contrast::SimCl));
                contrasted = fix.map(|fix| reader.read(fix)).transpose()?;
                vec![vulnerable.into()]
            }
            Truth::Rating(rating) => vec![rating as u32],
            Truth::Lines(flawed) => {
                text.lines.iter().map(|(line, _)| flawed.contains(line).into()).collect()
            }
            Truth::Description(description) => {
                let reply = self.append_reply(&mut text, description)?;
                reader.check(&text.tokens).and(reader.check(&reply)).map(|()| reply)?
            }
        };
        Ok(Lesson { text, targets, fix: contrasted })
    }

    /// Makes each row after the prompt's last predict the next token. Returns those tokens.
    fn append_reply(&self, text: &mut Text, description: &str) -> Result<Vec<u32>> {
        let (vocabulary, generation) =
            (&self.base.vocabulary, self.generation.as_ref().unwrap_or(&Value::Null));
        let framed = vocabulary.encode_text(description.trim(), usize::MAX)?.tokens;
        let mut reply =
            framed[vocabulary.leading().len()..framed.len() - vocabulary.trailing().len()].to_vec();
        reply.extend(generation["eos_token_id"].as_u64().map(|end| end as u32));
        // One that is cut loses its end token too, and so does not teach stopping short.
        reply.truncate(self.settings.max_output.unwrap_or(0) as usize);
        if self.config.source.is_some() {
            text.tokens.extend(decoder_start([generation; 2])?);
        }
        let first = (text.tokens.len() - text.source).saturating_sub(1);
        text.reads = (first..first + reply.len()).map(|row| row..row + 1).collect();
        text.tokens.extend(&reply[..reply.len().saturating_sub(1)]);
        Ok(reply)
    }
}
