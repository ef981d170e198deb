//! Running an audit from start to end.

use std::num::NonZero;
use std::path::Path;

use flawlab_core::{Progress, Sample};

use crate::case::{AuditCase, CaseStatus};
use crate::controllers::generated;
use crate::controllers::llm::LlmController;
use crate::error::{AuditError, RequestError, Result};
use crate::exec::Executor;
use crate::folder::AuditFolder;
use crate::page::write_pages;
use crate::parallel::for_each_case;
use crate::plan_table::PlanTable;
use crate::settings::{AuditSettings, BudgetChanges};
use crate::source::RepositoryTable;
use crate::triage::Triage;

/// Who proposes the plans.
pub enum Controller<'a> {
    /// flawlab generates fuzzing harnesses itself.
    Default,
    /// A model proposes them through tool calls.
    Model(LlmController<'a>),
    /// The cases are only reconstructed and surveyed, for an agent or a person to go on with.
    Outside,
}

/// All that decides what [`run`] does.
pub struct AuditRequest<'a> {
    /// The audit's folder. The work goes on from what is there.
    pub out: &'a Path,
    /// The data set as the user named it. A relative `repo` is also looked for beside it.
    pub data_name: &'a str,
    /// The whole data set, with the samples that are labelled safe.
    pub samples: &'a [Sample],
    pub settings: AuditSettings,
    pub budget: BudgetChanges,
    /// The ids of the samples to audit. If there are none, all that are not labelled safe are audited.
    pub case_ids: &'a [String],
    /// Only a seeded draw of this many is audited.
    pub limit: Option<usize>,
    /// Whether this process works on a case. The others are left to other shards.
    pub is_in_shard: &'a (dyn Fn(&Sample) -> bool + Sync),
    pub repositories: RepositoryTable,
    pub plans: Option<PlanTable>,
    pub controller: Controller<'a>,
    /// How many cases are worked on at once.
    pub jobs: NonZero<usize>,
}

/// Starts or resumes an audit, writes its pages, and returns the status of every case in its folder.
/// The pages are written even if the work stops early.
pub fn run(
    request: &AuditRequest<'_>,
    executor: &Executor,
    progress: &dyn Progress,
) -> Result<Vec<CaseStatus>> {
    let chosen = request.choose_samples()?;
    let audit = AuditFolder::start(
        request.out,
        request.data_name,
        request.samples,
        chosen.iter().map(|sample| sample.id.clone()),
        request.settings.clone(),
        request.budget,
    )?;
    let in_shard = chosen.into_iter().filter(|sample| (request.is_in_shard)(sample));
    let ids = Vec::from_iter(in_shard.map(|sample| sample.id.as_str()));
    let audited = request.most_promising_first(&audit, &ids, executor, progress).and_then(|ids| {
        for_each_case(&audit, &ids, request.jobs, &executor.cancel, progress, |case| {
            request.audit_case(case, executor)
        })
    });
    let statuses = write_pages(&audit);
    audited?;
    statuses
}

impl AuditRequest<'_> {
    /// The samples that become cases, in the data set's order.
    fn choose_samples(&self) -> Result<Vec<&Sample>, RequestError> {
        // A row that is labelled safe has no fix to test it against.
        let mut candidates = Vec::from_iter(self.samples.iter().enumerate());
        candidates.retain(|(_, sample)| sample.label != Some(false));
        if candidates.is_empty() {
            return Err(RequestError::NothingToAudit);
        }
        for id in self.case_ids {
            if candidates.iter().all(|(_, sample)| sample.id != *id) {
                return Err(RequestError::NoVulnerableSample { id: id.clone() });
            }
        }
        if !self.case_ids.is_empty() {
            candidates.retain(|(_, sample)| self.case_ids.contains(&sample.id));
        }
        let limit = self.limit.unwrap_or(usize::MAX);
        let mut rows = flawlab_core::limited(candidates.into_iter(), limit, self.settings.seed);
        rows.sort_unstable();
        Ok(rows.into_iter().map(|row| &self.samples[row]).collect())
    }

    /// Orders the cases by triage, so that an audit that is cut short has done what it could.
    fn most_promising_first<'i>(
        &self,
        audit: &AuditFolder,
        ids: &[&'i str],
        executor: &Executor,
        progress: &dyn Progress,
    ) -> Result<Vec<&'i str>> {
        if ids.len() <= self.jobs.get() {
            return Ok(ids.to_vec());
        }
        let samples = ids.iter().map(|id| audit.sample(id)).collect::<Result<Vec<_>>>()?;
        let triage = Triage::new(&self.repositories, false, &executor.cancel);
        let prospects = match triage.judge_all(&samples, progress) {
            // The first case says that it was interrupted, and how to go on.
            Err(AuditError::Cancelled) => return Ok(ids.to_vec()),
            prospects => prospects?,
        };
        let mut ordered = Vec::from_iter(prospects.iter().map(|case| case.prospect).zip(ids));
        ordered.sort_by_key(|(prospect, _)| *prospect);
        Ok(ordered.into_iter().map(|(_, id)| *id).collect())
    }

    fn audit_case(&self, case: &mut AuditCase, executor: &Executor) -> Result<()> {
        // It is no use to fetch a kernel or a browser unless someone may have a plan for its build.
        let may_have_plan = !matches!(self.controller, Controller::Default)
            || self.plans.as_ref().is_some_and(|table| table.by_id.contains_key(case.id()));
        let candidates = self.repositories.candidates(&case.sample).into_iter();
        let repos = candidates.filter(|it| may_have_plan || !it.is_too_large).map(|it| it.repo);
        case.reconstruct(&Vec::from_iter(repos), &executor.cancel)?;
        case.retry_old_plan(executor)?;
        if let Some(table) = &self.plans
            && let Some(plan) = table.by_id.get(case.id())
            && case.is_open()
        {
            case.attempt(executor, table.author, plan.clone())?;
        }
        match &self.controller {
            Controller::Default => generated::control(case, executor),
            Controller::Model(model) => {
                generated::survey(case, executor)?;
                model.control(case, executor)
            }
            Controller::Outside => generated::survey(case, executor),
        }
    }
}
