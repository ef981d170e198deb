//! One labelled function, with the history of attempts on it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use flawlab_core::{Cancel, Sample, seed};
use flawlab_store::{Lock, StoreError, read_manifest, write_manifest};
use serde::{Deserialize, Serialize};

use crate::bench::Workshop;
use crate::error::{AuditError, Result, refuse};
use crate::folder::{FORMAT, Folder};
use crate::plan::{Plan, Route};
use crate::preserve::{self, Attempt, Proposal};
use crate::source::Binding;
use crate::trial::{Inputs, Trial, add_input};
use crate::verdict::{Levels, Outcome};

pub(crate) const RECONSTRUCT: &str = "reconstruct.json";
const NOTES: &str = "notes.json";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Reconstruction {
    format: u32,
    id: String,
    binding: Option<Binding>,
    failure: Option<String>,
}

/// Why a controller stopped without a decision.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Note {
    pub text: String,
    /// Otherwise it could not even begin.
    pub has_tried: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Notes {
    format: u32,
    by_controller: BTreeMap<String, Note>,
}

/// Where a case stands.
#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    pub id: String,
    pub outcome: Outcome,
    pub reason: String,
    pub attempts: usize,
    /// These are of the attempt that came furthest.
    pub controller: Option<String>,
    pub route: Option<Route>,
    pub oracle: Option<String>,
    pub levels: Levels,
    /// Within the audit's.
    pub folder: String,
}

pub struct Case<'a> {
    pub(crate) audit: &'a Folder,
    pub(crate) sample: Sample,
    pub(crate) path: PathBuf,
    reconstruction: Reconstruction,
    notes: Notes,
    pub(crate) attempts: Vec<Attempt>,
}

impl<'a> Case<'a> {
    pub(crate) fn load(audit: &'a Folder, sample: Sample, path: PathBuf) -> Result<Self> {
        let reconstruction: Reconstruction =
            read_manifest(&path.join(RECONSTRUCT), FORMAT)?.unwrap_or_default();
        let notes = read_manifest(&path.join(NOTES), FORMAT)?.unwrap_or_default();
        let attempts =
            reconstruction.binding.as_ref().map(|own| preserve::load(&path, own)).transpose()?;
        Ok(Self {
            audit,
            sample,
            path,
            reconstruction,
            notes,
            attempts: attempts.unwrap_or_default(),
        })
    }

    /// Waits for any other process that works on it, and takes in what that stored.
    fn lock(&mut self) -> Result<Lock> {
        std::fs::create_dir_all(&self.path).map_err(StoreError::writing(&self.path))?;
        let lock = Lock::acquire(&self.path.join(".lock"))?;
        *self = Self::load(self.audit, self.sample.clone(), self.path.clone())?;
        Ok(lock)
    }

    pub fn id(&self) -> &str {
        &self.sample.id
    }

    /// The first stage. One that failed is tried again, since a network may have been down.
    pub fn reconstruct(&mut self, cancel: &Cancel) -> Result<()> {
        if self.reconstruction.binding.is_some() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let (binding, failure) = match Binding::reconstruct(&self.sample, cancel) {
            Ok(binding) => (Some(binding), None),
            Err(AuditError::Refused(why)) => (None, Some(why)),
            Err(other) => return Err(other),
        };
        binding.as_ref().map(|own| preserve::write_source(&self.path, own)).transpose()?;
        self.reconstruction =
            Reconstruction { format: FORMAT, id: self.id().into(), binding, failure };
        write_manifest(&self.path.join(RECONSTRUCT), &self.reconstruction)?;
        self.record_standing()
    }

    pub(crate) fn binding(&self) -> Result<&Binding> {
        let why = self.reconstruction.failure.as_deref().unwrap_or("the audit has not come to it");
        self.reconstruction
            .binding
            .as_ref()
            .map_or_else(|| refuse(format!("not reconstructed: {why}")), Ok)
    }

    /// The attempt that came furthest.
    pub(crate) fn best(&self) -> Option<&Attempt> {
        self.attempts.iter().max_by_key(|Attempt { verdict, number, .. }| {
            let Levels { function_entered, disputed_code_run, oracle_fired } = verdict.levels;
            // Of those that failed, the latest says what is wrong now.
            let order =
                if verdict.outcome == Outcome::NotMeasured { *number } else { usize::MAX - number };
            (verdict.outcome, function_entered, oracle_fired, disputed_code_run, order)
        })
    }

    pub fn standing(&self) -> Standing {
        let (best, note) =
            (self.best(), self.notes.by_controller.values().max_by_key(|note| note.has_tried));
        let (outcome, reason) = match (self.binding(), best, note) {
            (Err(why), ..) => (Outcome::NotMeasured, why.to_string()),
            (_, Some(best), _) => (best.verdict.outcome, best.verdict.reason.clone()),
            (.., Some(Note { text, has_tried: true })) => (Outcome::Undecided, text.clone()),
            (.., Some(Note { text, .. })) => (Outcome::NotMeasured, text.clone()),
            _ => (Outcome::NotMeasured, "reconstructed, and waiting for a controller".into()),
        };
        Standing {
            id: self.id().into(),
            outcome,
            reason,
            attempts: self.attempts.len(),
            controller: best.map(|own| own.proposal.controller.clone()),
            route: best.and_then(|own| own.proposal.plan.route),
            oracle: best.map(|own| own.proposal.plan.oracle.to_string()),
            levels: best.map(|own| own.verdict.levels).unwrap_or_default(),
            folder: format!("cases/{}", self.path.file_name().unwrap_or_default().display()),
        }
    }

    /// For people to read. flawlab always judges the evidence again.
    fn record_standing(&self) -> Result<()> {
        if let (Some(best), Ok(binding)) = (self.best(), self.binding()) {
            preserve::write_dockerfile(&self.path, binding, best)?;
        }
        Ok(write_manifest(&self.path.join("verdict.json"), &self.standing())?)
    }

    pub(crate) fn note(&mut self, controller: &str, note: Note) -> Result<()> {
        let _lock = self.lock()?;
        self.notes.format = FORMAT;
        self.notes.by_controller.insert(controller.into(), note);
        write_manifest(&self.path.join(NOTES), &self.notes)?;
        self.record_standing()
    }

    /// A machine whose oracle does not work costs the case nothing.
    pub(crate) fn attempts_left(&self) -> usize {
        let made = self.attempts.iter().filter(|own| own.evidence.trigger.dead_oracle.is_none());
        self.audit.budget().attempts.saturating_sub(made.count())
    }

    pub(crate) fn time_left(&self) -> Duration {
        let spent: f64 = self.attempts.iter().map(|own| own.evidence.trigger.seconds).sum();
        Duration::try_from_secs_f64(self.audit.budget().seconds as f64 - spent).unwrap_or_default()
    }

    /// Why it takes no further attempt, if so.
    pub(crate) fn closed(&self) -> Option<String> {
        match self.standing().outcome {
            _ if let Err(why) = self.binding() => Some(why.to_string()),
            outcome if outcome.label().is_some() => Some(format!("the case is {outcome} already")),
            _ if self.attempts_left() == 0 => {
                Some("the case's attempts are spent (--attempts)".into())
            }
            _ if self.time_left().is_zero() => Some(AuditError::OutOfTime.to_string()),
            _ => None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.closed().is_none()
    }

    /// Stages two to six. A plan that was tried is not tried again, unless it could now go further.
    pub(crate) fn attempt(
        &mut self,
        workshop: &Workshop,
        controller: &str,
        mut plan: Plan,
    ) -> Result<&Attempt> {
        plan.check()?;
        let _lock = self.lock()?;
        let binding = self.binding()?;
        if *plan.route.get_or_insert(binding.route()) == Route::Project && binding.history.is_none()
        {
            return refuse("this case has no repository, so its only route is `function`");
        }
        let stands = |Attempt { proposal, evidence, verdict, .. }: &Attempt| {
            let trigger = &evidence.trigger;
            let was_short = trigger
                .search
                .as_ref()
                .is_some_and(|own| own.seconds + 1.0 < workshop.times.search.as_secs_f64());
            proposal.plan == plan
                && (trigger.witness().is_some() || !was_short)
                && (trigger.dead_oracle.is_none() && !trigger.out_of_time)
                && trigger.compiler == workshop.compiler
                && !(workshop.retries_unmeasured && verdict.outcome == Outcome::NotMeasured)
        };
        if let Some(at) = self.attempts.iter().rposition(stands) {
            return Ok(&self.attempts[at]);
        }
        if let Some(why) = self.closed() {
            return refuse(why);
        }

        let (number, settings) = (self.attempts.len() + 1, self.audit.settings());
        let proposal = Proposal { format: FORMAT, controller: controller.into(), plan };
        let mut inputs = Inputs::new();
        for bytes in proposal.plan.input_bytes()? {
            add_input(&mut inputs, bytes);
        }
        preserve::begin(&self.path, number, &proposal)?;
        let trial = Trial {
            workshop,
            binding,
            plan: &proposal.plan,
            repeats: settings.repeats,
            search_seed: Some(seed::number(
                settings.seed,
                &["search", self.id(), &number.to_string()],
            )),
            time: self.time_left(),
        };
        let findings = trial.run(inputs)?;
        let attempt = preserve::finish(&self.path, number, binding, proposal, findings)?;
        self.attempts.push(attempt);
        self.record_standing()?;
        Ok(&self.attempts[number - 1])
    }

    /// Tries a plan that was written beforehand, if the case still takes one.
    pub fn try_plan(&mut self, workshop: &Workshop, plan: &Plan) -> Result<()> {
        if self.is_open() {
            self.attempt(workshop, "outside", plan.clone())?;
        }
        Ok(())
    }

    pub(crate) fn folder_of(&self, attempt: &Attempt) -> PathBuf {
        preserve::folder(&self.path, attempt.number)
    }
}
