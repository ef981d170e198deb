//! A probe that `flawlab probe` saved, as a model for `eval`.

use std::collections::BTreeMap;

use flawlab_core::embedder::{Activations, EmbedRequest, Embedder};
use flawlab_core::fine_tuned::Prediction;
use flawlab_core::generator::Observed;
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, Usage, seed};
use flawlab_eval::{
    Model, ModelOption, PredictorContext, Templates, TrainedOn, UnknownTokens, batches,
};
use flawlab_lang::{Normalize, Source};
use flawlab_run::probe::SavedProbe;
use flawlab_run::{Cache, RunSettings};
use rayon::prelude::*;

use crate::input::InputWriter;

/// Why a saved probe cannot read the model that it names.
#[derive(Debug, thiserror::Error)]
enum Mismatch {
    #[error(
        "the weights of {model} are not those that it was fitted on: set `model` in probe.json to the \
         old ones"
    )]
    Weights { model: String },
    #[error("its probe.json does not fit its model")]
    Shape,
}

/// A saved probe on the model that it was fitted to.
pub struct ProbeModel {
    saved: SavedProbe,
    embedder: Box<dyn Embedder>,
    trained_on: TrainedOn,
    /// The steps that it was fitted with, unless the user said otherwise.
    normalize: Normalize,
}

pub(crate) fn weights_hash(embedder: &dyn Embedder) -> String {
    embedder.identity().remove("weights").unwrap_or_default()
}

impl ProbeModel {
    pub fn new(
        saved: SavedProbe,
        embedder: Box<dyn Embedder>,
        normalize: Option<Normalize>,
    ) -> Result<Self, ModelError> {
        let (shape, probe) = (embedder.shape(), &saved.probe);
        if weights_hash(&*embedder) != saved.weights_hash {
            return Err(ModelError::invalid(Mismatch::Weights { model: saved.model }));
        }
        if probe.site.layer >= shape.layers
            || probe.weights.len() != shape.width
            || !saved.template.contains("{code}")
        {
            return Err(ModelError::invalid(Mismatch::Shape));
        }
        let trained_on = TrainedOn::new(saved.groups.iter().map(String::as_str), saved.normalize);
        Ok(Self { normalize: normalize.unwrap_or(saved.normalize), saved, embedder, trained_on })
    }

    fn prediction(&self, activations: &Activations) -> Prediction {
        let probe = &self.saved.probe;
        let score = probe.score(&activations.pooled[self.embedder.shape().place(probe.site)]);
        let usage = Some(Usage { input_tokens: activations.tokens.into(), output_tokens: 0 });
        Prediction {
            answer: Answer { usage, ..Answer::scored(score) },
            unknown_tokens: activations.unknown_tokens,
        }
    }
}

impl Model for ProbeModel {
    fn identity(&self) -> BTreeMap<String, String> {
        let SavedProbe { probe, system, template, max_input, .. } = &self.saved;
        let probe = serde_json::json!([probe, system, template, max_input]).to_string();
        let mut identity = self.embedder.identity();
        identity.insert("probe".into(), seed::hash([&*probe]));
        identity.insert("normalize".into(), self.normalize.to_string());
        identity
    }

    fn answers(&self, task: Task) -> bool {
        task == Task::Detect
    }

    fn method(&self, _context: &PredictorContext<'_>) -> String {
        let site = self.saved.probe.site;
        format!("a linear probe on layer {} ({}) of {}", site.layer, site.pooling, self.saved.model)
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        let max_input = context.settings.max_input.or(self.saved.max_input);
        Ok(Box::new(ProbePredictor {
            model: self,
            limits: InputWriter::limits(max_input, context.settings.skip_long),
            cache: context.cache.files(),
            unknown: UnknownTokens::default(),
        }))
    }

    fn honours(&self, option: ModelOption) -> bool {
        option == ModelOption::InputLength
    }

    fn normalize(&self) -> Option<Normalize> {
        Some(self.normalize)
    }

    fn trained_on(&self) -> Option<&TrainedOn> {
        Some(&self.trained_on)
    }
}

struct ProbePredictor<'a> {
    model: &'a ProbeModel,
    limits: RunSettings,
    cache: &'a Cache,
    unknown: UnknownTokens,
}

impl Predictor for ProbePredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let ProbeModel { saved, embedder, normalize, .. } = self.model;
        let prompt = Templates::for_detection(&saved.system, &saved.template);
        let writer = InputWriter::new(&**embedder, &prompt, &self.limits)?;
        let write = |input: &Input<'_>| {
            writer.write(Source::new(&input.normalized(*normalize).text, input.language))
        };
        for (start, batch) in batches(inputs, cancel) {
            let written: Vec<_> = batch.par_iter().map(write).collect::<Result<_, _>>()?;
            let (mut requests, mut sent) = (Vec::new(), Vec::new());
            for (position, input) in (start..).zip(written) {
                let Some(input) = input else {
                    let reason = "the function does not fit the model's input";
                    sink(position, Answer::failed(Outcome::TooLong, reason), None);
                    continue;
                };
                let request = EmbedRequest { choices: Vec::new(), ..input.request.clone() };
                requests.push((request, inputs[position].repeat));
                sent.push((position, input));
            }
            self.cache.get_or_send(
                &self.model.identity(),
                requests,
                |misses, keep| {
                    embedder.embed(misses, cancel, &|index, activations| {
                        keep(index, self.model.prediction(&activations));
                    })
                },
                &|index, Prediction { answer, unknown_tokens }, cached| {
                    self.unknown.note(unknown_tokens.into(), answer.usage.map_or(0, Usage::total));
                    let (position, input) = &sent[index];
                    sink(*position, input.noting_cut(Answer { cached, ..answer }), None);
                },
            )?;
        }
        Ok(())
    }

    fn observed(&self) -> Option<Observed> {
        self.unknown.observed()
    }
}
