//! Running the model under study, and its oracle.

use std::collections::HashSet;
use std::sync::OnceLock;

use flawlab_core::embedder::{EmbedRequest, Embedder};
use flawlab_core::generator::Reply;
use flawlab_core::variant::Readout;
use flawlab_core::{Answer, ModelError, Outcome, Task, Usage};
use flawlab_eval::{BATCH, EvalError, RunContext, UnknownTokens};
use flawlab_run::{Call, SeriesKey};
use flawlab_tasks::{NO, YES, read_reply};

use crate::answers::AnswerLog;
use crate::cache::{CacheEntry, Summary};
use crate::input::yes_and_no;
use crate::oracle;
use crate::plan::Probing;

impl Probing {
    /// The series that come from activations, which follow those of the evaluation.
    fn activation_series(&self) -> impl Iterator<Item = &SeriesKey> {
        let planned = self.manifest.series.iter().skip(self.evaluation.manifest().series.len());
        planned.map(|series| &series.key)
    }

    /// Stores an outcome for the cases that the model cannot read.
    pub(crate) fn keep_too_long(&self, log: &AnswerLog<'_>) {
        let fitting: HashSet<_> =
            self.data.under_test().iter().map(|function| &function.id).collect();
        let too_long =
            Answer::failed(Outcome::TooLong, "it or its other half does not fit the prompt");
        for case in self.cases().iter().filter(|case| !fitting.contains(&case.sample.id)) {
            for key in self.activation_series() {
                log.keep(key, &case.sample.id, too_long.clone());
            }
        }
    }

    /// Fills the `entries` that are empty.
    pub(crate) fn compute_activations(
        &self,
        entries: &[CacheEntry],
        context: &RunContext<'_>,
    ) -> Result<(), EvalError> {
        let open: Vec<_> = (self.data.functions.iter().zip(entries))
            .filter(|(_, entry)| entry.summary().is_none())
            .collect();
        let work = format!("activations, {}", self.model.name);
        context.progress.begin(&work, entries.len() - open.len(), open.len());
        let failure = OnceLock::new();
        let embedded = open.chunks(BATCH).try_for_each(|batch| {
            let requests: Vec<_> =
                batch.iter().map(|(function, _)| function.input.request.clone()).collect();
            self.model.embedder.embed(&requests, context.cancel, &|index, activations| {
                let (_, entry) = batch[index];
                if let Err(error) = entry.write(&activations) {
                    failure.get_or_init(|| error);
                    context.cancel.cancel();
                }
                context.progress.advance(false);
            })
        });
        context.progress.end();
        embedded.map_err(EvalError::of_model(&self.model.name))?;
        match failure.into_inner() {
            Some(error) => Err(error.into()),
            None => Ok(()),
        }
    }

    /// Stores the verdicts that came with the activations, and how much of the code was unknown.
    pub(crate) fn keep_verdicts(
        &self,
        entries: &[CacheEntry],
        log: &AnswerLog<'_>,
        context: &RunContext<'_>,
    ) -> Result<(), EvalError> {
        let unknown = UnknownTokens::default();
        let is_verdict =
            |key: &&SeriesKey| matches!(key.variant.readout, Some(Readout::Text | Readout::Logits));
        for (function, entry) in self.data.under_test().iter().zip(entries) {
            let Some(Summary { log_probs, tokens, unknown_tokens, .. }) = entry.summary() else {
                continue;
            };
            unknown.note(unknown_tokens.into(), tokens.into());
            let Some(generator) = self.model.embedder.generator() else { continue };
            let prompt = (generator.render(&function.input.request.messages))
                .map_err(EvalError::of_model(&self.model.name))?;
            let answer =
                function.input.noting_cut(verdict(constrained_reply(log_probs, tokens), false));
            for key in self.activation_series().filter(is_verdict) {
                log.keep_prompt(key, &function.id, prompt.clone());
                log.keep(key, &function.id, answer.clone());
            }
        }
        let observed = unknown.observed().unwrap_or_default();
        Ok(context.folder.note_call(Call {
            key: self.key(Readout::Probe),
            window: None,
            observed,
        })?)
    }

    /// The oracle must have taken the place of the model under study.
    pub(crate) fn ask_oracle(
        &self,
        entries: &[CacheEntry],
        log: &AnswerLog<'_>,
        context: &RunContext<'_>,
    ) -> Result<(), EvalError> {
        let (key, embedder) = (self.key(Readout::Oracle), &*self.model.embedder);
        let name = self.settings.oracle.as_ref().map_or("", |oracle| &oracle.name);
        let all = self.data.under_test().iter().zip(entries);
        let open: Vec<_> = all.filter(|(function, _)| log.lacks(&key, &function.id)).collect();
        context.progress.begin(
            &format!("oracle, {name}"),
            self.data.tested - open.len(),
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
            let keep = |index: usize, answer| {
                log.keep(&key, &functions[index].id, functions[index].input.noting_cut(answer));
            };
            ask_yes_or_no(embedder, questions, context, &keep).map_err(EvalError::of_model(name))
        });
        context.progress.end();
        asked
    }
}

/// Passes on the answer to each request, whose choices are yes and no.
pub fn ask_yes_or_no(
    embedder: &dyn Embedder,
    requests: Vec<EmbedRequest>,
    context: &RunContext<'_>,
    sink: &(dyn Fn(usize, Answer) + Sync),
) -> Result<(), ModelError> {
    context.cache.files().get_or_send(
        &embedder.identity(),
        requests.into_iter().map(|request| (request, 0)).collect(),
        |misses, keep| {
            embedder.embed(misses, context.cancel, &|index, activations| {
                keep(index, constrained_reply(activations.log_probs, activations.tokens));
            })
        },
        &|index, reply, cached| {
            sink(index, verdict(reply, cached));
            context.progress.advance(cached);
        },
    )
}

/// What a model would write if its decoding were constrained to yes and no.
fn constrained_reply(log_probs: Vec<f64>, tokens: u32) -> Reply {
    let text = if log_probs.first() >= log_probs.last() { YES } else { NO }.to_owned();
    let usage = Some(Usage { input_tokens: tokens.into(), output_tokens: 0 });
    Reply { text, log_probs, usage, ..Reply::default() }
}

fn verdict(reply: Reply, cached: bool) -> Answer {
    Answer { seconds: None, cached, ..read_reply(Task::Detect, reply, "") }
}
