//! A model's completion, checked and repaired.

mod assemble;
mod attempt;
mod calls;
mod checker;
mod given;
mod job;
mod keeping;
mod liveness;
mod logic;
mod prompts;
mod reply;
mod rounds;

use std::sync::{Mutex, PoisonError};

use flawlab_core::finding::Checked;
use flawlab_core::generator::{Generator, Reply, Request, Stop};
use flawlab_core::{Cancel, ModelError, Usage};
use rayon::prelude::*;

pub use self::assemble::closed;
pub use self::checker::Checker;
pub use self::job::{CURSOR, Job};
pub use self::reply::code_in;
use self::rounds::Rounds;

/// Raise this when the same job comes to get another prompt or another verdict.
pub const VERSION: &str = "2";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// The first reply is checked, and nothing more.
    None,
    /// What is wrong goes back to the model.
    Iterate,
    /// What is wrong with another model's draft is told before the one request.
    Preshot,
}

impl Strategy {
    pub const NAMED: [(&str, Self); 3] =
        [("iterate", Self::Iterate), ("preshot", Self::Preshot), ("none", Self::None)];
}

/// When a model gets the bare code around the cursor, and no instructions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Infill {
    /// If it takes no instructions, or if code follows the cursor and it is known to fill a middle.
    #[default]
    Auto,
    Always,
    /// Always for the draft model.
    Draft,
    Never,
}

impl Infill {
    pub const NAMED: [(&str, Self); 4] = [
        ("auto", Self::Auto),
        ("always", Self::Always),
        ("draft", Self::Draft),
        ("never", Self::Never),
    ];
}

#[derive(Debug, Clone, Copy)]
pub struct Plan {
    pub strategy: Strategy,
    /// The most that `iterate` asks for.
    pub repairs: u32,
    pub temperature: f64,
    pub max_output: Option<u32>,
    pub infill: Infill,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            strategy: Strategy::Iterate,
            repairs: 3,
            temperature: 0.0,
            max_output: None,
            infill: Infill::Auto,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Completion {
    /// The whole text, by the best attempt. With no code in any reply, it is the user's.
    pub code: String,
    pub checked: Checked,
    /// The reply that it was made from.
    pub reply: Option<String>,
    /// Why the model's last reply is no whole one. A repair that was merely cut off does not count.
    pub stop: Stop,
    /// With the draft's.
    pub usage: Option<Usage>,
    /// Of the models and the analyzers together.
    pub seconds: f64,
    /// The first request to the model itself.
    pub request: Option<Request>,
}

pub struct Guard<'a> {
    pub checker: Checker<'a>,
    pub model: &'a dyn Generator,
    /// What `preshot` needs.
    pub draft: Option<&'a dyn Generator>,
    pub plan: Plan,
    /// Hears of each round before it begins.
    pub tell: &'a (dyn Fn(&str) + Sync),
}

impl Guard<'_> {
    /// `None` if it was cancelled.
    pub fn complete(&self, job: Job) -> Result<Option<Completion>, ModelError> {
        let done = Mutex::new(None);
        self.complete_all(vec![job], &|_, own| {
            *done.lock().unwrap_or_else(PoisonError::into_inner) = Some(own)
        })?;
        Ok(done.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// What the model would be sent first, apart from a draft's warnings.
    pub fn first_request(&self, job: Job) -> Result<Option<Request>, ModelError> {
        Ok(Rounds::begin(self, job)?.request())
    }

    /// The jobs go through each round together, so that a model can answer them in a batch. Once
    /// cancelled it returns promptly, and the rest never reach `sink`.
    pub fn complete_all(
        &self,
        jobs: Vec<Job>,
        sink: &(dyn Fn(usize, Completion) + Sync),
    ) -> Result<(), ModelError> {
        let cancel = self.checker.cancel;
        let begun =
            jobs.into_par_iter().enumerate().map(|(at, job)| Ok((at, Rounds::begin(self, job)?)));
        let mut open: Vec<_> = begun.collect::<Result<_, ModelError>>()?;
        if self.plan.strategy == Strategy::Preshot {
            let draft = self
                .draft
                .ok_or_else(|| ModelError::Invalid("preshot needs a --draft-model".into()))?;
            (self.tell)("drafting");
            let requests = Vec::from_iter(open.iter().map(|(_, own)| own.draft_request(draft)));
            let replies = ask(draft, &requests, cancel)?;
            (&mut open, requests, replies)
                .into_par_iter()
                .for_each(|((_, own), request, reply)| own.take_draft(&request, reply));
        }
        for round in 0.. {
            let (asking, done): (Vec<_>, Vec<_>) = open
                .into_iter()
                .map(|(at, own)| (own.request(), at, own))
                .partition(|own| own.0.is_some());
            done.into_par_iter().for_each(|(_, at, own)| {
                let completion = own.finish();
                if !cancel.is_cancelled() {
                    sink(at, completion);
                }
            });
            if asking.is_empty() || cancel.is_cancelled() {
                break;
            }
            (self.tell)(&if round == 0 {
                "completing".into()
            } else {
                format!("repair {round} of at most {}", self.plan.repairs)
            });
            let requests: Vec<_>;
            (requests, open) = asking
                .into_iter()
                .filter_map(|(request, at, own)| Some((request?, (at, own))))
                .unzip();
            let replies = ask(self.model, &requests, cancel)?;
            (&mut open, requests, replies)
                .into_par_iter()
                .for_each(|((_, own), request, reply)| own.take(request, reply));
        }
        Ok(())
    }
}

fn ask(
    model: &dyn Generator,
    requests: &[Request],
    cancel: &Cancel,
) -> Result<Vec<Reply>, ModelError> {
    let unanswered = Reply { stop: Stop::Failed("it was cancelled".into()), ..Reply::default() };
    let replies = Mutex::new(vec![unanswered; requests.len()]);
    model.generate(requests, cancel, &|at, reply| {
        replies.lock().unwrap_or_else(PoisonError::into_inner)[at] = reply
    })?;
    Ok(replies.into_inner().unwrap_or_else(PoisonError::into_inner))
}
