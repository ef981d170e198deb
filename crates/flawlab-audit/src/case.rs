//! One labelled function, with the history of attempts on it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use flawlab_core::{Cancel, Sample, seed};
use flawlab_store::{Lock, StoreError, read_manifest, write_manifest};
use serde::{Deserialize, Serialize};

use crate::attempt::{self, Attempt, Proposal};
use crate::dockerfile::write_dockerfile;
use crate::entry::why_text_is_no_entry;
use crate::error::{AuditError, NO_FIX, NO_REPOSITORY, RequestError, Result};
use crate::evidence::BuildKind;
use crate::exec::Executor;
use crate::experiment::{Experiment, Inputs, add_input};
use crate::format::{FORMAT, RECONSTRUCT};
use crate::outcome::{CaseOutcome, Stage};
use crate::plan::{Plan, Route};
use crate::reason::{Reason, ReasonCode};
use crate::settings::{AuditSettings, CaseBudget};
use crate::source::CaseSource;
use crate::survey::{Survey, Surveyor};
use crate::verdict::EvidenceLevels;

pub(crate) const DEFAULT_CONTROLLER: &str = "default";
const NOTES: &str = "notes.json";
const SURVEY: &str = "survey.json";

/// The stored result of reconstructing a case: its source, or why there is none.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Reconstruction {
    format: u32,
    id: String,
    #[serde(rename = "binding")]
    source: Option<CaseSource>,
    failure: Option<String>,
}

/// Why a controller stopped without a decision.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Note {
    text: String,
    /// This is false if it could not even begin.
    has_tried: bool,
    #[serde(default = "ReasonCode::old_rules")]
    code: ReasonCode,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Notes {
    format: u32,
    by_controller: BTreeMap<String, Note>,
}

/// A case's outcome so far, and what that rests on.
#[derive(Debug, Clone, Serialize)]
pub struct CaseStatus {
    pub id: String,
    pub outcome: CaseOutcome,
    pub reason: String,
    pub reason_code: ReasonCode,
    pub stage: Stage,
    /// The function through which the fault was reached.
    pub entry: Option<String>,
    /// Whether the function's text was all that could be run, or all that was.
    pub text_only: bool,
    /// Whether the outcome was made under the rules of format 1, and so settles no label.
    pub old_rules: bool,
    pub attempts: usize,
    /// This and the next three fields describe the attempt that came furthest.
    pub controller: Option<String>,
    pub route: Option<Route>,
    pub oracle: Option<String>,
    pub levels: EvidenceLevels,
    /// The case's folder, from that of the audit.
    pub folder: String,
}

/// A sample that is being audited, with all that its folder holds.
pub struct AuditCase {
    pub(crate) sample: Sample,
    pub(crate) path: PathBuf,
    pub(crate) settings: AuditSettings,
    pub(crate) budget: CaseBudget,
    reconstruction: Reconstruction,
    notes: Notes,
    survey: Option<Survey>,
    pub(crate) attempts: Vec<Attempt>,
}

impl AuditCase {
    pub(crate) fn load(
        sample: Sample,
        path: PathBuf,
        settings: AuditSettings,
        budget: CaseBudget,
    ) -> Result<Self> {
        let reconstruction: Reconstruction =
            read_manifest(&path.join(RECONSTRUCT), FORMAT)?.unwrap_or_default();
        let notes = read_manifest(&path.join(NOTES), FORMAT)?.unwrap_or_default();
        let attempts = match &reconstruction.source {
            Some(source) => attempt::load(&path, source)?,
            None => Vec::new(),
        };
        let survey = read_manifest(&path.join(SURVEY), FORMAT)?;
        Ok(Self { sample, path, settings, budget, reconstruction, notes, survey, attempts })
    }

    /// Waits for any other process that works on it, and takes in what that stored.
    fn lock(&mut self) -> Result<Lock> {
        std::fs::create_dir_all(&self.path).map_err(StoreError::writing(&self.path))?;
        let lock = Lock::acquire(&self.path.join(".lock"))?;
        *self =
            Self::load(self.sample.clone(), self.path.clone(), self.settings.clone(), self.budget)?;
        Ok(lock)
    }

    pub fn id(&self) -> &str {
        &self.sample.id
    }

    /// Finds and stores the source of both revisions. After a failure it tries again, since a
    /// network may have been down.
    pub(crate) fn reconstruct(&mut self, repos: &[String], cancel: &Cancel) -> Result<()> {
        if self.reconstruction.source.is_some() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let (source, failure) = match CaseSource::reconstruct(&self.sample, repos, cancel) {
            Ok(source) => (Some(source), None),
            Err(AuditError::Source(cause)) => (None, Some(cause.to_string())),
            Err(other) => return Err(other),
        };
        if let Some(source) = &source {
            attempt::write_source(&self.path, source)?;
        }
        self.reconstruction =
            Reconstruction { format: FORMAT, id: self.id().into(), source, failure };
        write_manifest(&self.path.join(RECONSTRUCT), &self.reconstruction)?;
        self.record_status()
    }

    pub(crate) fn source(&self) -> Result<&CaseSource, RequestError> {
        let Reconstruction { source, failure, .. } = &self.reconstruction;
        source.as_ref().ok_or_else(|| RequestError::NotReconstructed { failure: failure.clone() })
    }

    pub(crate) fn surveyed(&self) -> Option<&Survey> {
        self.survey.as_ref()
    }

    /// Runs and stores the survey of its project's programs, unless it has one.
    pub(crate) fn survey(
        &mut self,
        surveyor: &Surveyor<'_>,
        executor: &Executor,
    ) -> Result<&Survey> {
        let _lock = self.lock()?;
        let stored = self.survey.take();
        let survey = match stored.filter(|it| it.failure.is_none() || !executor.retries_unmeasured)
        {
            Some(stored) => stored,
            None => {
                tracing::info!("{}: looking for programs that reach the function", self.id());
                let survey =
                    Survey { format: FORMAT, ..surveyor.survey(executor, self.time_left())? };
                write_manifest(&self.path.join(SURVEY), &survey)?;
                survey
            }
        };
        Ok(self.survey.insert(survey))
    }

    /// The furthest that any attempt came.
    fn stage(&self, outcome: CaseOutcome) -> Stage {
        let any = |test: fn(&Attempt) -> bool| self.attempts.iter().any(test);
        let is_built = |attempt: &Attempt| {
            let record = attempt.evidence.trigger.builds.get(&BuildKind::Old);
            record.is_some_and(|record| record.failure.is_none())
        };
        match self.source() {
            Err(_) => Stage::Listed,
            _ if outcome.label().is_some() => Stage::Decided,
            _ if any(|it| it.verdict.levels.disputed_code_run) => Stage::ChangedCodeRun,
            _ if any(|it| it.verdict.levels.function_entered) => Stage::Entered,
            _ if any(is_built) || self.surveyed().is_some_and(|it| it.failure.is_none()) => {
                Stage::Built
            }
            _ => Stage::Found,
        }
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
        let attempts =
            self.attempts.iter().filter(|attempt| attempt.is_under_old_rules() == is_old);
        attempts.max_by_key(|Attempt { verdict, number, .. }| {
            let EvidenceLevels { function_entered, disputed_code_run, oracle_fired } =
                verdict.levels;
            // Of those that failed, the latest says what is wrong now.
            let order = if verdict.outcome == CaseOutcome::NotMeasured {
                *number
            } else {
                usize::MAX - number
            };
            let has_entry = verdict.entry.is_some();
            (verdict.outcome, function_entered, has_entry, oracle_fired, disputed_code_run, order)
        })
    }

    /// Its outcome and the reason for that, as long as it has no attempt.
    fn reason_without_attempt(&self) -> (CaseOutcome, Reason) {
        let is_old = self.is_under_old_rules();
        let notes = self.notes.by_controller.values();
        let notes = notes.filter(|note| (note.code == ReasonCode::OldRules) == is_old);
        let failure = self.reconstruction.failure.as_deref();
        let reason = match (self.source(), notes.max_by_key(|note| note.has_tried)) {
            (Err(why), _) => {
                let code = match failure {
                    None => ReasonCode::NotTried,
                    Some(NO_FIX) => ReasonCode::NoFix,
                    Some(NO_REPOSITORY) => ReasonCode::RepositoryUnavailable,
                    Some(why) if why.starts_with(flawlab_repo::NOT_FETCHED) => {
                        ReasonCode::RepositoryUnavailable
                    }
                    Some(_) => ReasonCode::NotReconstructed,
                };
                Reason::new(code, why.to_string())
            }
            (Ok(source), _) if !is_old && let Some(reason) = why_text_is_no_entry(source) => reason,
            (_, Some(Note { text, has_tried, code })) => {
                let outcome =
                    if *has_tried { CaseOutcome::Undecided } else { CaseOutcome::NotMeasured };
                return (outcome, Reason::new(*code, text));
            }
            _ => Reason::new(ReasonCode::NotTried, "reconstructed, and waiting for a controller"),
        };
        (reason.code.outcome(), reason)
    }

    pub fn status(&self) -> CaseStatus {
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
        CaseStatus {
            id: self.id().into(),
            outcome,
            reason: reason.text,
            reason_code: reason.code,
            stage: self.stage(outcome),
            entry: best.and_then(|attempt| attempt.verdict.entry.clone()),
            text_only: route.or(self.source().ok().map(CaseSource::route)) == Some(Route::Function),
            old_rules,
            attempts: self.attempts.len(),
            controller: best.map(|attempt| attempt.proposal.controller.clone()),
            route,
            oracle: best.map(|attempt| attempt.proposal.plan.oracle.to_string()),
            levels: best.map(|attempt| attempt.verdict.levels).unwrap_or_default(),
            folder: format!("cases/{}", self.path.file_name().unwrap_or_default().display()),
        }
    }

    /// Writes the status and the Dockerfile for people to read. flawlab always judges the evidence
    /// again.
    fn record_status(&self) -> Result<()> {
        if let (Some(best), Ok(source)) = (self.best(), self.source()) {
            write_dockerfile(&self.path, source, best)?;
        }
        Ok(write_manifest(&self.path.join("verdict.json"), &self.status())?)
    }

    /// Notes it, and returns true, if no plan could decide the case. That spares a controller its
    /// work.
    pub(crate) fn rule_out(&mut self, controller: &str) -> Result<bool> {
        let Some(reason) = why_text_is_no_entry(self.source()?) else { return Ok(false) };
        self.note(controller, reason)?;
        Ok(true)
    }

    /// Stores why a controller stopped without a decision.
    pub(crate) fn note(&mut self, controller: &str, Reason { code, text }: Reason) -> Result<()> {
        let note = Note { text, has_tried: code.outcome() == CaseOutcome::Undecided, code };
        let _lock = self.lock()?;
        self.notes.format = FORMAT;
        self.notes.by_controller.insert(controller.into(), note);
        write_manifest(&self.path.join(NOTES), &self.notes)?;
        self.record_status()
    }

    /// How many more plans it takes. An attempt on a machine whose oracle does not work is not
    /// counted.
    pub(crate) fn attempts_left(&self) -> usize {
        let made = self
            .current_attempts()
            .filter(|attempt| attempt.evidence.trigger.oracle_failure.is_none());
        self.budget.attempts.saturating_sub(made.count())
    }

    pub(crate) fn time_left(&self) -> Duration {
        let spent: f64 =
            self.current_attempts().map(|attempt| attempt.evidence.trigger.seconds).sum();
        let spent = spent + self.surveyed().map_or(0.0, |survey| survey.seconds);
        Duration::try_from_secs_f64(self.budget.seconds as f64 - spent).unwrap_or_default()
    }

    /// Refuses if the case takes no further attempt.
    fn ensure_open(&self) -> Result<(), RequestError> {
        self.source()?;
        let outcome = self.status().outcome;
        if self.is_under_old_rules() {
            Ok(())
        } else if outcome.label().is_some() {
            Err(RequestError::AlreadyDecided(outcome))
        } else if self.attempts_left() == 0 {
            Err(RequestError::AttemptsSpent)
        } else if self.time_left().is_zero() {
            Err(RequestError::TimeSpent)
        } else {
            Ok(())
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.ensure_open().is_ok()
    }

    /// Builds, runs, judges and stores a plan. One that was tried is not tried again, unless it
    /// could now go further.
    pub(crate) fn attempt(
        &mut self,
        executor: &Executor,
        controller: &str,
        mut plan: Plan,
    ) -> Result<&Attempt> {
        plan.check()?;
        let _lock = self.lock()?;
        let source = self.source()?;
        let route = *plan.route.get_or_insert(source.route());
        if (route == Route::Project || plan.program.is_some()) && source.history.is_none() {
            return Err(RequestError::NoProjectRoute.into());
        }
        if let Some(at) =
            self.attempts.iter().rposition(|attempt| is_reusable(attempt, &plan, executor))
        {
            tracing::info!("{}: reusing attempt {}, which had the same plan", self.id(), at + 1);
            return Ok(&self.attempts[at]);
        }
        self.ensure_open()?;

        let number = self.attempts.len() + 1;
        tracing::info!(
            "{}: attempt {number} by {controller}, with the oracle {}",
            self.id(),
            plan.oracle
        );
        let proposal = Proposal { format: FORMAT, controller: controller.into(), plan };
        let mut inputs = Inputs::new();
        for bytes in proposal.plan.input_bytes()? {
            add_input(&mut inputs, bytes);
        }
        attempt::begin(&self.path, number, &proposal)?;
        let experiment = Experiment {
            executor,
            source,
            plan: &proposal.plan,
            repeats: self.settings.repeats,
            seed: self.seed_of(number),
            is_replay: false,
            time: self.time_left(),
        };
        let result = experiment.run(inputs)?;
        let attempt = attempt::finish(&self.path, number, source, proposal, result)?;
        tracing::info!("{}: attempt {number} is {}", self.id(), attempt.verdict.reason_code);
        self.attempts.push(attempt);
        self.record_status()?;
        Ok(&self.attempts[number - 1])
    }

    pub(crate) fn seed_of(&self, attempt: usize) -> u64 {
        seed::number(self.settings.seed, &["search", self.id(), &attempt.to_string()])
    }

    /// Tries the best plan of format 1 again under today's rules, with the inputs that it found.
    /// The old attempts stay as they are.
    pub(crate) fn retry_old_plan(&mut self, executor: &Executor) -> Result<()> {
        let Some(old) = self.best().filter(|attempt| attempt.is_under_old_rules()) else {
            return Ok(());
        };
        let Proposal { controller, mut plan, .. } = old.proposal.clone();
        // The default controller writes its plans afresh, through entries.
        if controller == DEFAULT_CONTROLLER {
            return Ok(());
        }
        let witness = old.evidence.trigger.witness().filter(|_| plan.search);
        let inputs = old.files("inputs")?;
        if let Some(bytes) = witness.and_then(|(result, _)| inputs.get(&result.input)) {
            plan.hex_inputs.push(flawlab_store::hex(bytes));
        }
        match self.attempt(executor, &controller, plan) {
            Err(error) if !error.is_refusal() => Err(error),
            _ => Ok(()),
        }
    }
}

/// Whether `attempt` tried the same plan, and trying it again on this machine could get no further.
fn is_reusable(attempt: &Attempt, plan: &Plan, executor: &Executor) -> bool {
    let Attempt { proposal, evidence, verdict, .. } = attempt;
    let trigger = &evidence.trigger;
    let fuzzed_less = trigger
        .search
        .as_ref()
        .is_some_and(|stats| stats.seconds + 1.0 < executor.timeouts.search.as_secs_f64());
    proposal.format == FORMAT
        && proposal.plan == *plan
        && (trigger.witness().is_some() || !fuzzed_less)
        && trigger.oracle_failure.is_none()
        && !trigger.out_of_time
        && trigger.compiler == executor.compiler
        && !(executor.retries_unmeasured && verdict.outcome == CaseOutcome::NotMeasured)
}
