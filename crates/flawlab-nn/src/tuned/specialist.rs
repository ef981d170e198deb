//! The output of `flawlab train` as a [`Specialist`].

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use flawlab_core::generator::{Message, Reply, Request, Role, Stop};
use flawlab_core::read::{self, Ending};
use flawlab_core::trained::{LINES_READ, Method, Question, Reading, Record, Specialist};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Severity, Task, Usage, seed};
use rayon::prelude::*;

use super::{Reader, Readout, Text, class_names};
use crate::backend::{Backend, Chosen};
use crate::checkpoint::Folder;
use crate::classifier::log_probs;
use crate::engine::Run;
use crate::error::{Error, Result};
use crate::local::decoder_start;
use crate::model::{Head, Network, passes};
use crate::opened::{InTurns, Opened};
use crate::reply::Language;
use crate::text::{Chat, Vocabulary};

type Sink<'a> = dyn Fn(usize, Reading) + Sync + 'a;

pub struct LocalSpecialist {
    opened: Opened,
    record: Record,
    groups: Option<String>,
    identity: BTreeMap<String, String>,
    /// Its frame depends on the question.
    language: Mutex<Language>,
    /// A model uses one of these two, by its task.
    labeller: InTurns<Box<dyn Labeller>>,
    writer: InTurns<Box<dyn Run>>,
}

/// A [`Network`] on any backend.
trait Labeller: Send + Sync {
    /// For each output of each text, the probability of each class.
    fn chances(&self, texts: &[&Text], cancel: &Cancel) -> Result<Vec<Vec<f64>>>;
    fn attention_received(&self, tokens: &[u32]) -> Result<Vec<f32>>;
}

impl<B: Backend> Labeller for Network<B> {
    fn chances(&self, texts: &[&Text], cancel: &Cancel) -> Result<Vec<Vec<f64>>> {
        let Some(Readout { states, reads }) = Readout::of(self, texts, cancel)? else {
            return Ok(Vec::new());
        };
        let logits = Readout { states: (), reads }.means(&self.backend.matrix(self.head(states)?)?);
        let of_output = |logits| Ok(log_probs(logits)?.into_iter().map(f64::exp).collect());
        logits.values().chunks(logits.columns()).map(of_output).collect()
    }

    fn attention_received(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        Network::attention_received(self, tokens)
    }
}

impl LocalSpecialist {
    pub(crate) fn new(folder: &Folder, opened: Opened, record: Record) -> Result<Self> {
        let (config, task) = (&opened.config, record.settings.task);
        let classes = match &config.head {
            Head::Classes(head) => head.labels.len(),
            Head::Tokens(_) => 0,
        };
        let is_linevul = record.settings.method == Method::LineVul;
        if classes != class_names(task).len() || (is_linevul && config.is_causal()) {
            return Err(Error::Invalid(format!(
                "its config.json is not that of the model that was trained to {task}"
            )));
        }
        if folder.is_adapter()
            && opened.tensors.base_hash(&flawlab_store::cache_dir())? != record.base_hash
        {
            return Err(Error::Invalid(
                "its base model's weights are not those that it was trained on: set revision or \
                 base_model_name_or_path in adapter_config.json to the old ones"
                    .into(),
            ));
        }
        let vocabulary = Vocabulary::read(folder)?;
        let mut identity = opened.identity(folder, &vocabulary)?;
        let learnt =
            serde_json::json!([record.settings, record.best().map(|epoch| epoch.threshold)]);
        identity.insert("training".into(), seed::hash([&*learnt.to_string()]));

        let (generation, settings) = (folder.generation_config()?, folder.tokenizer_config()?);
        let end_tokens = vocabulary.end_tokens(&settings, [&generation; 2]);
        let mut chat = Chat::new(vocabulary, None, &settings)?;
        let mut window = config.window;
        if task == Task::Describe && config.source.is_some() {
            chat = chat.for_encoder(decoder_start([&generation; 2])?);
            // The reader keeps each of the two stacks within its own window.
            window *= 2;
        }
        let language =
            Language { chat, end_tokens, vocabulary_size: config.vocabulary, window }.into();
        let (labeller, writer, groups) =
            (InTurns::new(), InTurns::new(), folder.training_groups()?);
        Ok(Self { opened, record, groups, identity, language, labeller, writer })
    }

    fn load_labeller(&self, cancel: &Cancel) -> Result<Box<dyn Labeller>> {
        let backend = Chosen::from_environment()?;
        self.opened.limits(&backend)?;
        Ok(match backend {
            Chosen::Fast(backend) => Box::new(self.opened.network(backend, cancel)?),
            Chosen::Plain(backend) => Box::new(self.opened.network(backend, cancel)?),
        })
    }

    fn label(
        &self,
        network: &dyn Labeller,
        task: Task,
        texts: &[(usize, Text)],
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> Result<()> {
        for pass in passes(texts, |(_, text)| text.tokens.len()) {
            let (started, own) =
                (Instant::now(), Vec::from_iter(pass.iter().map(|(_, text)| text)));
            let answers = match task == self.record.settings.task {
                true => {
                    let mut chances = rayon::scope(|_| network.chances(&own, cancel))?.into_iter();
                    let answer = |text: &&Text| {
                        self.answer(text, chances.by_ref().take(text.reads.len()).collect())
                    };
                    own.iter().map(answer).collect()
                }
                false if cancel.is_cancelled() => return Err(Error::Cancelled),
                false => own
                    .iter()
                    .map(|text| by_attention(network, text))
                    .collect::<Result<Vec<_>>>()?,
            };
            let seconds = Some(started.elapsed().as_secs_f64() / pass.len() as f64);
            for ((index, text), answer) in pass.iter().zip(answers) {
                sink(*index, reading(text, Answer { seconds, ..answer }, 0));
            }
        }
        Ok(())
    }

    fn answer(&self, text: &Text, chances: Vec<Vec<f64>>) -> Answer {
        let threshold = self.record.best().and_then(|epoch| epoch.threshold).unwrap_or(0.5);
        match self.record.settings.task {
            Task::Locate => {
                let flagged = chances.iter().filter(|line| line[1] >= threshold).count();
                ranked(text, chances.iter().map(|line| line[1]), flagged)
            }
            Task::Assess => {
                let best =
                    Severity::ALL.into_iter().zip(&chances[0]).max_by(|a, b| a.1.total_cmp(b.1));
                Answer { severity: best.map(|(rating, _)| rating), ..Answer::default() }
            }
            _ => Answer {
                label: Some(chances[0][1] >= threshold),
                score: Some(chances[0][1]),
                ..Answer::default()
            },
        }
    }
}

/// LineVul's ranking: a line scores the attention that its tokens receive in the first layer.
fn by_attention(network: &dyn Labeller, text: &Text) -> Result<Answer> {
    let received = network.attention_received(&text.tokens)?;
    let scores =
        text.lines.iter().map(|(_, tokens)| received[tokens.clone()].iter().sum::<f32>().into());
    Ok(ranked(text, scores, LINES_READ))
}

/// Takes a score for each of the text's lines, and flags the `flagged` best.
fn ranked(text: &Text, scores: impl Iterator<Item = f64>, flagged: usize) -> Answer {
    let mut scored: Vec<_> = text.lines.iter().map(|&(number, _)| number).zip(scores).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    let ranking: Vec<_> = scored.into_iter().map(|(number, _)| number).collect();
    let lines = ranking.iter().copied().take(flagged).collect();
    Answer { lines: Some(lines), ranking: Some(ranking), ..Answer::default() }
}

fn described(text: &Text, reply: Reply) -> Reading {
    let read = |ending| read::answer(Task::Describe, &reply.text, ending, "");
    let answer = match reply.stop {
        Stop::Finished => read(Ending::Finished),
        Stop::Length => read(Ending::CutOff),
        Stop::Refused(cause) | Stop::TooLong(cause) | Stop::Failed(cause) => {
            Answer::failed(Outcome::Error, cause)
        }
    };
    let answer = Answer { text: Some(reply.text), seconds: Some(reply.seconds), ..answer };
    reading(text, answer, reply.usage.map_or(0, |usage| usage.output_tokens))
}

fn reading(text: &Text, answer: Answer, output_tokens: u64) -> Reading {
    let usage = Some(Usage { input_tokens: text.length as u64, output_tokens });
    let answer = Answer { cut: text.cut.is_some(), seen: text.cut.clone(), usage, ..answer };
    Reading { answer, unknown_tokens: text.unknown as u32 }
}

impl Specialist for LocalSpecialist {
    fn identity(&self) -> BTreeMap<String, String> {
        self.identity.clone()
    }

    fn record(&self) -> &Record {
        &self.record
    }

    fn groups(&self) -> Option<&str> {
        self.groups.as_deref()
    }

    fn read(
        &self,
        codes: &[&str],
        question: Question,
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> Result<(), ModelError> {
        let settings = &self.record.settings;
        let max_input = question.max_input.unwrap_or(settings.max_input);
        let max_output = settings.max_output.map(|own| question.max_output.unwrap_or(own));
        let mut language = self.language.lock().unwrap_or_else(PoisonError::into_inner);
        let reader = Reader::new(
            &language.chat.vocabulary,
            &self.opened.config,
            settings,
            max_input,
            max_output,
        )?;
        let texts =
            codes.par_iter().enumerate().map(|(index, code)| Ok((index, reader.read(code)?)));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        if settings.task != Task::Describe {
            let work = |network: &mut Box<dyn Labeller>| {
                self.label(&**network, question.task, &texts, cancel, sink)
            };
            return Ok(self.labeller.run(cancel, || self.load_labeller(cancel), work)?);
        }
        language.chat.frame = Some(reader.frame);
        let request = |&code: &&str| Request {
            messages: vec![Message::new(Role::User, code)],
            max_output: max_output.unwrap_or(0),
            beams: question.beams,
            ..Request::default()
        };
        let requests: Vec<_> = codes.iter().map(request).collect();
        requests.iter().try_for_each(|request| language.check(request))?;
        let describe = |index: usize, reply| sink(index, described(&texts[index].1, reply));
        let work = |engine: &mut Box<dyn Run>| engine.run(&language, &requests, cancel, &describe);
        Ok(self.writer.run(cancel, || self.opened.engine(cancel), work)?)
    }
}
