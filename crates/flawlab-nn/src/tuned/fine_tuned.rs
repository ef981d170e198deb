//! The output of `flawlab train` as a [`FineTunedModel`].

use std::collections::BTreeMap;

use std::time::Instant;

use flawlab_core::fine_tuned::{FineTunedModel, Prediction, Query};
use flawlab_core::generator::{Message, Reply, Request, Role, Stop};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Severity, Task, Usage, seed};
use flawlab_run::trained::{LINES_READ, Method, TrainTask, TrainingRecord};
use flawlab_tasks::read::Ending;
use flawlab_tasks::read_text;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{EncodedFunction, InputEncoder, Readout};
use crate::backend::{Backend, ChosenBackend};
use crate::checkpoint::Checkpoint;
use crate::classifier::probabilities;
use crate::engine::GenerationEngine;
use crate::error::{CheckpointError, Error, Result};

use crate::decoding::DecodingContext;
use crate::lazy::{LazyExclusive, unless_cancelled};
use crate::model::{Network, passes};
use crate::native::NativeCheckpoint;
use crate::opened::{OpenedCheckpoint, Runner};
use crate::text::{PromptEncoder, Vocabulary, decoder_start};
use crate::torch::{TorchCheckpoint, row_of};

type Sink<'a> = dyn Fn(usize, Prediction) + Sync + 'a;

/// A language model that `flawlab train` made. Its weights load when they are first needed.
pub struct LocalFineTuned {
    opened: OpenedCheckpoint,
    record: TrainingRecord,
    groups: Option<String>,
    identity: BTreeMap<String, String>,
    /// It is behind a lock because its input format depends on the query.
    decoding: Mutex<DecodingContext>,
    /// A model uses one of these two, by its task.
    labeller: LazyExclusive<Box<dyn LabellingNetwork>>,
    engine: LazyExclusive<Box<dyn GenerationEngine>>,
}

/// A [`Network`] on any backend.
trait LabellingNetwork: Send + Sync {
    /// For each output of each text, the probability of each class.
    fn probabilities(&self, texts: &[&EncodedFunction], cancel: &Cancel) -> Result<Vec<Vec<f64>>>;
    fn attention_received(&self, tokens: &[u32]) -> Result<Vec<f32>>;
}

impl<B: Backend> LabellingNetwork for Network<B> {
    fn probabilities(&self, texts: &[&EncodedFunction], cancel: &Cancel) -> Result<Vec<Vec<f64>>> {
        let Some(Readout { states, reads }) = Readout::of(self, texts, cancel)? else {
            return Ok(Vec::new());
        };
        let logits = Readout { states: (), reads }.means(&self.backend.matrix(self.head(states)?)?);
        logits.values().chunks(logits.columns()).map(probabilities).collect()
    }

    fn attention_received(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        Network::attention_received(self, tokens)
    }
}

impl LocalFineTuned {
    pub(crate) fn new(
        checkpoint: &Checkpoint,
        opened: OpenedCheckpoint,
        record: TrainingRecord,
    ) -> Result<Self> {
        let (outline, task) = (&opened.outline, record.settings.task);
        let classes = outline.classes.as_ref().map_or(0, |classes| classes.labels.len());
        let is_linevul = record.settings.method == Method::LineVul;
        if classes != record.settings.class_names().len() || (is_linevul && outline.is_causal) {
            return Err(CheckpointError::ConfigOfOtherTask { task }.into());
        }
        if checkpoint.is_adapter()
            && opened.tensors().base_hash(&flawlab_store::cache_dir())? != record.base_hash
        {
            return Err(CheckpointError::BaseChanged.into());
        }
        let vocabulary = Vocabulary::read(checkpoint)?;
        let mut identity = opened.identity(checkpoint, &vocabulary)?;
        let learnt =
            serde_json::json!([record.settings, record.best().map(|epoch| epoch.threshold)]);
        identity.insert("training".into(), seed::hash([&*learnt.to_string()]));

        let generation = checkpoint.generation_config()?;
        let settings = checkpoint.tokenizer_config()?;
        let end_tokens = vocabulary.end_tokens(&settings, &[&generation]);
        let mut prompts = PromptEncoder::new(vocabulary, None, &settings)?;
        let mut window = outline.window;
        if task == TrainTask::Describe && outline.has_encoder {
            prompts = prompts.for_encoder(decoder_start(&[&generation])?);
            // The reader keeps each of the two stacks within its own window.
            window *= 2;
        }
        let (vocab_size, tree_nodes) = (outline.vocab_size, opened.tree_nodes());
        let decoding =
            DecodingContext { prompts, end_tokens, vocab_size, window, tree_nodes }.into();
        let labeller = LazyExclusive::new();
        let engine = LazyExclusive::new();
        let groups = checkpoint.training_groups()?;
        Ok(Self { opened, record, groups, identity, decoding, labeller, engine })
    }

    fn label_on_torch(
        &self,
        torch: &TorchCheckpoint,
        task: Task,
        texts: &[(usize, EncodedFunction)],
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> Result<()> {
        let mut model = torch.load(cancel)?;
        let finish = |at: usize, answer: Answer, seconds: f64| {
            let (index, text) = &texts[at];
            sink(*index, prediction(text, Answer { seconds: Some(seconds), ..answer }, 0));
        };
        if task != self.record.settings.task.into() {
            for (at, (_, text)) in texts.iter().enumerate() {
                let started = Instant::now();
                let answer = by_attention(&model.attention_received(&text.tokens)?, text);
                finish(at, answer, started.elapsed().as_secs_f64());
            }
            return Ok(());
        }
        let rows = texts
            .iter()
            .map(|(_, text)| row_of(&text.tokens, text.encoder_len, text.reads.clone()));
        model.read(&Vec::from_iter(rows), |at, output| {
            let (_, text) = &texts[at];
            let outputs = output.logits.into_iter().map(probabilities).collect::<Result<_>>()?;
            finish(at, self.answer(text, outputs), output.seconds);
            Ok(())
        })
    }

    fn label(
        &self,
        network: &dyn LabellingNetwork,
        task: Task,
        texts: &[(usize, EncodedFunction)],
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> Result<()> {
        for pass in passes(texts, |(_, text)| text.tokens.len()) {
            let started = Instant::now();
            let batch: Vec<_> = pass.iter().map(|(_, text)| text).collect();
            let answers: Vec<_> = if task == self.record.settings.task.into() {
                let mut probabilities =
                    rayon::scope(|_| network.probabilities(&batch, cancel))?.into_iter();
                let answer = |text: &&EncodedFunction| {
                    self.answer(text, probabilities.by_ref().take(text.reads.len()).collect())
                };
                batch.iter().map(answer).collect()
            } else {
                if cancel.is_cancelled() {
                    return Err(Error::Cancelled);
                }
                let answer = |text: &&EncodedFunction| {
                    Ok(by_attention(&network.attention_received(&text.tokens)?, text))
                };
                batch.iter().map(answer).collect::<Result<_>>()?
            };
            let seconds = Some(started.elapsed().as_secs_f64() / pass.len() as f64);
            for ((index, text), answer) in pass.iter().zip(answers) {
                sink(*index, prediction(text, Answer { seconds, ..answer }, 0));
            }
        }
        Ok(())
    }

    fn answer(&self, text: &EncodedFunction, probabilities: Vec<Vec<f64>>) -> Answer {
        let threshold = self.record.best().and_then(|epoch| epoch.threshold).unwrap_or(0.5);
        match self.record.settings.task {
            TrainTask::Locate => {
                let flagged = probabilities.iter().filter(|line| line[1] >= threshold).count();
                ranked(text, probabilities.iter().map(|line| line[1]), flagged)
            }
            TrainTask::Assess => {
                let best = Severity::ALL
                    .into_iter()
                    .zip(&probabilities[0])
                    .max_by(|(_, a), (_, b)| a.total_cmp(b));
                Answer { severity: best.map(|(rating, _)| rating), ..Answer::default() }
            }
            TrainTask::Classify => {
                let cwes = self.record.settings.cwes.iter().zip(&probabilities[0]);
                let best = cwes.max_by(|(_, a), (_, b)| a.total_cmp(b));
                Answer { cwe: best.map(|(cwe, _)| cwe.clone()), ..Answer::default() }
            }
            _ => Answer {
                label: Some(probabilities[0][1] >= threshold),
                score: Some(probabilities[0][1]),
                ..Answer::default()
            },
        }
    }
}

fn load_labeller(native: &NativeCheckpoint, cancel: &Cancel) -> Result<Box<dyn LabellingNetwork>> {
    let backend = ChosenBackend::from_environment()?;
    native.limits()?;
    Ok(match backend {
        ChosenBackend::Fast(backend) => Box::new(native.network(backend, cancel)?),
        ChosenBackend::Plain(backend) => Box::new(native.network(backend, cancel)?),
    })
}

/// LineVul's ranking: a line scores the attention that its tokens receive in the first layer.
fn by_attention(received: &[f32], text: &EncodedFunction) -> Answer {
    let scores =
        text.lines.iter().map(|(_, tokens)| received[tokens.clone()].iter().sum::<f32>().into());
    ranked(text, scores, LINES_READ)
}

/// Takes a score for each of the text's lines, and flags the `flagged` best.
fn ranked(text: &EncodedFunction, scores: impl Iterator<Item = f64>, flagged: usize) -> Answer {
    let mut scored: Vec<_> = text.lines.iter().map(|&(number, _)| number).zip(scores).collect();
    scored.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let ranking: Vec<_> = scored.into_iter().map(|(number, _)| number).collect();
    let lines = ranking.iter().copied().take(flagged).collect();
    Answer { lines: Some(lines), ranking: Some(ranking), ..Answer::default() }
}

fn described(text: &EncodedFunction, reply: Reply) -> Prediction {
    let read = |ending| read_text(Task::Describe, &reply.text, ending, "");
    let answer = match reply.stop {
        Stop::Finished => read(Ending::Finished),
        Stop::Length => read(Ending::CutOff),
        Stop::Refused(cause) | Stop::TooLong(cause) | Stop::Failed(cause) => {
            Answer::failed(Outcome::Error, cause)
        }
    };
    let answer = Answer { text: Some(reply.text), seconds: Some(reply.seconds), ..answer };
    prediction(text, answer, reply.usage.map_or(0, |usage| usage.output_tokens))
}

fn prediction(text: &EncodedFunction, answer: Answer, output_tokens: u64) -> Prediction {
    let usage = Some(Usage { input_tokens: text.length as u64, output_tokens });
    let answer = Answer { cut: text.cut.is_some(), seen: text.cut.clone(), usage, ..answer };
    Prediction { answer, unknown_tokens: text.unknown as u32 }
}

impl LocalFineTuned {
    /// How the model was trained.
    pub fn record(&self) -> &TrainingRecord {
        &self.record
    }

    /// The content of the file that lists the groups it was trained on, if it has one.
    pub fn groups(&self) -> Option<&str> {
        self.groups.as_deref()
    }
}

impl FineTunedModel for LocalFineTuned {
    fn identity(&self) -> BTreeMap<String, String> {
        self.identity.clone()
    }

    fn predict(
        &self,
        codes: &[&str],
        query: Query,
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> Result<(), ModelError> {
        let settings = &self.record.settings;
        let max_input = query.max_input.unwrap_or(settings.max_input);
        let max_output = settings.max_output.map(|trained| query.max_output.unwrap_or(trained));
        let mut decoding = self.decoding.lock();
        let input_encoder = InputEncoder::new(
            &decoding.prompts.vocabulary,
            &self.opened.outline,
            settings,
            max_input,
            max_output,
        )?;
        let texts = codes
            .par_iter()
            .enumerate()
            .map(|(index, code)| Ok((index, input_encoder.read(code)?)));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        if settings.task != TrainTask::Describe {
            let native = match &self.opened.runner {
                Runner::Native(native) => native,
                Runner::Torch(torch) => {
                    let labelled = self.label_on_torch(torch, query.task, &texts, cancel, sink);
                    return Ok(unless_cancelled(labelled)?);
                }
            };
            let work = |network: &mut Box<dyn LabellingNetwork>| {
                self.label(&**network, query.task, &texts, cancel, sink)
            };
            return Ok(self.labeller.run(cancel, || load_labeller(native, cancel), work)?);
        }
        decoding.prompts.input_format = Some(input_encoder.input_format);
        let request = |&code: &&str| Request {
            messages: vec![Message::new(Role::User, code)],
            max_output: max_output.unwrap_or(0),
            beams: query.beams,
            ..Request::default()
        };
        let requests: Vec<_> = codes.iter().map(request).collect();
        requests.iter().try_for_each(|request| decoding.check(request))?;
        let describe = |index: usize, reply| {
            let (_, text) = &texts[index];
            sink(index, described(text, reply));
        };
        let work = |engine: &mut Box<dyn GenerationEngine>| {
            engine.run(&decoding, &requests, cancel, &describe)
        };
        Ok(self.engine.run(cancel, || self.opened.generation_engine(cancel), work)?)
    }
}
