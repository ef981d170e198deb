//! Building and running the cases of an audit.

use std::num::NonZero;
use std::path::Path;

use flawlab_audit::controllers::llm::LlmController;
use flawlab_audit::{
    AuditError, AuditFolder, AuditRequest, AuditSettings, BudgetChanges, CaseStatus, Controller,
    PlanTable, ReplayResult,
};
use flawlab_core::Sample;
use flawlab_exec::script::scratch_folder;
use flawlab_request::audit::{
    AuditRunRequest, CaseOptions, ControllerChoice, ReplayRequest, RouteChoice,
};
use flawlab_request::options::is_starter;
use flawlab_request::public_name;
use flawlab_store::SizeLimit;
use flawlab_store::text::read_text;

use super::repositories::read_repositories;
use super::sandbox::start_sandbox;
use crate::error::{CommandError, InputError};
use crate::files::load_data;
use crate::host::Host;
use crate::models::ModelOpener;

/// Starts or resumes an audit, and returns the status of every case in its folder.
pub fn run(request: &AuditRunRequest, host: &Host) -> Result<Vec<CaseStatus>, CommandError> {
    request.check()?;
    let samples = match &request.data {
        Some(name) if !is_starter(name) => load_data(name, &request.data_options, host)?.samples,
        _ => flawlab_data::starter(),
    };
    let plans = request.plans.as_deref().map(|path| read_plans(path, &samples)).transpose()?;
    let repositories = read_repositories(request.repos.as_deref())?;
    let opener = ModelOpener::new(&request.model_options, host);
    let model = match &request.model {
        Some(spec) => Some((public_name(spec), opener.open_generator(spec, "--model")?)),
        None => None,
    };
    let controller = match &model {
        Some((name, model)) => Controller::Model(LlmController {
            name,
            model: &**model,
            max_output: request.max_output,
        }),
        None if request.controller == Some(ControllerChoice::Outside) => Controller::Outside,
        None => Controller::Default,
    };
    host.start_cancellable_work();
    let executor = start_sandbox(&request.sandbox_options, host)?.retrying(request.retry);

    let audit = AuditRequest {
        out: &request.out,
        data_name: request.data.as_deref().unwrap_or("the starter set"),
        samples: &samples,
        settings: AuditSettings {
            data_hash: flawlab_data::fingerprint(&samples),
            functions_only: request.route == RouteChoice::Function,
            repeats: request.repeats,
            seed: request.seed,
        },
        budget: BudgetChanges {
            attempts: request.attempts,
            seconds: request.case_seconds,
            tokens: request.case_tokens,
        },
        case_ids: &request.case_options.cases,
        limit: request.limit,
        is_in_shard: &|sample| request.shard.holds(sample),
        repositories,
        plans,
        controller,
        jobs: jobs(&request.case_options),
    };
    let statuses = flawlab_audit::run(&audit, &executor, &*host.progress);
    if let Some((name, model)) = &model {
        let observed = model.observed();
        for warning in observed.warnings.iter().chain(&observed.mixed_providers()) {
            host.warn(&format!("{name}: {warning}"));
        }
    }
    Ok(statuses?)
}

/// Builds and runs the stored evidence again, and returns how each case ends now.
pub fn replay(request: &ReplayRequest, host: &Host) -> Result<Vec<ReplayResult>, CommandError> {
    request.check()?;
    let audit = AuditFolder::open(&request.audit)?;
    host.start_cancellable_work();
    // A replay trusts nothing that an earlier build has left.
    let cache = scratch_folder().map_err(AuditError::Scratch)?;
    let executor = start_sandbox(&request.sandbox_options, host)?.caching_in(cache.path().into());
    let ids = match request.case_options.cases.as_slice() {
        [] => audit.ids(),
        chosen => chosen.iter().map(String::as_str).collect(),
    };
    let jobs = jobs(&request.case_options);
    Ok(flawlab_audit::replay(&audit, &ids, jobs, &executor, &*host.progress)?)
}

fn jobs(options: &CaseOptions) -> NonZero<usize> {
    NonZero::new(options.jobs.unwrap_or_else(rayon::current_num_threads))
        .unwrap_or(NonZero::<usize>::MIN)
}

fn read_plans(path: &Path, samples: &[Sample]) -> Result<PlanTable, CommandError> {
    let plans = if is_starter(path) {
        PlanTable::starter(samples)
    } else {
        PlanTable::parse(&read_text(path, SizeLimit::TEXT)?, samples)
    };
    Ok(plans.map_err(|source| InputError::Plan { path: path.to_owned(), source })?)
}
