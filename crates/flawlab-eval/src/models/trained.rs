//! A model that `flawlab train` made.

use std::collections::BTreeMap;

use flawlab_code::{Normalize, normalize};
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::run::{Settings, Warning};
use flawlab_core::trained::{GROUPS, Question, Reading, Specialist};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task};

use super::learnt::Learnt;
use super::{Answerer, ModelOption, Readiness, UnknownTokens};
use crate::Selection;
use crate::cache::{BATCH, Cache, Cacheable};

pub struct Trained {
    specialist: Box<dyn Specialist>,
    /// What it was trained with, unless the user said otherwise.
    normalize: Normalize,
}

impl Trained {
    pub fn new(
        specialist: Box<dyn Specialist>,
        normalize: Option<Normalize>,
    ) -> Result<Self, ModelError> {
        let own = || specialist.record().settings.normalize.parse::<Normalize>();
        let normalize = normalize
            .map_or_else(own, Ok)
            .map_err(|cause| ModelError::Invalid(format!("its record: {cause}")))?;
        Ok(Self { specialist, normalize })
    }
}

impl Answerer for Trained {
    fn ready<'a>(&'a self, readiness: &Readiness<'a>) -> Box<dyn Predictor + 'a> {
        let &Readiness { key, selection, settings, cache, unknown } = readiness;
        Box::new(TrainedPredictor {
            model: self,
            task: key.task,
            selection,
            settings,
            cache,
            unknown,
        })
    }

    fn normalize(&self) -> Option<Normalize> {
        Some(self.normalize)
    }

    fn honours(&self, option: ModelOption) -> bool {
        let record = self.specialist.record();
        match option {
            ModelOption::InputLength => true,
            ModelOption::Writing => record.answers(Task::Describe),
            ModelOption::Explainer => record.settings.method.reads_graphs(),
            ModelOption::Context => false,
        }
    }

    fn answers(&self, task: Task) -> bool {
        self.specialist.record().answers(task)
    }

    fn identity(&self) -> BTreeMap<String, String> {
        let mut identity = self.specialist.identity();
        identity.insert("normalize".into(), self.normalize.to_string());
        identity
    }

    fn method(&self, task: Task) -> String {
        let record = self.specialist.record();
        let method = record.settings.method;
        let verdict = match record.best().and_then(|epoch| epoch.threshold) {
            _ if task != record.settings.task && method.reads_graphs() => {
                ", which flags the ten lines that GNNExplainer ranks first".to_owned()
            }
            _ if task != record.settings.task => {
                ", which flags the ten lines that get most attention".to_owned()
            }
            Some(threshold) => {
                format!(", which flags from {threshold:.3}, as chosen on validation data")
            }
            None => String::new(),
        };
        match method.reads_graphs() {
            true => format!("the graph network {}{verdict}", method.name()),
            false => format!("{} fine-tuned by the method {}{verdict}", record.base, method.name()),
        }
    }

    fn warnings(&self, name: &str, selection: &Selection, _: &Settings) -> Vec<Warning> {
        let (record, mut texts) = (self.specialist.record(), Vec::new());
        if !record.finished {
            texts.push("its training has not finished".to_owned());
        }
        let hashes = self.specialist.groups().unwrap_or_default().split_whitespace();
        let learnt = Learnt::new(hashes, &record.settings.normalize);
        if learnt.links.is_empty() {
            texts.push(format!(
                "its {GROUPS} is missing or empty, so nothing shows whether it was trained on these samples"
            ));
        }
        let mut warnings: Vec<_> =
            texts.iter().map(|text| Warning::general(format!("{name}: {text}."))).collect();
        warnings
            .extend(learnt.warnings(name, self.normalize, selection, |task| self.answers(task)));
        warnings
    }
}

impl Cacheable for Reading {
    fn is_lasting(&self) -> bool {
        self.answer.outcome != Outcome::Error
    }
}

struct TrainedPredictor<'a> {
    model: &'a Trained,
    task: Task,
    selection: &'a Selection,
    settings: &'a Settings,
    cache: &'a Cache,
    unknown: &'a UnknownTokens,
}

impl Predictor for TrainedPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let &Settings { max_input, max_output, beams, explainer, skip_long, .. } = self.settings;
        let (specialist, question) = (
            &self.model.specialist,
            Question { task: self.task, max_input, max_output, beams, explainer },
        );
        for (batch, start) in
            inputs.chunks(BATCH).zip((0..).step_by(BATCH)).take_while(|_| !cancel.is_cancelled())
        {
            // Other models of the run may want other normalising.
            let codes: Vec<_> = batch
                .iter()
                .map(|input| normalize(self.selection.original_of(input.id), self.model.normalize))
                .collect();
            let requests = codes
                .iter()
                .zip(batch)
                .map(|(code, input)| ((&*code.text, question), input.repeat));
            self.cache.ask(
                &specialist.identity(),
                requests.collect(),
                |open, keep| {
                    specialist.read(
                        &Vec::from_iter(open.iter().map(|(code, _)| *code)),
                        question,
                        cancel,
                        keep,
                    )
                },
                &|index, Reading { answer, unknown_tokens }, cached| {
                    self.unknown.note(
                        unknown_tokens.into(),
                        answer.usage.map_or(0, |usage| usage.input_tokens),
                    );
                    let input = Input { line_map: &codes[index].line_map, ..batch[index].clone() };
                    let answer = match answer.cut && skip_long {
                        true => Answer::failed(
                            Outcome::TooLong,
                            "the function does not fit the model's input",
                        ),
                        false => input.in_original_lines(Answer { cached, ..answer }),
                    };
                    sink(start + index, answer, None);
                },
            )?;
        }
        Ok(())
    }
}
