//! One labelled function, with the history of attempts on it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use flawlab_core::{Cancel, Sample, seed};
use flawlab_store::{Lock, StoreError, read_manifest, write_manifest};
use serde::{Deserialize, Serialize};

use crate::bench::Workshop;
use crate::entry::obstacle_in_text;
use crate::error::{AuditError, Result, refuse};
use crate::folder::{FORMAT, Folder};
use crate::plan::{Plan, Route};
use crate::preserve::{self, Attempt, Proposal};
use crate::reason::{Reason, ReasonCode};
use crate::source::{Binding, NO_FIX, NOT_FETCHED};
use crate::trial::{Inputs, Trial, add_input};
use crate::verdict::{Levels, Outcome};

pub(crate) const RECONSTRUCT: &str = "reconstruct.json";
pub(crate) const DEFAULT_CONTROLLER: &str = "default";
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
struct Note {
    text: String,
    /// Otherwise it could not even begin.
    has_tried: bool,
    #[serde(default = "ReasonCode::old_rules")]
    code: ReasonCode,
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
    pub reason_code: ReasonCode,
    /// The function through which the fault was reached.
    pub entry: Option<String>,
    /// The function's own text was all that could be, or was, run.
    pub text_only: bool,
    /// The outcome was made under the rules of format 1, and settles no label.
    pub old_rules: bool,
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

    fn current_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.attempts.iter().filter(|attempt| !attempt.is_under_old_rules())
    }

    /// Whether no controller has been at it since it was stored in format 1.
    fn is_under_old_rules(&self) -> bool {
        let mut notes = self.notes.by_controller.values();
        (1..FORMAT).contains(&self.reconstruction.format)
            && self.current_attempts().next().is_none()
            && notes.all(|note| note.code == ReasonCode::OldRules)
    }

    /// The attempt that came furthest, under the rules that the case stands under.
    pub(crate) fn best(&self) -> Option<&Attempt> {
        let is_old = self.is_under_old_rules();
        let attempts = self.attempts.iter().filter(|it| it.is_under_old_rules() == is_old);
        attempts.max_by_key(|Attempt { verdict, number, .. }| {
            let Levels { function_entered, disputed_code_run, oracle_fired } = verdict.levels;
            // Of those that failed, the latest says what is wrong now.
            let order =
                if verdict.outcome == Outcome::NotMeasured { *number } else { usize::MAX - number };
            let has_entry = verdict.entry.is_some();
            (verdict.outcome, function_entered, has_entry, oracle_fired, disputed_code_run, order)
        })
    }

    /// Why it stands where it does, as long as it has no attempt.
    fn reason_without_attempt(&self) -> (Outcome, Reason) {
        let is_old = self.is_under_old_rules();
        let notes = self.notes.by_controller.values();
        let notes = notes.filter(|note| (note.code == ReasonCode::OldRules) == is_old);
        let failure = self.reconstruction.failure.as_deref();
        let reason = match (self.binding(), notes.max_by_key(|note| note.has_tried)) {
            (Err(why), _) => {
                let code = match failure {
                    None => ReasonCode::NotTried,
                    Some(NO_FIX) => ReasonCode::NoFix,
                    Some(why) if why.starts_with(NOT_FETCHED) => ReasonCode::RepositoryUnavailable,
                    Some(_) => ReasonCode::NotReconstructed,
                };
                Reason::new(code, why.to_string())
            }
            (Ok(binding), _) if !is_old && let Some(reason) = obstacle_in_text(binding) => reason,
            (_, Some(Note { text, has_tried, code })) => {
                let outcome = if *has_tried { Outcome::Undecided } else { Outcome::NotMeasured };
                return (outcome, Reason::new(*code, text));
            }
            _ => Reason::new(ReasonCode::NotTried, "reconstructed, and waiting for a controller"),
        };
        (reason.code.outcome(), reason)
    }

    pub fn standing(&self) -> Standing {
        let (best, old_rules) = (self.best(), self.is_under_old_rules());
        let (outcome, mut reason) = match best.map(|attempt| &attempt.verdict) {
            Some(verdict) => (verdict.outcome, Reason::new(verdict.reason_code, &verdict.reason)),
            None => self.reason_without_attempt(),
        };
        if old_rules {
            reason =
                Reason::new(ReasonCode::OldRules, format!("under the old rules: {}", reason.text));
        }
        let route = best.and_then(|attempt| attempt.proposal.plan.route);
        Standing {
            id: self.id().into(),
            outcome,
            reason: reason.text,
            reason_code: reason.code,
            entry: best.and_then(|attempt| attempt.verdict.entry.clone()),
            text_only: route.or(self.binding().ok().map(Binding::route)) == Some(Route::Function),
            old_rules,
            attempts: self.attempts.len(),
            controller: best.map(|own| own.proposal.controller.clone()),
            route,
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

    /// Notes it, and says so, if no plan could decide the case. That spares a controller its work.
    pub(crate) fn rule_out(&mut self, controller: &str) -> Result<bool> {
        let Some(reason) = obstacle_in_text(self.binding()?) else { return Ok(false) };
        self.note(controller, reason).map(|()| true)
    }

    pub(crate) fn note(&mut self, controller: &str, Reason { code, text }: Reason) -> Result<()> {
        let note = Note { text, has_tried: code.outcome() == Outcome::Undecided, code };
        let _lock = self.lock()?;
        self.notes.format = FORMAT;
        self.notes.by_controller.insert(controller.into(), note);
        write_manifest(&self.path.join(NOTES), &self.notes)?;
        self.record_standing()
    }

    /// A machine whose oracle does not work costs the case nothing.
    pub(crate) fn attempts_left(&self) -> usize {
        let made = self.current_attempts().filter(|own| own.evidence.trigger.dead_oracle.is_none());
        self.audit.budget().attempts.saturating_sub(made.count())
    }

    pub(crate) fn time_left(&self) -> Duration {
        let spent: f64 = self.current_attempts().map(|own| own.evidence.trigger.seconds).sum();
        Duration::try_from_secs_f64(self.audit.budget().seconds as f64 - spent).unwrap_or_default()
    }

    /// Why it takes no further attempt, if so.
    pub(crate) fn closed(&self) -> Option<String> {
        match self.standing().outcome {
            _ if let Err(why) = self.binding() => Some(why.to_string()),
            _ if self.is_under_old_rules() => None,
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
            proposal.format == FORMAT
                && proposal.plan == plan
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
            seed: self.seed_of(number),
            is_replay: false,
            time: self.time_left(),
        };
        let findings = trial.run(inputs)?;
        let attempt = preserve::finish(&self.path, number, binding, proposal, findings)?;
        self.attempts.push(attempt);
        self.record_standing()?;
        Ok(&self.attempts[number - 1])
    }

    pub(crate) fn seed_of(&self, attempt: usize) -> u64 {
        seed::number(self.audit.settings().seed, &["search", self.id(), &attempt.to_string()])
    }

    /// Tries the best plan of format 1 again under today's rules, with the inputs that it found.
    /// The old attempts stay as they are.
    pub fn retry_old_plan(&mut self, workshop: &Workshop) -> Result<()> {
        let Some(old) = self.best().filter(|attempt| attempt.is_under_old_rules()) else {
            return Ok(());
        };
        let Proposal { controller, mut plan, .. } = old.proposal.clone();
        // The default controller writes its plans afresh, through entries.
        if controller == DEFAULT_CONTROLLER {
            return Ok(());
        }
        let witness = old.evidence.trigger.witness().filter(|_| plan.search);
        if let Some(bytes) =
            old.files(&self.path, "inputs")?.get(witness.map_or("", |it| &it.0.input))
        {
            plan.hex_inputs.push(bytes.iter().map(|byte| format!("{byte:02x}")).collect());
        }
        match self.attempt(workshop, &controller, plan) {
            Ok(_) | Err(AuditError::Refused(_)) => Ok(()),
            Err(other) => Err(other),
        }
    }

    /// Tries a plan that was written beforehand, if the case still takes one.
    pub fn try_plan(&mut self, workshop: &Workshop, controller: &str, plan: &Plan) -> Result<()> {
        if self.is_open() {
            self.attempt(workshop, controller, plan.clone())?;
        }
        Ok(())
    }

    pub(crate) fn folder_of(&self, attempt: &Attempt) -> PathBuf {
        preserve::folder(&self.path, attempt.number)
    }
}
