//! The guard as a predictor, around a model or around answers that are finished.

use flawlab_core::generator::{Generator, Request, Stop};
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::run::Settings;
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Sample, seed};
use flawlab_guard::complete::{Completion, Guard, Job, Plan, Strategy, code_in};
use flawlab_guard::{Context, Language};

use super::{Bench, Cached, Way};
use crate::{Cache, Selection};

/// The prompts that go through their rounds together, and so the most that a kill can send back to
/// the cache.
const TOGETHER: usize = 128;

pub(crate) fn language_of(sample: &Sample) -> Language {
    match sample.language.as_deref().map(str::to_lowercase).as_deref() {
        Some("c") => Language::C,
        Some("c++" | "cpp") => Language::Cpp,
        _ => Language::guess(&sample.code),
    }
}

pub(crate) fn job_of(selection: &Selection, input: &Input<'_>) -> Job {
    let language =
        selection.case_of(input.id).map_or(Language::C, |case| language_of(&case.sample));
    Job::marked(selection.original_of(input.id), Context::untrusted(language))
}

fn answer(completion: Completion) -> Answer {
    let (outcome, reason) = match completion.stop {
        Stop::Finished => (Outcome::Answered, None),
        Stop::Length => {
            (Outcome::OutOfTokens, Some("the token limit came before a finished program".into()))
        }
        Stop::Refused(cause) => (Outcome::Refused, Some(cause)),
        Stop::TooLong(cause) => (Outcome::TooLong, Some(cause)),
        Stop::Failed(cause) => (Outcome::Error, Some(cause)),
    };
    Answer {
        outcome,
        reason,
        text: completion.reply,
        code: Some(completion.code),
        checked: Some(Box::new(completion.checked)),
        usage: completion.usage,
        seconds: Some(completion.seconds),
        ..Answer::default()
    }
}

pub(crate) struct GuardedPredictor<'a> {
    pub bench: &'a Bench,
    pub variant: Option<&'a str>,
    pub generator: &'a dyn Generator,
    pub selection: &'a Selection,
    pub settings: &'a Settings,
    pub cache: &'a Cache,
}

impl GuardedPredictor<'_> {
    fn guard<'g>(&'g self, model: &'g dyn Generator, cancel: &'g Cancel) -> Guard<'g> {
        let (bench, way, &Settings { temperature, max_output, .. }) =
            (self.bench, Way::of(self.variant), self.settings);
        let plan = Plan {
            strategy: way.strategy,
            repairs: bench.repairs,
            temperature,
            max_output,
            infill: bench.infill,
        };
        Guard { checker: bench.checker(way, cancel), model, draft: None, plan, tell: &|_| {} }
    }

    fn shown(&self, request: &Request) -> Result<String, ModelError> {
        match request.gap() {
            Some([before, after]) => Ok([before, flawlab_guard::complete::CURSOR, after].concat()),
            None => self.generator.render(&request.messages),
        }
    }

    /// What is sent first, without the warnings that only a draft can give.
    pub(crate) fn first_prompt(&self, input: &Input<'_>) -> Result<Option<String>, ModelError> {
        let cancel = Cancel::default();
        let mut guard = self.guard(self.generator, &cancel);
        guard.plan.strategy = Strategy::None;
        guard
            .first_request(job_of(self.selection, input))?
            .map(|request| self.shown(&request))
            .transpose()
    }
}

impl Predictor for GuardedPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let mut start = 0;
        for batch in
            inputs.chunk_by(|a, b| a.repeat == b.repeat).flat_map(|own| own.chunks(TOGETHER))
        {
            let repeat = batch[0].repeat;
            let model = Cached::new(self.generator, self.cache, repeat);
            let draft =
                self.bench.draft.as_ref().map(|(_, own)| Cached::new(&**own, self.cache, repeat));
            let guard =
                Guard { draft: draft.as_ref().map(|own| own as _), ..self.guard(&model, cancel) };
            // Every way starts from the same first reply, so that they differ only in the guard.
            let seed = |input: &Input<'_>| {
                seed::number(self.settings.seed, &["complete", input.id, &repeat.to_string()])
            };
            let jobs =
                batch.iter().map(|input| job_of(self.selection, input).with_seed(seed(input)));
            guard.complete_all(jobs.collect(), &|at, completion| {
                let prompt =
                    completion.request.as_ref().and_then(|request| self.shown(request).ok());
                let cached = !model.was_called() && !draft.as_ref().is_some_and(Cached::was_called);
                sink(start + at, Answer { cached, ..answer(completion) }, prompt.as_deref());
            })?;
            start += batch.len();
            if cancel.is_cancelled() {
                break;
            }
        }
        Ok(())
    }
}

pub(crate) struct CheckingPredictor<'a> {
    pub bench: &'a Bench,
    pub variant: Option<&'a str>,
    /// Gives a `code`, or a `text` that may hold some.
    pub source: &'a dyn Predictor,
    pub selection: &'a Selection,
}

impl Predictor for CheckingPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let (checker, selection) =
            (self.bench.checker(Way::of(self.variant), cancel), self.selection);
        self.source.predict(inputs, cancel, &|at, given, prompt| {
            if given.outcome != Outcome::Answered {
                return sink(at, given, prompt);
            }
            let code = given.code.or_else(|| code_in(given.text.as_deref()?));
            let completion = checker.check(&job_of(selection, &inputs[at]), code.as_deref());
            if !cancel.is_cancelled() {
                sink(at, answer(Completion { reply: given.text, ..completion }), prompt);
            }
        })
    }
}
