//! Taking jobs through their rounds of requests.

use flawlab_core::generator::{Generator, Reply, Request, Stop};
use flawlab_core::variant::Strategy;
use flawlab_core::{Cancel, ModelError};
use parking_lot::Mutex;
use rayon::prelude::*;
use tracing::debug;

use super::checker::Checker;
use super::completion::Completion;
use super::job::Job;
use super::plan::Plan;
use super::rounds::Rounds;

/// A model whose completions are checked, and repaired as the plan says.
pub struct Guard<'a> {
    pub checker: Checker<'a>,
    pub model: &'a dyn Generator,
    /// The model that writes the draft under [`Strategy::Preshot`].
    pub draft: Option<&'a dyn Generator>,
    pub plan: Plan,
    /// This is called before each round, with a few words that describe it.
    pub on_round: &'a (dyn Fn(&str) + Sync),
}

/// A job that is under way.
struct OpenJob<'a> {
    /// Its position among the jobs that were given.
    index: usize,
    rounds: Rounds<'a>,
}

impl Guard<'_> {
    /// Completes one job, or returns `None` if it was cancelled.
    pub fn complete(&self, job: Job) -> Result<Option<Completion>, ModelError> {
        let result = Mutex::new(None);
        self.complete_all(vec![job], &|_, completion| *result.lock() = Some(completion))?;
        Ok(result.into_inner())
    }

    /// What the model would be sent first, apart from a draft's warnings.
    pub fn first_request(&self, job: Job) -> Result<Option<Request>, ModelError> {
        Ok(self.begin(job)?.request())
    }

    /// Completes the jobs, and gives each result to `sink` with the job's position.
    ///
    /// The jobs go through each round together, so that a model can answer them in a batch. Once
    /// cancelled it returns promptly, and the rest never reach `sink`.
    pub fn complete_all(
        &self,
        jobs: Vec<Job>,
        sink: &(dyn Fn(usize, Completion) + Sync),
    ) -> Result<(), ModelError> {
        let cancel = self.checker.cancel;
        let mut open: Vec<_> = jobs
            .into_par_iter()
            .enumerate()
            .map(|(index, job)| Ok(OpenJob { index, rounds: self.begin(job)? }))
            .collect::<Result<_, ModelError>>()?;
        if self.plan.strategy == Strategy::Preshot {
            self.write_drafts(&mut open)?;
        }
        for round in 0.. {
            let (mut requests, mut finished) = (Vec::new(), Vec::new());
            for job in std::mem::take(&mut open) {
                match job.rounds.request() {
                    Some(request) => {
                        requests.push(request);
                        open.push(job);
                    }
                    None => finished.push(job),
                }
            }
            finished.into_par_iter().for_each(|job| {
                let completion = job.rounds.finish();
                if !cancel.is_cancelled() {
                    sink(job.index, completion);
                }
            });
            if open.is_empty() || cancel.is_cancelled() {
                break;
            }
            let description = match round {
                0 => "completing".to_owned(),
                _ => format!("repair {round} of at most {}", self.plan.repairs),
            };
            debug!(jobs = open.len(), "{description}");
            (self.on_round)(&description);
            let replies = generate(self.model, &requests, cancel)?;
            (&mut open, requests, replies)
                .into_par_iter()
                .for_each(|(job, request, reply)| job.rounds.add_reply(request, reply));
        }
        Ok(())
    }

    fn begin(&self, job: Job) -> Result<Rounds<'_>, ModelError> {
        Rounds::begin(self.checker, self.model, self.plan, job)
    }

    fn write_drafts(&self, open: &mut [OpenJob<'_>]) -> Result<(), ModelError> {
        let draft =
            self.draft.ok_or_else(|| ModelError::invalid("preshot needs a --draft-model"))?;
        (self.on_round)("drafting");
        let requests = Vec::from_iter(open.iter().map(|job| job.rounds.draft_request(draft)));
        let replies = generate(draft, &requests, self.checker.cancel)?;
        (open, requests, replies)
            .into_par_iter()
            .for_each(|(job, request, reply)| job.rounds.add_draft(&request, reply));
        Ok(())
    }
}

/// The model's replies, in the order of the requests.
fn generate(
    model: &dyn Generator,
    requests: &[Request],
    cancel: &Cancel,
) -> Result<Vec<Reply>, ModelError> {
    let unanswered = Reply { stop: Stop::Failed("it was cancelled".into()), ..Reply::default() };
    let replies = Mutex::new(vec![unanswered; requests.len()]);
    model.generate(requests, cancel, &|index, reply| replies.lock()[index] = reply)?;
    Ok(replies.into_inner())
}
