//! Whole audits of functions that come with their fix.
#![cfg(test)]
#![cfg(target_os = "linux")]

use std::num::NonZero;
use std::path::Path;
use std::time::Duration;

use flawlab_audit::{
    AuditError, AuditFolder, AuditRequest, AuditSettings, BudgetChanges, CaseOutcome, Controller,
    Executor, ReasonCode, RequestError, Timeouts, replay, run,
};
use flawlab_core::{Cancel, Progress, Sample};
use flawlab_exec::{Isolation, Sandbox};

struct NoProgress;

impl Progress for NoProgress {
    fn begin(&self, _: &str, _: usize, _: usize) {}
    fn advance(&self, _: bool) {}
    fn end(&self) {}
}

fn executor(cancel: Cancel) -> Executor {
    let sandbox = Sandbox {
        isolation: Isolation::Bubblewrap,
        image: String::new(),
        toolchains: Vec::new(),
        memory_bytes: 4 << 30,
        processes: 512,
        output_bytes: 64 << 20,
    };
    let generous = Duration::from_secs(300);
    let timeouts = Timeouts { build: generous, run: generous, search: Duration::from_secs(1) };
    Executor::new(sandbox, timeouts, cancel).unwrap()
}

/// A function that reads before its string, and the same without a fix.
fn samples() -> [Sample; 2] {
    let code = "int first(const char *text) { return text[-1]; }";
    let sample = |id: &str, fixed| Sample {
        id: id.into(),
        code: code.into(),
        fixed,
        label: Some(true),
        ..Sample::default()
    };
    [sample("fixed", Some(code.replace("-1", "0"))), sample("alone", None)]
}

fn request<'a>(out: &'a Path, samples: &'a [Sample]) -> AuditRequest<'a> {
    AuditRequest {
        out,
        data_name: "data.jsonl",
        samples,
        settings: AuditSettings { repeats: 2, ..AuditSettings::default() },
        budget: BudgetChanges::default(),
        case_ids: &[],
        limit: None,
        is_in_shard: &|_| true,
        repositories: Default::default(),
        plans: None,
        controller: Controller::Default,
        jobs: NonZero::<usize>::MIN,
    }
}

#[test]
#[ignore = "needs bwrap, clang and LLVM"]
fn a_fault_that_the_fix_removes_is_confirmed_and_replays() {
    let (folder, samples) = (tempfile::tempdir().unwrap(), samples());
    let executor = executor(Cancel::default());
    let statuses = run(&request(folder.path(), &samples), &executor, &NoProgress).unwrap();
    let reasons = Vec::from_iter(statuses.iter().map(|status| status.reason_code));
    assert_eq!(reasons, [ReasonCode::FaultInExtractedFunction, ReasonCode::NoFix], "{statuses:?}");

    let audit = AuditFolder::open(folder.path()).unwrap();
    let results =
        replay(&audit, &audit.ids(), NonZero::<usize>::MIN, &executor, &NoProgress).unwrap();
    let outcomes = Vec::from_iter(results.iter().map(|result| result.outcome));
    assert_eq!(outcomes, [None, Some(CaseOutcome::Confirmed)]);
}

#[test]
#[ignore = "needs bwrap"]
fn an_unknown_case_is_refused_and_an_interrupted_audit_leaves_its_page() {
    let (folder, samples) = (tempfile::tempdir().unwrap(), samples());
    let cancel = Cancel::default();
    let executor = executor(cancel.clone());
    let unknown = AuditRequest { case_ids: &["other".into()], ..request(folder.path(), &samples) };
    let refusal = run(&unknown, &executor, &NoProgress).unwrap_err();
    assert!(matches!(refusal, AuditError::Request(RequestError::NoVulnerableSample { .. })));

    cancel.cancel();
    let stop = run(&request(folder.path(), &samples), &executor, &NoProgress).unwrap_err();
    assert!(stop.is_resumable());
    assert_eq!(stop.to_string(), "fixed: interrupted; the same command goes on from there");
    assert!(folder.path().join("index.html").exists());
}
