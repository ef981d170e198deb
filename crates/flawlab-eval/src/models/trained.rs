//! A model that `flawlab train` made.

use std::collections::{BTreeMap, HashSet};

use flawlab_code::{Normalize, normalize};
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::run::{Case, Settings, Warning};
use flawlab_core::trained::{GROUPS, Question, Reading, Specialist};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task};

use super::classifier::UnknownTokens;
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

    pub fn normalize(&self) -> Normalize {
        self.normalize
    }

    pub(crate) fn answers(&self, task: Task) -> bool {
        self.specialist.record().answers(task)
    }

    pub(crate) fn identity(&self) -> BTreeMap<String, String> {
        let mut identity = self.specialist.identity();
        identity.insert("normalize".into(), self.normalize.to_string());
        identity
    }

    pub(crate) fn method(&self, task: Task) -> String {
        let record = self.specialist.record();
        let verdict = match record.best().and_then(|epoch| epoch.threshold) {
            _ if task != record.settings.task => {
                ", which flags the ten lines that get most attention".to_owned()
            }
            Some(threshold) => {
                format!(", which flags from {threshold:.3}, as chosen on validation data")
            }
            None => String::new(),
        };
        format!(
            "{} fine-tuned by the method {}{verdict}",
            record.base,
            record.settings.method.name()
        )
    }

    /// What a reader of its scores on `selection` should know.
    pub(crate) fn warnings(&self, name: &str, selection: &Selection) -> Vec<Warning> {
        let (record, mut texts) = (self.specialist.record(), Vec::new());
        if !record.finished {
            texts.push("its training has not finished".to_owned());
        }
        if record.settings.normalize != self.normalize.to_string() {
            texts.push(format!(
                "it was trained with --normalize {}, and is tested with {}",
                record.settings.normalize, self.normalize
            ));
        }
        let hashes = self.specialist.groups().unwrap_or_default().split_whitespace();
        let learnt: HashSet<_> =
            hashes.filter_map(|hash| u64::from_str_radix(hash, 16).ok()).collect();
        if learnt.is_empty() {
            texts.push(format!(
                "its {GROUPS} is missing or empty, so nothing shows whether it was trained on these samples"
            ));
        }
        let mut warnings: Vec<_> =
            texts.iter().map(|text| Warning::general(format!("{name}: {text}."))).collect();

        let is_linked = |case: &&Case| {
            flawlab_leaks::links(&case.sample).iter().any(|link| learnt.contains(link))
        };
        let groups: HashSet<_> =
            selection.cases.iter().filter(is_linked).map(|case| case.group).collect();
        for &task in selection.tasks.iter().filter(|&&task| self.answers(task)) {
            let asked = || selection.cases.iter().filter(|case| case.tasks.contains(&task));
            let seen = asked().filter(|case| groups.contains(&case.group)).count();
            if seen > 0 {
                let text = format!(
                    "{name}: {seen} of {} test samples are in groups that it was trained or validated on, so its score may come from memory.",
                    asked().count()
                );
                warnings.push(Warning::on(task, text));
            }
        }
        warnings
    }
}

impl Cacheable for Reading {
    fn is_lasting(&self) -> bool {
        self.answer.outcome != Outcome::Error
    }
}

pub struct TrainedPredictor<'a> {
    pub model: &'a Trained,
    pub task: Task,
    pub selection: &'a Selection,
    pub settings: &'a Settings,
    pub cache: &'a Cache,
    pub unknown: &'a UnknownTokens,
}

impl Predictor for TrainedPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let &Settings { max_input, max_output, beams, skip_long, .. } = self.settings;
        let (specialist, question) =
            (&self.model.specialist, Question { task: self.task, max_input, max_output, beams });
        for (batch, start) in
            inputs.chunks(BATCH).zip((0..).step_by(BATCH)).take_while(|_| !cancel.is_cancelled())
        {
            // Other models of the run may want other normalising.
            let original = |input: &Input<'_>| {
                self.selection.case_of(input.id).map_or("", |case| &case.sample.code)
            };
            let codes: Vec<_> = batch
                .iter()
                .map(|input| normalize(original(input), self.model.normalize))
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
