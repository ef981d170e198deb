//! A graph network that `flawlab train` made, as a [`FineTunedModel`].

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use flawlab_core::fine_tuned::{FineTunedModel, Prediction, Query};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, seed};
use flawlab_run::trained::{GROUPS, GraphBuilder, LINES_READ, TrainingRecord};
use flawlab_store::text::read_text;
use flawlab_store::{SizeLimit, sha256_of_file};
use rayon::prelude::*;

use crate::error::{GnnError, Result};
use crate::explain::Explanation;
use crate::input_graph::InputGraph;
use crate::model::{LEXICON, Model, WEIGHTS};
use crate::networks::{Network, NetworkConfig};

/// Raise this when the same files come to give another answer, so that cached ones are not reused.
const BEHAVIOUR: &str = "1";
/// Predictions are passed on after this many, which is all that a kill can lose.
const PREDICTIONS_AT_ONCE: usize = 64;

/// The graph builder of this version of flawlab.
pub fn builder() -> GraphBuilder {
    GraphBuilder { name: "flawlab".to_owned(), version: flawlab_graph::BUILDER }
}

/// A graph network that `flawlab train` made.
pub struct GraphModel {
    model: Model,
    record: TrainingRecord,
    groups: Option<String>,
    identity: BTreeMap<String, String>,
}

type Sink<'a> = dyn Fn(usize, Prediction) + Sync + 'a;

impl GraphModel {
    /// Reads the model in `folder`, whose record the caller has read already.
    pub fn open(folder: &Path, record: TrainingRecord) -> std::result::Result<Self, GnnError> {
        // A later builder has to keep making this one's graphs for the models that name it.
        let known = builder();
        if record.graph_builder.as_ref() != Some(&known) {
            return Err(GnnError::OtherGraphBuilder { found: record.graph_builder, known });
        }
        if record.best().is_none() {
            return Err(GnnError::NoEpochYet);
        }
        tracing::info!(folder = %folder.display(), "loading a graph network");
        let mut model = Model::read(folder, NetworkConfig::of(&record.settings)?)?;
        if let Network::Reveal(network) = &mut model.network {
            network.has_second_stage = record.second_stage.is_some();
        }
        let learnt = serde_json::json!([record.settings, record.best(), record.graph_builder]);
        let identity = [
            ("weights", sha256_of_file(&folder.join(WEIGHTS))?),
            ("lexicon", sha256_of_file(&folder.join(LEXICON))?),
            ("training", seed::hash([&*learnt.to_string()])),
            ("runtime", BEHAVIOUR.to_owned()),
        ];
        let identity = identity.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        let groups = read_text(&folder.join(GROUPS), SizeLimit::TABLE).ok();
        Ok(Self { model, record, groups, identity })
    }

    fn detect(
        &self,
        input_graphs: &[(usize, InputGraph)],
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> Result<()> {
        let threshold = self.record.best().and_then(|epoch| epoch.threshold).unwrap_or(0.5);
        for part in input_graphs.chunks(PREDICTIONS_AT_ONCE) {
            let started = Instant::now();
            let predictions = self.model.predictions(
                &Vec::from_iter(part.iter().map(|(_, input_graph)| input_graph)),
                cancel,
            )?;
            let seconds = Some(started.elapsed().as_secs_f64() / part.len() as f64);
            for ((index, input_graph), prediction) in part.iter().zip(predictions) {
                let probability = prediction.probability();
                if probability.is_nan() {
                    return Err(GnnError::NanScore);
                }
                let label = Some(probability >= threshold);
                let score = Some(probability);
                sink(
                    *index,
                    to_prediction(
                        input_graph,
                        Answer { label, score, seconds, ..Answer::default() },
                    ),
                );
            }
        }
        Ok(())
    }

    fn locate(
        &self,
        input_graphs: &[(usize, InputGraph)],
        query: Query,
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> Result<()> {
        let model = &self.model;
        let explainer = query.explainer.unwrap_or_default();
        let prepared = &model.prepared();
        input_graphs.par_iter().with_max_len(1).try_for_each(|(index, input_graph)| {
            let started = Instant::now();
            let seed = seed::number(self.record.settings.seed, &[&input_graph.hash()]);
            let ranking =
                Explanation { model, prepared, input_graph, explainer }.ranking(seed, cancel)?;
            let answer = Answer {
                lines: Some(ranking.iter().copied().take(LINES_READ).collect()),
                ranking: Some(ranking),
                seconds: Some(started.elapsed().as_secs_f64()),
                ..Answer::default()
            };
            sink(*index, to_prediction(input_graph, answer));
            Ok(())
        })
    }
}

fn to_prediction(input_graph: &InputGraph, answer: Answer) -> Prediction {
    let seen = input_graph.is_cut.then(|| input_graph.hash());
    Prediction { answer: Answer { cut: input_graph.is_cut, seen, ..answer }, unknown_tokens: 0 }
}

impl GraphModel {
    /// How the model was trained.
    pub fn record(&self) -> &TrainingRecord {
        &self.record
    }

    /// The content of the file that lists the groups it was trained on, if it has one.
    pub fn groups(&self) -> Option<&str> {
        self.groups.as_deref()
    }
}

impl FineTunedModel for GraphModel {
    fn identity(&self) -> BTreeMap<String, String> {
        self.identity.clone()
    }

    fn predict(
        &self,
        codes: &[&str],
        query: Query,
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> std::result::Result<(), ModelError> {
        let model = &self.model;
        let most = query.max_input.unwrap_or(self.record.settings.max_input);
        let input_graph = |(index, code): (usize, &&str)| match InputGraph::of(
            code,
            model.config.architecture,
            most,
            &mut &model.lexicon,
        ) {
            Ok(input_graph) => Some((index, input_graph)),
            Err(cause) => {
                let answer = Answer::failed(Outcome::NotAnalysed, format!("no graph: {cause}"));
                sink(index, Prediction { answer, unknown_tokens: 0 });
                None
            }
        };
        let input_graphs: Vec<_> = codes.par_iter().enumerate().filter_map(input_graph).collect();
        let done = if query.task == Task::Locate {
            self.locate(&input_graphs, query, cancel, sink)
        } else {
            self.detect(&input_graphs, cancel, sink)
        };
        match done {
            Err(GnnError::Cancelled) => Ok(()),
            done => Ok(done?),
        }
    }
}
