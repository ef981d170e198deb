//! Running the model under study, and its oracle.

use std::collections::HashSet;
use std::sync::OnceLock;

use flawlab_core::embedder::{Embedder, Stimulus};
use flawlab_core::generator::{Observed, Reply};
use flawlab_core::probe::Way;
use flawlab_core::run::{Call, Prompt, Run, SeriesKey};
use flawlab_core::{Answer, ModelError, Outcome, Task, Usage};
use flawlab_probe::{Entry, Summary, oracle};
use flawlab_store::StoreError;

use super::Probing;
use crate::ask::answer_from;
use crate::cache::BATCH;
use crate::folder::{ANSWERS, PROMPTS};
use crate::models::UnknownTokens;
use crate::prompt::{NO, YES, yes_and_no};
use crate::runner::{Recorder, record};
use crate::{EvalError, Session};

/// Adds the answers that a run lacks, and ignores those that it has.
pub struct Ledger<'a> {
    done: HashSet<(&'a SeriesKey, &'a str)>,
    answers: Recorder<'a>,
    prompts: Recorder<'a>,
}

impl<'a> Ledger<'a> {
    pub fn new(stored: &'a Run, session: &Session<'a>) -> Self {
        let done = stored.records.iter().map(|record| (&record.key, &*record.id)).collect();
        Self {
            done,
            answers: Recorder::new(session, ANSWERS),
            prompts: Recorder::new(session, PROMPTS),
        }
    }

    pub fn lacks(&self, key: &SeriesKey, id: &str) -> bool {
        !self.done.contains(&(key, id))
    }

    pub fn keep(&self, key: &SeriesKey, id: &str, answer: Answer) {
        if self.lacks(key, id) {
            self.answers.append(&record(id, key, 0, answer));
        }
    }

    fn keep_prompt(&self, key: &SeriesKey, id: &str, prompt: String) {
        if self.lacks(key, id) {
            self.prompts.append(&Prompt { id: id.to_owned(), key: key.clone(), prompt });
        }
    }

    pub fn finish(self) -> Result<(), StoreError> {
        self.answers.finish().and(self.prompts.finish())
    }
}

impl Probing {
    /// The series that come from activations.
    fn own_series(&self) -> impl Iterator<Item = &SeriesKey> {
        let planned = self.manifest.series.iter().skip(self.evaluation.manifest.series.len());
        planned.map(|series| &series.key)
    }

    pub(super) fn note_unread(&self, ledger: &Ledger<'_>) {
        let read: HashSet<_> = self.material.under_test().iter().map(|own| &own.id).collect();
        let answer =
            Answer::failed(Outcome::TooLong, "it or its other half does not fit the prompt");
        for case in self.cases().iter().filter(|case| !read.contains(&case.sample.id)) {
            self.own_series().for_each(|key| ledger.keep(key, &case.sample.id, answer.clone()));
        }
    }

    /// Fills the `entries` that are empty, and keeps the verdicts that come with them.
    pub(super) fn gather(
        &self,
        entries: &[Entry],
        ledger: &Ledger<'_>,
        session: &Session<'_>,
    ) -> Result<(), EvalError> {
        let (embedder, of_model) =
            (&self.subject.embedder, EvalError::of_model(&self.subject.name));
        let open: Vec<_> =
            (0..entries.len()).filter(|&at| entries[at].summary().is_none()).collect();
        let work = format!("activations, {}", self.subject.name);
        session.progress.begin(&work, entries.len() - open.len(), open.len());
        let failure = OnceLock::new();
        let embedded = open.chunks(BATCH).try_for_each(|batch| {
            let stimulus = |&at: &usize| self.material.functions[at].presented.stimulus.clone();
            embedder.embed(
                &Vec::from_iter(batch.iter().map(stimulus)),
                session.cancel,
                &|at, own| {
                    if let Err(cause) = entries[batch[at]].write(&own) {
                        failure.get_or_init(|| cause);
                        session.cancel.cancel();
                    }
                    session.progress.advance(false);
                },
            )
        });
        session.progress.end();
        embedded.map_err(&of_model)?;
        failure.into_inner().map_or(Ok(()), Err)?;

        let (unknown, [text, logits]) =
            (UnknownTokens::default(), [Way::Text, Way::Logits].map(|way| self.key(way)));
        for (function, entry) in self.material.under_test().iter().zip(entries) {
            let Some(Summary { log_probs, tokens, unknown_tokens, .. }) = entry.summary() else {
                continue;
            };
            unknown.note(unknown_tokens.into(), tokens.into());
            let Some(generator) = embedder.generator() else { continue };
            let prompt =
                generator.render(&function.presented.stimulus.messages).map_err(&of_model)?;
            let answer = function.presented.noting_cut(verdict(reply(log_probs, tokens), false));
            for key in self.own_series().filter(|&key| *key == text || *key == logits) {
                ledger.keep_prompt(key, &function.id, prompt.clone());
                ledger.keep(key, &function.id, answer.clone());
            }
        }
        let observed =
            Observed { warnings: Vec::from_iter(unknown.warning()), ..Observed::default() };
        Ok(session.folder.note_call(Call { key: self.key(Way::Probe), window: None, observed })?)
    }

    /// The oracle must have taken the subject's place.
    pub(super) fn ask_oracle(
        &self,
        entries: &[Entry],
        ledger: &Ledger<'_>,
        session: &Session<'_>,
    ) -> Result<(), EvalError> {
        let (key, embedder) = (self.key(Way::Oracle), &*self.subject.embedder);
        let name = self.settings.oracle.as_ref().map_or("", |oracle| &oracle.name);
        let all = self.material.under_test().iter().zip(entries);
        let open: Vec<_> = all.filter(|(function, _)| ledger.lacks(&key, &function.id)).collect();
        session.progress.begin(
            &format!("oracle, {name}"),
            self.material.tested - open.len(),
            open.len(),
        );
        let asked = open.chunks(BATCH).try_for_each(|batch| {
            let (mut questions, mut functions) = (Vec::new(), Vec::new());
            for (function, entry) in batch {
                let Some(summary) = entry.summary() else { continue };
                questions.push(oracle::question(
                    embedder.shape(),
                    entry.segment(&summary)?,
                    yes_and_no(),
                ));
                functions.push(function);
            }
            let keep = |at: usize, answer| {
                ledger.keep(&key, &functions[at].id, functions[at].presented.noting_cut(answer));
            };
            verdicts(embedder, questions, session, &keep).map_err(EvalError::of_model(name))
        });
        session.progress.end();
        asked
    }
}

/// Passes on the answer to each stimulus, whose choices are yes and no.
pub fn verdicts(
    embedder: &dyn Embedder,
    stimuli: Vec<Stimulus>,
    session: &Session<'_>,
    sink: &(dyn Fn(usize, Answer) + Sync),
) -> Result<(), ModelError> {
    session.cache.ask(
        &embedder.identity(),
        stimuli.into_iter().map(|stimulus| (stimulus, 0)).collect(),
        |open, keep| {
            embedder
                .embed(open, session.cancel, &|at, own| keep(at, reply(own.log_probs, own.tokens)))
        },
        &|at, reply, cached| {
            sink(at, verdict(reply, cached));
            session.progress.advance(cached);
        },
    )
}

/// What a model that is held to yes and no would write.
fn reply(log_probs: Vec<f64>, tokens: u32) -> Reply {
    let text = if log_probs.first() >= log_probs.last() { YES } else { NO }.to_owned();
    let usage = Some(Usage { input_tokens: tokens.into(), output_tokens: 0 });
    Reply { text, log_probs, usage, ..Reply::default() }
}

fn verdict(reply: Reply, cached: bool) -> Answer {
    Answer { seconds: None, ..answer_from(reply, cached, Task::Detect, "") }
}
