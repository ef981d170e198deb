//! A probe that `flawlab probe` saved.

use std::collections::BTreeMap;

use flawlab_code::{Normalize, normalize};
use flawlab_core::embedder::{Activations, Embedder, Stimulus};
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::probe::SavedProbe;
use flawlab_core::run::{Settings, Warning};
use flawlab_core::trained::Reading;
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, Usage, seed};
use rayon::prelude::*;

use super::learnt::Learnt;
use super::{Answerer, ModelOption, Readiness, UnknownTokens};
use crate::cache::BATCH;
use crate::prompt::Presenter;
use crate::{Cache, Selection, Templates};

pub struct Probed {
    saved: SavedProbe,
    embedder: Box<dyn Embedder>,
    /// What it was fitted with, unless the user said otherwise.
    normalize: Normalize,
}

/// The answer of anything that only gives a score from 0 to 1.
pub fn scored(score: f64) -> Answer {
    Answer { label: Some(score > 0.5), score: Some(score), ..Answer::default() }
}

pub fn weights_hash(embedder: &dyn Embedder) -> String {
    embedder.identity().remove("weights").unwrap_or_default()
}

impl Probed {
    pub fn new(
        saved: SavedProbe,
        embedder: Box<dyn Embedder>,
        normalize: Option<Normalize>,
    ) -> Result<Self, ModelError> {
        let (shape, probe) = (embedder.shape(), &saved.probe);
        if weights_hash(&*embedder) != saved.weights_hash {
            return Err(ModelError::Invalid(format!(
                "the weights of {} are not those that it was fitted on: set `model` in probe.json to the old ones",
                saved.model
            )));
        }
        if probe.site.layer >= shape.layers
            || probe.weights.len() != shape.width
            || !saved.template.contains("{code}")
        {
            return Err(ModelError::Invalid("its probe.json does not fit its model".into()));
        }
        let normalize = normalize
            .map_or_else(|| saved.normalize.parse::<Normalize>(), Ok)
            .map_err(|cause| ModelError::Invalid(format!("its probe.json: {cause}")))?;
        Ok(Self { saved, embedder, normalize })
    }

    fn reading(&self, activations: &Activations) -> Reading {
        let probe = &self.saved.probe;
        let score = probe.score(&activations.pooled[self.embedder.shape().place(probe.site)]);
        let usage = Some(Usage { input_tokens: activations.tokens.into(), output_tokens: 0 });
        Reading {
            answer: Answer { usage, ..scored(score) },
            unknown_tokens: activations.unknown_tokens,
        }
    }
}

impl Answerer for Probed {
    fn ready<'a>(&'a self, readiness: &Readiness<'a>) -> Box<dyn Predictor + 'a> {
        let &Readiness { selection, settings, cache, unknown, .. } = readiness;
        Box::new(ProbePredictor { model: self, selection, settings, cache, unknown })
    }

    fn normalize(&self) -> Option<Normalize> {
        Some(self.normalize)
    }

    fn honours(&self, option: ModelOption) -> bool {
        option == ModelOption::InputLength
    }

    fn answers(&self, task: Task) -> bool {
        task == Task::Detect
    }

    fn identity(&self) -> BTreeMap<String, String> {
        let SavedProbe { probe, system, template, max_input, .. } = &self.saved;
        let own = serde_json::json!([probe, system, template, max_input]).to_string();
        let mut identity = self.embedder.identity();
        identity.insert("probe".into(), seed::hash([&*own]));
        identity.insert("normalize".into(), self.normalize.to_string());
        identity
    }

    fn method(&self, _: Task) -> String {
        let site = self.saved.probe.site;
        format!(
            "a linear probe on layer {} ({}) of {}",
            site.layer,
            site.pooling.name(),
            self.saved.model
        )
    }

    fn warnings(&self, name: &str, selection: &Selection, _: &Settings) -> Vec<Warning> {
        let learnt =
            Learnt::new(self.saved.groups.iter().map(String::as_str), &self.saved.normalize);
        learnt.warnings(name, self.normalize, selection, |task| task == Task::Detect)
    }
}

struct ProbePredictor<'a> {
    model: &'a Probed,
    selection: &'a Selection,
    settings: &'a Settings,
    cache: &'a Cache,
    unknown: &'a UnknownTokens,
}

impl Predictor for ProbePredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let Probed { saved, embedder, normalize: steps } = self.model;
        let templates = Templates::for_detection(&saved.system, &saved.template);
        let settings = Presenter::settings(
            self.settings.max_input.or(saved.max_input),
            self.settings.skip_long,
        );
        let presenter = Presenter::new(&**embedder, self.selection, &templates, &settings)?;
        let present = |input: &Input<'_>| {
            presenter.present(&normalize(self.selection.original_of(input.id), *steps).text)
        };
        for (batch, start) in
            inputs.chunks(BATCH).zip((0..).step_by(BATCH)).take_while(|_| !cancel.is_cancelled())
        {
            let (mut requests, mut asked) = (Vec::new(), Vec::new());
            let all: Vec<_> = batch.par_iter().map(present).collect::<Result<_, _>>()?;
            for (position, presented) in (start..).zip(all) {
                let Some(presented) = presented else {
                    let cause = "the function does not fit the model's input";
                    sink(position, Answer::failed(Outcome::TooLong, cause), None);
                    continue;
                };
                let stimulus = Stimulus { choices: Vec::new(), ..presented.stimulus.clone() };
                requests.push((stimulus, inputs[position].repeat));
                asked.push((position, presented));
            }
            self.cache.ask(
                &self.model.identity(),
                requests,
                |open, keep| {
                    embedder.embed(open, cancel, &|at, own| keep(at, self.model.reading(&own)))
                },
                &|index, Reading { answer, unknown_tokens }, cached| {
                    self.unknown.note(unknown_tokens.into(), answer.usage.map_or(0, Usage::total));
                    let (position, presented) = &asked[index];
                    sink(*position, presented.noting_cut(Answer { cached, ..answer }), None);
                },
            )?;
        }
        Ok(())
    }
}
