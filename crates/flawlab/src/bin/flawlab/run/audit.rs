//! `flawlab audit`

use flawlab::commands::audit::{self, McpServer};
use flawlab::commands::{CommandError, Host};
use flawlab::request::audit::{
    AuditRunRequest, CaseAddress, ReplayRequest, SampleRequest, ShowRequest, TriageRequest,
};
use flawlab::request::options::is_starter;
use flawlab_audit::{AuditSummary, CaseStatus, ReplayResult, TriageSummary};
use flawlab_core::printable;
use flawlab_store::StoreError;
use serde_json::json;

use crate::arguments::AuditCommand;
use crate::exit::Exit;
use crate::terminal::{log, print, print_code, print_json, print_result, print_text};

pub fn command(command: &AuditCommand, host: &Host) -> Result<Exit, CommandError> {
    match command {
        AuditCommand::Triage(request) => triage(request, host)?,
        AuditCommand::Run(request) => run(request, host)?,
        AuditCommand::Replay(request) => return replay(request, host),
        AuditCommand::Apply(request) => {
            let corrected = audit::apply(request, host)?;
            if !flawlab_data::is_stream(&request.output_path()) {
                print_result(&corrected, request.json)?;
            }
        }
        AuditCommand::Sample(request) => sample(request)?,
        AuditCommand::Agree(request) => print_result(&audit::agree(request, host)?, request.json)?,
        AuditCommand::Show(request) => show(request, host)?,
        AuditCommand::Read(request) => print_reply(&audit::read(request, host)?)?,
        AuditCommand::Search(request) => print_reply(&audit::search(request, host)?)?,
        AuditCommand::Try(request) => print_reply(&audit::try_plan(request, host)?)?,
        AuditCommand::Mcp(request) => {
            let server = McpServer::open(request, host)?;
            print(|out| server.serve(std::io::stdin().lock(), out))?;
            server.finish()?;
        }
        AuditCommand::Skill => print_text(flawlab_audit::RULES)?,
    }
    Ok(Exit::Done)
}

fn triage(request: &TriageRequest, host: &Host) -> Result<(), CommandError> {
    let cases = audit::triage(request, host)?;
    let summary = TriageSummary::of(&cases);
    if request.json {
        let mut all = json!(summary);
        all["cases"] = json!(cases);
        return Ok(print_json(&all)?);
    }
    print(|out| write!(out, "{summary}"))?;
    log("This is read from the source alone. --json gives each row's route, or what it lacks.");
    Ok(())
}

fn run(request: &AuditRunRequest, host: &Host) -> Result<(), CommandError> {
    print_statuses(&audit::run(request, host)?, request.case_options.json)?;
    if request.data.as_ref().is_none_or(is_starter) && request.plans.is_none() {
        log("The starter set has model-written plans for the harder cases: add --plans starter.");
    }
    log(&format!("The evidence: {}", request.out.join("index.html").display()));
    Ok(())
}

fn replay(request: &ReplayRequest, host: &Host) -> Result<Exit, CommandError> {
    let cases = audit::replay(request, host)?;
    let replayed = cases.iter().filter(|case| case.outcome.is_some()).count();
    let differing = cases.iter().filter(|case| case.differs()).count();
    if request.case_options.json {
        print_json(&json!({"cases": cases, "replayed": replayed, "differing": differing}))?;
    } else {
        print(|out| cases.iter().try_for_each(|case| writeln!(out, "{}", replay_line(case))))?;
    }
    log(&format!("{replayed} replayed, of which {differing} differ"));
    Ok(Exit::with_findings(differing > 0))
}

fn replay_line(case: &ReplayResult) -> String {
    let (id, stored) = (printable(&case.id), case.stored);
    match case.outcome {
        Some(now) if case.differs() => {
            format!("DIFFERS  {id}: was {stored}, and is {now}: {}", printable(&case.reason))
        }
        Some(_) => format!("same     {id}: {stored}"),
        None => format!("skipped  {id}: {stored}, with no finished attempt"),
    }
}

fn sample(request: &SampleRequest) -> Result<(), CommandError> {
    let drawn = audit::sample(request)?;
    if request.output.is_none() {
        print(|out| flawlab_audit::write_sheet(&drawn, false, out))?;
    }
    log(&format!(
        "{} cases. Have each `label` set to 1 if the function holds the defect and 0 if not, then \
         run `audit agree`",
        drawn.len()
    ));
    Ok(())
}

fn show(request: &ShowRequest, host: &Host) -> Result<(), CommandError> {
    match &request.id {
        Some(id) if !request.json => {
            let case = CaseAddress { audit: request.audit.clone(), id: id.clone() };
            print_reply(&audit::show_case(&case, host)?)?;
        }
        _ => print_statuses(&audit::statuses(request)?, request.json)?,
    }
    Ok(())
}

/// Prints the reply to an agent's operation, which quotes the audited code.
fn print_reply(text: &str) -> Result<(), StoreError> {
    print_code(&format!("{}\n", text.trim_end()))
}

fn print_statuses(cases: &[CaseStatus], as_json: bool) -> Result<(), StoreError> {
    let summary = AuditSummary::of(cases);
    if as_json {
        let mut all = json!(summary);
        all["cases"] = json!(cases);
        return print_json(&all);
    }
    print(|out| {
        for CaseStatus { id, outcome, reason, reason_code, .. } in cases {
            let (outcome, id, reason) = (outcome.to_string(), printable(id), printable(reason));
            writeln!(out, "{outcome:<13}{id} [{reason_code}]: {reason}")?;
        }
        write!(out, "\n{summary}")
    })
}
