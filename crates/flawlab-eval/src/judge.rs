//! A second model that reads the verdict out of an answer.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use flawlab_core::generator::{Generator, Message, OutputConstraint, Request, Role};
use flawlab_core::{Answer, ModelError, Outcome, Task, seed};
use flawlab_run::{Call, JUDGEMENTS, Judgement, Record, Run};
use flawlab_tasks::read::swap_yes_and_no;
use flawlab_tasks::{NO, YES, read_reply};

use crate::cache::ask_once;
use crate::context::{ErrorCount, RunContext};
use crate::drift::{self, Drift, SERVER_REQUESTS};
use crate::error::EvalError;
use crate::model::BATCH;
use crate::prompt::{Budget, Templates, longest_fit};

/// A constrained verdict is one word.
const LOCAL_OUTPUT: u32 = 8;
const UNCLEAR: &str = "Unclear";

/// A model that reads the verdict out of other models' replies.
pub struct Judge {
    pub name: String,
    pub generator: Box<dyn Generator>,
    pub templates: Templates,
}

/// What the judge's verdicts are stored under.
enum Identity {
    Known(String),
    /// The judge could not be asked about its stored verdicts again, so it must add none to them.
    Unchecked(String, ModelError),
}

impl Judge {
    /// Judges the detection answers that it has not judged yet. The judge sees an answer's text
    /// and nothing else. Returns the error that the same command may get past later.
    pub fn run(
        &self,
        stored: &Run,
        context: &RunContext<'_>,
    ) -> Result<Option<EvalError>, EvalError> {
        let (identity, unreachable) = match self.identity_in(stored, context) {
            Identity::Known(identity) => (identity, None),
            Identity::Unchecked(identity, cause) => (identity, Some(cause)),
        };
        let is_done = |judgement: &&Judgement| {
            judgement.judge == self.name
                && judgement.identity == identity
                && judgement.record.answer.outcome != Outcome::Error
        };
        let done: HashSet<_> = stored
            .judgements
            .iter()
            .filter(is_done)
            .map(|judgement| judgement.record.place())
            .collect();
        let samples: HashMap<_, _> =
            stored.cases.iter().map(|case| (&case.sample.id, &case.sample)).collect();
        let is_ours = |record: &&Record| {
            record.key.task == Task::Detect
                && samples.get(&record.id).is_some_and(|sample| context.shard.holds(sample))
        };
        let readable = stored
            .records
            .iter()
            .filter(is_ours)
            .filter_map(|record| Some((record, text_to_judge(stored, record)?)));
        let (reused, open): (Vec<_>, Vec<_>) =
            readable.partition(|(record, _)| done.contains(&record.place()));

        context.progress.begin(&format!("judge, {}", self.name), reused.len(), open.len());
        let (log, errors) = (context.log(JUDGEMENTS), ErrorCount::default());
        let mut batches = open.chunks(BATCH).take_while(|_| !context.cancel.is_cancelled());
        let judged = batches.try_for_each(|batch| {
            if let Some(error) = &unreachable {
                return Err(error.clone());
            }
            let budget = self.budget()?;
            let requests = batch.iter().map(|(_, text)| Ok((self.request(text, budget)?, 0)));
            let requests = requests.collect::<Result<_, ModelError>>()?;
            let keep = |index: usize, reply, cached| {
                let (Record { id, key, repeat, .. }, _) = batch[index];
                let verdict = Answer { cached, ..read_reply(Task::Detect, reply, "") };
                errors.note(&verdict);
                let record = Record::now(id, key, *repeat, verdict);
                log.append(&Judgement {
                    judge: self.name.clone(),
                    identity: identity.clone(),
                    record,
                });
                context.progress.advance(cached);
            };
            context.cache.generate(&*self.generator, Task::Detect, requests, context.cancel, &keep)
        });
        context.progress.end();
        log.finish()?;
        match judged.map_err(EvalError::of_model(&self.name)) {
            Ok(()) => Ok(errors.into_error(&self.name)),
            Err(error) if error.is_resumable() => Ok(Some(error)),
            Err(error) => Err(error),
        }
    }

    /// A judge on a server keeps the identity of its stored verdicts as long as it gives the same ones.
    /// Otherwise it gets a new identity, and so judges every answer afresh.
    fn identity_in(&self, stored: &Run, context: &RunContext<'_>) -> Identity {
        let (generator, base) = (&*self.generator, self.base_identity());
        let texts: HashMap<_, _> =
            stored.records.iter().map(|record| (record.place(), record)).collect();
        let earlier: Vec<_> = (stored.judgements.iter())
            .filter(|judged| self.has_given(judged, &base))
            .filter_map(|judged| {
                Some((judged, text_to_judge(stored, texts.get(&judged.record.place())?)?))
            })
            .collect();
        let Some((first, _)) = earlier.first() else { return Identity::Known(base) };
        if generator.is_local() || context.cache.trusts_models() {
            return Identity::Known(first.identity.clone());
        }
        let verdicts: Vec<_> = earlier.iter().map(|(judged, _)| &judged.record.answer).collect();
        let ask = |position: usize| {
            let (_, text) = &earlier[position];
            let request = self.request(text, self.budget()?)?;
            ask_once(generator, Task::Detect, &request, context.cancel)
        };
        let mut requests = SERVER_REQUESTS;
        let drift =
            drift::ask_server(&verdicts, &mut requests, &|| generator.samples_regardless(), &ask);
        context.cache.servers().spend(generator, SERVER_REQUESTS - requests);
        match drift {
            Ok(Drift::Same) => Identity::Known(first.identity.clone()),
            Ok(Drift::Changed | Drift::Doubtful) => {
                context.cache.servers().distrust(generator);
                Identity::Known(format!("{base}-{}", seed::short_hash(&first.identity)))
            }
            Err(cause) => Identity::Unchecked(first.identity.clone(), cause),
        }
    }

    /// A hash of the model and of its template, with which every identity of this judge starts.
    pub(crate) fn base_identity(&self) -> String {
        let identity = self.generator.identity();
        seed::hash(identity.values().map(String::as_str).chain([&*self.templates.judge(None)]))
    }

    /// Whether a stored verdict is one of this judge's, as it is now.
    pub(crate) fn has_given(&self, judged: &Judgement, base_identity: &str) -> bool {
        judged.judge == self.name
            && judged.identity.starts_with(base_identity)
            && judged.record.answer.outcome != Outcome::Error
    }

    pub(crate) fn budget(&self) -> Result<Budget, ModelError> {
        let output = if self.generator.is_local() { LOCAL_OUTPUT } else { Budget::ENDPOINT_OUTPUT };
        Budget::new(self.generator.window(), None, None, output)
    }

    pub(crate) fn request(&self, text: &str, budget: Budget) -> Result<Request, ModelError> {
        let messages = |bytes| {
            vec![Message::new(Role::User, self.templates.judge(Some(&both_ends(text, bytes))))]
        };
        let fits = |bytes| match budget.input {
            Some(most) => Ok(self.generator.count_tokens(&messages(bytes))? <= most),
            None => Ok(true),
        };
        Ok(Request {
            messages: messages(longest_fit(text.len().min(budget.most_bytes()), fits)?),
            constraint: self
                .generator
                .is_local()
                .then(|| OutputConstraint::one_of([YES, NO, UNCLEAR])),
            max_output: budget.output,
            ..Request::default()
        })
    }
}

/// The judge is told that the question was whether the function is vulnerable, so a reply to the
/// opposite question is turned round.
fn text_to_judge<'a>(run: &Run, record: &'a Record) -> Option<Cow<'a, str>> {
    let text = flawlab_tasks::read::text_to_judge(&record.answer)?;
    // A program gets no prompt, and has a call only if its scores are confidences.
    let is_prompted = |call: &Call| call.key == record.key && !call.observed.scores_are_confidences;
    let is_opposite = run.manifest.settings.in_variant(&record.key.variant).yes_means_safe
        && run.manifest.calls.iter().any(is_prompted);
    Some(if is_opposite { swap_yes_and_no(text).into() } else { text.into() })
}

/// About `bytes` of `text`. A verdict opens or closes a reply, so it is the middle that goes.
fn both_ends(text: &str, bytes: usize) -> String {
    if bytes >= text.len() {
        return text.to_owned();
    }
    let (start, end) =
        (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    format!("{}\n[…]\n{}", &text[..start], &text[end..])
}
