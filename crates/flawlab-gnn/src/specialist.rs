//! A graph network that `flawlab train` made, as a [`Specialist`].

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use flawlab_core::trained::{
    GROUPS, GraphBuilder, LINES_READ, Question, Reading, Record, Specialist,
};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, seed};
use flawlab_store::{SizeLimit, read_bounded, sha256_of_file};
use rayon::prelude::*;

use crate::error::{GnnError, Result};
use crate::explain::Explanation;
use crate::model::{LEXICON, Model, WEIGHTS};
use crate::networks::{Design, Network};
use crate::outline::Outline;

/// Raise this when the same files come to give another answer, so that cached ones are not reused.
const BEHAVIOUR: &str = "1";
/// Verdicts are passed on after this many, which is all that a kill can lose.
const VERDICTS_AT_ONCE: usize = 64;

/// What makes the graphs that are learnt from today.
pub fn builder() -> GraphBuilder {
    GraphBuilder { name: "flawlab".to_owned(), version: flawlab_graph::BUILDER }
}

pub struct GraphSpecialist {
    model: Model,
    record: Record,
    groups: Option<String>,
    identity: BTreeMap<String, String>,
}

type Sink<'a> = dyn Fn(usize, Reading) + Sync + 'a;

impl GraphSpecialist {
    pub fn open(folder: &Path, record: Record) -> std::result::Result<Self, GnnError> {
        // A later builder has to keep making this one's graphs for the models that name it.
        let known = builder();
        if record.graph_builder.as_ref() != Some(&known) {
            let named = record.graph_builder.map_or("no builder".into(), |own| own.to_string());
            return Err(GnnError::Invalid(format!(
                "its graphs were made by {named}, and this flawlab has only {known}. Other graphs \
                 would change its answers: use the flawlab that trained it, or train it again"
            )));
        }
        if record.best().is_none() {
            return Err(GnnError::Invalid("no epoch of its training has ended yet".into()));
        }
        let mut model = Model::read(folder, Design::of(&record.settings)?)?;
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
        let groups = read_bounded(&folder.join(GROUPS), SizeLimit::TABLE).ok();
        let groups = groups.and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(Self { model, record, groups, identity })
    }

    fn detect(
        &self,
        outlines: &[(usize, Outline)],
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> Result<()> {
        let threshold = self.record.best().and_then(|epoch| epoch.threshold).unwrap_or(0.5);
        for part in outlines.chunks(VERDICTS_AT_ONCE) {
            let started = Instant::now();
            let verdicts =
                self.model.verdicts(&Vec::from_iter(part.iter().map(|own| &own.1)), cancel)?;
            let seconds = Some(started.elapsed().as_secs_f64() / part.len() as f64);
            for ((index, outline), verdict) in part.iter().zip(verdicts) {
                let chance = verdict.chance();
                if chance.is_nan() {
                    return Err(GnnError::Invalid(
                        "its weights give a score that is no number".into(),
                    ));
                }
                let (label, score) = (Some(chance >= threshold), Some(chance));
                sink(
                    *index,
                    reading(outline, Answer { label, score, seconds, ..Answer::default() }),
                );
            }
        }
        Ok(())
    }

    fn locate(
        &self,
        outlines: &[(usize, Outline)],
        question: Question,
        cancel: &Cancel,
        sink: &Sink<'_>,
    ) -> Result<()> {
        let (model, explainer) = (&self.model, question.explainer.unwrap_or_default());
        let ready = &model.ready();
        outlines.par_iter().with_max_len(1).try_for_each(|(index, outline)| {
            let started = Instant::now();
            let seed = seed::number(self.record.settings.seed, &[&outline.hash()]);
            let ranking = Explanation { model, ready, outline, explainer }.ranking(seed, cancel)?;
            let answer = Answer {
                lines: Some(ranking.iter().copied().take(LINES_READ).collect()),
                ranking: Some(ranking),
                seconds: Some(started.elapsed().as_secs_f64()),
                ..Answer::default()
            };
            sink(*index, reading(outline, answer));
            Ok(())
        })
    }
}

fn reading(outline: &Outline, answer: Answer) -> Reading {
    let seen = outline.is_cut.then(|| outline.hash());
    Reading { answer: Answer { cut: outline.is_cut, seen, ..answer }, unknown_tokens: 0 }
}

impl Specialist for GraphSpecialist {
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
    ) -> std::result::Result<(), ModelError> {
        let (model, most) =
            (&self.model, question.max_input.unwrap_or(self.record.settings.max_input));
        let outline = |(index, code): (usize, &&str)| {
            let made = Outline::of(code, model.design.architecture, most, &mut &model.lexicon);
            let outline = made.inspect_err(|cause| {
                let answer = Answer::failed(Outcome::NotAnalysed, format!("no graph: {cause}"));
                sink(index, Reading { answer, unknown_tokens: 0 });
            });
            Some((index, outline.ok()?))
        };
        let outlines: Vec<_> = codes.par_iter().enumerate().filter_map(outline).collect();
        let done = match question.task {
            Task::Locate => self.locate(&outlines, question, cancel, sink),
            _ => self.detect(&outlines, cancel, sink),
        };
        match done {
            Err(GnnError::Cancelled) => Ok(()),
            done => Ok(done?),
        }
    }
}
