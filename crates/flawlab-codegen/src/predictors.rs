//! The guard as a predictor, around a model or around answers that are finished.

use flawlab_core::generator::{Generator, Observed, Request, Stop};
use flawlab_core::predictor::{AnswerSink, Input, PlannedRequest, Predictor, PromptPreview};
use flawlab_core::variant::{GuardVariant, Strategy};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, seed};
use flawlab_eval::{CachedGenerator, ReplyCache};
use flawlab_guard::complete::{CURSOR, Checker, Completion, Guard, Infill, Job, Plan};
use flawlab_guard::{Analyzers, BuildContext};
use flawlab_lang::Language;
use flawlab_lang::c::Dialect;
use flawlab_run::RunSettings;

/// This many prompts go through their rounds together, and so it is the most that a kill can send
/// back to the cache.
const TOGETHER: usize = 128;

/// The analyzers get these where a completion need not include what it uses.
const USUAL_HEADERS: &str = "ctype.h errno.h fcntl.h stdbool.h stdio.h stdlib.h string.h sys/stat.h sys/wait.h time.h unistd.h";
const USUAL_CPP_HEADERS: &str = "algorithm fstream iostream map memory sstream string vector";

/// What all the guards of a run share.
pub(crate) struct GuardSetup {
    /// The analyzers whose findings are repaired.
    pub analyzers: Analyzers,
    /// The analyzer that judges in their place, if one is held out.
    pub judge: Option<Analyzers>,
    pub draft: Option<(String, Box<dyn Generator>)>,
    pub repairs: u32,
    pub infill: Infill,
}

impl GuardSetup {
    fn checker<'a>(&'a self, guard: GuardVariant, cancel: &'a Cancel) -> Checker<'a> {
        Checker {
            analyzers: &self.analyzers,
            judge: self.judge.as_ref(),
            fixes: guard.fixes(),
            // A task's own tests only judge, and never give feedback.
            tests: None,
            cancel,
        }
    }
}

/// The code of `input` as a job for the guard. `None` unless it is C, C++ or Python.
pub(crate) fn job_of(input: &Input<'_>) -> Option<Job> {
    if input.language == Language::Python {
        return Some(Job::marked(input.original, BuildContext::python()));
    }
    let mut context = BuildContext::untrusted(Dialect::of(input.language)?);
    if input.has_implied_headers {
        let of_cpp = if context.dialect.is_cpp() { USUAL_CPP_HEADERS } else { "" };
        let headers = USUAL_HEADERS.split(' ').chain(of_cpp.split_whitespace());
        context.flags.extend(headers.map(|header| ("-include", header.to_owned())));
    }
    Some(Job::marked(input.original, context))
}

/// What is stored for an input that the guard cannot read.
pub(crate) fn unsupported(input: &Input<'_>) -> Answer {
    let reason =
        format!("flawlab completes only C, C++ and Python, and this is {}", input.language.name());
    Answer::failed(Outcome::NotAnalysed, reason)
}

fn answer(completion: Completion) -> Answer {
    let (outcome, reason) = match completion.stop {
        Stop::Finished => (Outcome::Answered, None),
        Stop::Length => {
            (Outcome::OutOfTokens, Some("the token limit came before a finished program".into()))
        }
        Stop::Refused(reason) => (Outcome::Refused, Some(reason)),
        Stop::TooLong(reason) => (Outcome::TooLong, Some(reason)),
        Stop::Failed(reason) => (Outcome::Error, Some(reason)),
    };
    Answer {
        outcome,
        reason,
        text: completion.reply,
        code: Some(completion.code),
        first_code: completion.first_code,
        checked: Some(Box::new(completion.checked)),
        usage: completion.usage,
        seconds: Some(completion.seconds),
        ..Answer::default()
    }
}

/// Asks a generator to complete code, under one guard.
pub(crate) struct GuardedPredictor<'a> {
    pub setup: &'a GuardSetup,
    pub guard: GuardVariant,
    pub generator: &'a dyn Generator,
    pub settings: &'a RunSettings,
    pub cache: &'a ReplyCache,
}

impl GuardedPredictor<'_> {
    fn guard<'g>(&'g self, model: &'g dyn Generator, cancel: &'g Cancel) -> Guard<'g> {
        let plan = Plan {
            strategy: self.guard.strategy(),
            repairs: self.setup.repairs,
            temperature: self.settings.temperature,
            max_output: self.settings.max_output,
            infill: self.setup.infill,
        };
        Guard {
            checker: self.setup.checker(self.guard, cancel),
            model,
            draft: None,
            plan,
            on_round: &|_| {},
        }
    }

    fn prompt_text(&self, request: &Request) -> Result<String, ModelError> {
        match request.gap() {
            Some([before, after]) => Ok([before, CURSOR, after].concat()),
            None => self.generator.render(&request.messages),
        }
    }

    /// It lacks the warnings that only a draft can give.
    fn first_request(&self, input: &Input<'_>) -> Result<Option<Request>, ModelError> {
        let Some(job) = job_of(input) else { return Ok(None) };
        let cancel = Cancel::default();
        let mut guard = self.guard(self.generator, &cancel);
        guard.plan.strategy = Strategy::None;
        guard.first_request(job.with_seed(self.seed_of(input)))
    }

    /// Every guard starts from the same first reply, so that they differ in nothing else.
    fn seed_of(&self, input: &Input<'_>) -> u64 {
        seed::number(self.settings.seed, &["complete", input.id, &input.repeat.to_string()])
    }

    /// Completes inputs of one repeat. `sink` takes their indices in `inputs`.
    fn complete(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let repeat = inputs.first().map_or(0, |input| input.repeat);
        let model = CachedGenerator::new(self.generator, self.cache, repeat);
        let draft = (self.setup.draft.as_ref())
            .map(|(_, generator)| CachedGenerator::new(&**generator, self.cache, repeat));
        let mut guard = self.guard(&model, cancel);
        guard.draft = draft.as_ref().map(|draft| draft as &dyn Generator);

        let (mut jobs, mut positions) = (Vec::new(), Vec::new());
        for (position, input) in inputs.iter().enumerate() {
            let Some(job) = job_of(input) else {
                sink(position, unsupported(input), None);
                continue;
            };
            jobs.push(job.with_seed(self.seed_of(input)));
            positions.push(position);
        }
        guard.complete_all(jobs, &|index, completion| {
            let prompt =
                completion.request.as_ref().and_then(|request| self.prompt_text(request).ok());
            let cached =
                !model.was_called() && !draft.as_ref().is_some_and(CachedGenerator::was_called);
            sink(positions[index], Answer { cached, ..answer(completion) }, prompt.as_deref());
        })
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
        let of_one_repeat = inputs.chunk_by(|a, b| a.repeat == b.repeat);
        for batch in of_one_repeat.flat_map(|inputs| inputs.chunks(TOGETHER)) {
            self.complete(batch, cancel, &|index, answer, prompt| {
                sink(start + index, answer, prompt)
            })?;
            start += batch.len();
            if cancel.is_cancelled() {
                break;
            }
        }
        Ok(())
    }

    fn preview(&self, input: &Input<'_>) -> Result<PromptPreview, ModelError> {
        let prompt = self.first_request(input)?.map(|request| self.prompt_text(&request));
        Ok(PromptPreview { prompt: prompt.transpose()?, cut: false })
    }

    fn plan(&self, input: &Input<'_>) -> Result<Vec<PlannedRequest<'_>>, ModelError> {
        let Some(request) = self.first_request(input)? else { return Ok(Vec::new()) };
        let first = || PlannedRequest { request: request.clone(), ..PlannedRequest::default() };
        // A prompt that holds a reply also lists its findings, which are taken to be no longer.
        let after_reply =
            || PlannedRequest { earlier_replies: vec![request.max_output; 2], ..first() };
        Ok(match (self.guard.strategy(), &self.setup.draft) {
            (Strategy::Iterate, _) => {
                let repair = |_| PlannedRequest { is_optional: true, ..after_reply() };
                [first()].into_iter().chain((0..self.setup.repairs).map(repair)).collect()
            }
            (Strategy::Preshot, Some((name, draft))) => vec![
                PlannedRequest { helper: Some((name.as_str(), &**draft)), ..first() },
                // A draft without findings leaves the prompt as the other guards send it.
                first(),
                PlannedRequest { is_optional: true, ..after_reply() },
            ],
            _ => vec![first()],
        })
    }

    fn observed(&self) -> Option<Observed> {
        Some(self.generator.observed())
    }
}

/// Checks, and perhaps repairs, the code that another predictor gives.
pub(crate) struct CheckingPredictor<'a> {
    pub setup: &'a GuardSetup,
    pub guard: GuardVariant,
    /// It gives a `code`, or a `text` that may hold some.
    pub source: Box<dyn Predictor + 'a>,
}

impl Predictor for CheckingPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let checker = self.setup.checker(self.guard, cancel);
        self.source.predict(inputs, cancel, &|position, given, prompt| {
            if given.outcome != Outcome::Answered {
                return sink(position, given, prompt);
            }
            let Some(job) = job_of(&inputs[position]) else {
                return sink(position, unsupported(&inputs[position]), prompt);
            };
            let code = given.code.or_else(|| job.code_in(given.text.as_deref()?));
            let completion = checker.check(&job, code.as_deref());
            if !cancel.is_cancelled() {
                sink(position, answer(Completion { reply: given.text, ..completion }), prompt);
            }
        })
    }
}
