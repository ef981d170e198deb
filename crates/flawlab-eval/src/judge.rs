//! A second model that reads the verdict out of an answer.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use flawlab_core::generator::{Generator, Legal, Message, Request, Role};
use flawlab_core::read::swap_yes_and_no;
use flawlab_core::run::{Judgement, Record, Run};
use flawlab_core::{ModelError, Outcome, Task, seed};

use crate::ask::{answer_from, generate};
use crate::cache::BATCH;
use crate::folder::JUDGEMENTS;
use crate::prompt::{Budget, NO, YES, fill, longest_fit};
use crate::recheck::compare::{self, Finding, SERVER_REQUESTS};
use crate::runner::{Errors, Recorder, record};
use crate::{EvalError, Session, Templates, server_cache};

const UNCLEAR: &str = "Unclear";

pub struct Judge {
    pub name: String,
    pub generator: Box<dyn Generator>,
    pub templates: Templates,
}

/// What the judge's verdicts are stored under.
enum Identity {
    Known(String),
    /// That of its stored verdicts, which it could not be asked about again. It must add none.
    Unchecked(String, ModelError),
}

impl Judge {
    /// Judges the detection answers that it has not judged yet. The judge sees an answer's text
    /// and nothing else. Returns the fault that the same command may get past later.
    pub fn run(&self, stored: &Run, session: &Session<'_>) -> Result<Option<EvalError>, EvalError> {
        let identity = self.identity_in(stored, session);
        let (identity, unreachable) = match identity {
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
                && samples.get(&record.id).is_some_and(|sample| session.shard.holds(sample))
        };
        let readable = stored
            .records
            .iter()
            .filter(is_ours)
            .filter_map(|record| Some((record, text_to_judge(stored, record)?)));
        let (reused, open): (Vec<_>, Vec<_>) =
            readable.partition(|(record, _)| done.contains(&record.place()));

        session.progress.begin(&format!("judge, {}", self.name), reused.len(), open.len());
        let (log, errors) = (Recorder::new(session, JUDGEMENTS), Errors::default());
        let judged = open
            .chunks(BATCH)
            .take_while(|_| !session.cancel.is_cancelled())
            .try_for_each(|batch| {
                unreachable.clone().map_or(Ok(()), Err)?;
                let budget = self.budget()?;
                let requests = batch.iter().map(|(_, text)| Ok((self.request(text, budget)?, 0)));
                let requests = requests.collect::<Result<_, ModelError>>()?;
                generate(
                    &*self.generator,
                    session.cache,
                    Task::Detect,
                    requests,
                    session.cancel,
                    &|index, reply, cached| {
                        let Record { id, key, repeat, .. } = batch[index].0;
                        let record =
                            record(id, key, *repeat, answer_from(reply, cached, Task::Detect, ""));
                        errors.note(&record.answer);
                        log.append(&Judgement {
                            judge: self.name.clone(),
                            identity: identity.clone(),
                            record,
                        });
                        session.progress.advance(cached);
                    },
                )
            });
        session.progress.end();
        log.finish()?;
        match judged.map_err(EvalError::of_model(&self.name)) {
            Ok(()) => Ok(errors.fault(&self.name)),
            Err(fault) if fault.is_resumable() => Ok(Some(fault)),
            Err(fault) => Err(fault),
        }
    }

    /// A judge on a server keeps the identity of its stored verdicts as long as it gives the same ones.
    /// Otherwise it gets a new identity, and so judges every answer afresh.
    fn identity_in(&self, stored: &Run, session: &Session<'_>) -> Identity {
        let (generator, named) = (&*self.generator, self.generator.identity());
        let base = seed::hash(named.values().chain([&self.templates.judge]).map(String::as_str));
        let texts: HashMap<_, _> =
            stored.records.iter().map(|record| (record.place(), record)).collect();
        let earlier: Vec<_> = (stored.judgements.iter())
            .filter(|judged| judged.judge == self.name && judged.identity.starts_with(&base))
            .filter(|judged| judged.record.answer.outcome != Outcome::Error)
            .filter_map(|judged| {
                Some((judged, text_to_judge(stored, texts.get(&judged.record.place())?)?))
            })
            .collect();
        let Some((first, _)) = earlier.first() else { return Identity::Known(base) };
        if generator.is_local() || session.cache.trusts_models() {
            return Identity::Known(first.identity.clone());
        }
        let verdicts: Vec<_> = earlier.iter().map(|(judged, _)| &judged.record.answer).collect();
        let ask = |position: usize| {
            let request = self.request(&earlier[position].1, self.budget()?)?;
            server_cache::ask_one(generator, Task::Detect, &request, session.cancel)
        };
        let mut requests = SERVER_REQUESTS;
        let finding =
            compare::ask_server(&verdicts, &mut requests, &|| generator.samples_regardless(), &ask);
        session.cache.servers().spend(generator, SERVER_REQUESTS - requests);
        match finding {
            Ok(Finding::Same) => Identity::Known(first.identity.clone()),
            Ok(Finding::Changed | Finding::Doubtful) => {
                session.cache.servers().distrust(generator);
                Identity::Known(format!("{base}-{}", seed::short_hash(&first.identity)))
            }
            Err(cause) => Identity::Unchecked(first.identity.clone(), cause),
        }
    }

    fn budget(&self) -> Result<Budget, ModelError> {
        let output = if self.generator.is_local() { 8 } else { Budget::ENDPOINT_OUTPUT };
        Budget::new(self.generator.window(), None, None, output)
    }

    fn request(&self, text: &str, budget: Budget) -> Result<Request, ModelError> {
        let messages = |bytes| {
            vec![Message::new(
                Role::User,
                fill(&self.templates.judge, &[("{answer}", &both_ends(text, bytes))]),
            )]
        };
        let fits = |bytes| match budget.input {
            Some(most) => Ok(self.generator.count_tokens(&messages(bytes))? <= most),
            None => Ok(true),
        };
        Ok(Request {
            messages: messages(longest_fit(text.len().min(budget.most_bytes()), fits)?),
            legal: self
                .generator
                .is_local()
                .then(|| Legal::Choice([YES, NO, UNCLEAR].map(str::to_owned).into())),
            max_output: budget.output,
            ..Request::default()
        })
    }
}

/// The judge is told that the question was whether the function is vulnerable, so a reply to the
/// opposite question is turned round.
fn text_to_judge<'a>(run: &Run, record: &'a Record) -> Option<Cow<'a, str>> {
    let text = record.answer.text_to_judge()?;
    let was_prompted = || run.manifest.calls.iter().any(|call| call.key == record.key);
    let is_opposite = run.manifest.settings.yes_means_safe && was_prompted();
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
