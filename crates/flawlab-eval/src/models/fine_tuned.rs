//! A model that `flawlab train` made.

use std::collections::BTreeMap;

use flawlab_core::fine_tuned::{FineTunedModel, Prediction, Query};
use flawlab_core::generator::Observed;
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task};
use flawlab_lang::c::Dialect;
use flawlab_lang::{Language, Normalize};
use flawlab_run::trained::{GROUPS, TrainingRecord};
use flawlab_run::{Cache, RunSettings, Warning};

use crate::model::{Model, ModelOption, PredictorContext, batches};
use crate::overlap::TrainedOn;
use crate::unknown_tokens::UnknownTokens;

/// A fine-tuned model, with the record of its training.
pub struct FineTuned {
    model: Box<dyn FineTunedModel>,
    record: TrainingRecord,
    trained_on: TrainedOn,
    /// The steps that it was trained with, unless the user said otherwise.
    normalize: Normalize,
}

impl FineTuned {
    /// `groups` is the text of its [`GROUPS`] file, if it still has one.
    pub fn new(
        model: Box<dyn FineTunedModel>,
        record: TrainingRecord,
        groups: Option<&str>,
        normalize: Option<Normalize>,
    ) -> Self {
        let trained_with = record.settings.normalize;
        let trained_on =
            TrainedOn::new(groups.unwrap_or_default().split_whitespace(), trained_with);
        Self { model, record, trained_on, normalize: normalize.unwrap_or(trained_with) }
    }
}

impl Model for FineTuned {
    fn identity(&self) -> BTreeMap<String, String> {
        let mut identity = self.model.identity();
        identity.insert("normalize".into(), self.normalize.to_string());
        identity
    }

    fn answers(&self, task: Task) -> bool {
        self.record.answers(task)
    }

    fn method(&self, context: &PredictorContext<'_>) -> String {
        let method = self.record.settings.method;
        let (model, line_ranking) = if method.reads_graphs() {
            (format!("the graph network {method}"), "GNNExplainer ranks first")
        } else {
            (
                format!("{} fine-tuned by the method {method}", self.record.base),
                "get most attention",
            )
        };
        if context.key.task != self.record.settings.task.into() {
            return format!("{model}, which flags the ten lines that {line_ranking}");
        }
        match self.record.best().and_then(|epoch| epoch.threshold) {
            Some(threshold) => {
                format!("{model}, which flags from {threshold:.3}, as chosen on validation data")
            }
            None => model,
        }
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        let &RunSettings { max_input, max_output, beams, explainer, skip_long, .. } =
            context.settings;
        Ok(Box::new(FineTunedPredictor {
            model: &*self.model,
            normalize: self.normalize,
            query: Query { task: context.key.task, max_input, max_output, beams, explainer },
            skip_long,
            cache: context.cache.files(),
            unknown: UnknownTokens::default(),
        }))
    }

    /// Graphs are built only of C and C++.
    fn reads(&self, language: Language) -> bool {
        !self.record.settings.method.reads_graphs() || Dialect::of(language).is_some()
    }

    fn honours(&self, option: ModelOption) -> bool {
        match option {
            ModelOption::InputLength => true,
            ModelOption::Generation => self.record.answers(Task::Describe),
            ModelOption::Explainer => self.record.settings.method.reads_graphs(),
            ModelOption::Context | ModelOption::Related => false,
        }
    }

    fn normalize(&self) -> Option<Normalize> {
        Some(self.normalize)
    }

    fn trained_on(&self) -> Option<&TrainedOn> {
        Some(&self.trained_on)
    }

    fn training(&self) -> Option<&TrainingRecord> {
        Some(&self.record)
    }

    fn warnings(&self, name: &str) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if !self.record.finished {
            warnings.push(Warning::general(format!("{name}: its training has not finished.")));
        }
        if self.trained_on.is_empty() {
            warnings.push(Warning::general(format!(
                "{name}: its {GROUPS} is missing or empty, so nothing shows whether it was trained \
                 on these samples."
            )));
        }
        warnings
    }
}

struct FineTunedPredictor<'a> {
    model: &'a dyn FineTunedModel,
    normalize: Normalize,
    query: Query,
    skip_long: bool,
    cache: &'a Cache,
    unknown: UnknownTokens,
}

impl Predictor for FineTunedPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        for (start, batch) in batches(inputs, cancel) {
            // Other models of the run may want other normalising.
            let codes: Vec<_> =
                batch.iter().map(|input| input.normalized(self.normalize)).collect();
            let requests = codes
                .iter()
                .zip(batch)
                .map(|(code, input)| ((&*code.text, self.query), input.repeat));
            self.cache.get_or_send(
                &self.model.identity(),
                requests.collect(),
                |misses, keep| {
                    let codes: Vec<_> = misses.iter().map(|&(code, _)| code).collect();
                    self.model.predict(&codes, self.query, cancel, keep)
                },
                &|index, Prediction { answer, unknown_tokens }, cached| {
                    let tokens = answer.usage.map_or(0, |usage| usage.input_tokens);
                    self.unknown.note(unknown_tokens.into(), tokens);
                    let answer = if answer.cut && self.skip_long {
                        Answer::failed(
                            Outcome::TooLong,
                            "the function does not fit the model's input",
                        )
                    } else {
                        let input =
                            Input { line_map: &codes[index].line_map, ..batch[index].clone() };
                        input.in_original_lines(Answer { cached, ..answer })
                    };
                    sink(start + index, answer, None);
                },
            )?;
        }
        Ok(())
    }

    fn observed(&self) -> Option<Observed> {
        self.unknown.observed()
    }
}
