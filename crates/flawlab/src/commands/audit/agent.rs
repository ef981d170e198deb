//! The operations with which a person or an outside agent works on single cases.

use std::io::{self, BufRead, Write};

use flawlab_audit::controllers::mcp;
use flawlab_audit::{
    AuditFolder, CaseStatus, Executor, Operation, Plan, ReadArguments, SearchArguments, write_pages,
};
use flawlab_request::audit::{
    CaseAddress, McpRequest, ReadRequest, SearchRequest, ShowRequest, TryRequest,
};
use flawlab_store::SizeLimit;
use flawlab_store::text::read_text;

use super::sandbox::start_sandbox;
use crate::error::{CommandError, InputError};
use crate::host::Host;

/// Where the request's case stands, or every case if it names none.
pub fn statuses(request: &ShowRequest) -> Result<Vec<CaseStatus>, CommandError> {
    let audit = AuditFolder::open(&request.audit)?;
    let ids = request.id.as_deref().map_or_else(|| audit.ids(), |id| vec![id]);
    ids.into_iter().map(|id| Ok(audit.case(id)?.status())).collect()
}

/// Describes one case, with its function and its fix.
pub fn show_case(case: &CaseAddress, host: &Host) -> Result<String, CommandError> {
    look(case, Operation::Show {}, host)
}

/// Reads a file, or lists a folder, of a case's project.
pub fn read(request: &ReadRequest, host: &Host) -> Result<String, CommandError> {
    let ReadRequest { case, path, revision, from } = request;
    let arguments = ReadArguments { path: path.clone(), revision: *revision, from: *from };
    look(case, Operation::Read(arguments), host)
}

/// Finds the lines of a case's project that match a regular expression.
pub fn search(request: &SearchRequest, host: &Host) -> Result<String, CommandError> {
    let arguments =
        SearchArguments { pattern: request.pattern.clone(), revision: request.revision };
    look(&request.case, Operation::Search(arguments), host)
}

/// Does an operation that runs none of the case's code.
fn look(address: &CaseAddress, operation: Operation, host: &Host) -> Result<String, CommandError> {
    let case = AuditFolder::open(&address.audit)?.case(&address.id)?;
    Ok(operation.apply_without_sandbox(&case, host.start_cancellable_work())?)
}

/// Has a plan built, run and judged, and returns the result as JSON.
pub fn try_plan(request: &TryRequest, host: &Host) -> Result<String, CommandError> {
    let plan = Plan::parse(&read_text(&request.plan, SizeLimit::TEXT)?)
        .map_err(|source| InputError::Plan { path: request.plan.clone(), source })?;
    let audit = AuditFolder::open(&request.case.audit)?;
    let mut case = audit.case(&request.case.id)?;
    host.start_cancellable_work();
    let executor = start_sandbox(&request.sandbox_options, host)?.retrying(true);
    let result = Operation::Try(Box::new(plan)).apply(&mut case, &executor, "outside")?;
    write_pages(&audit)?;
    Ok(result)
}

/// Serves the same operations over the Model Context Protocol.
pub struct McpServer {
    audit: AuditFolder,
    executor: Executor,
}

impl McpServer {
    /// Opens the audit, and starts its sandbox.
    pub fn open(request: &McpRequest, host: &Host) -> Result<Self, CommandError> {
        let audit = AuditFolder::open(&request.audit)?;
        let executor = start_sandbox(&request.sandbox_options, host)?.retrying(true);
        Ok(Self { audit, executor })
    }

    /// Answers calls until `input` ends.
    pub fn serve(&self, input: impl BufRead, output: impl Write) -> io::Result<()> {
        mcp::serve(&self.audit, &self.executor, input, output)
    }

    /// Brings the audit's pages up to date with what the agent has done.
    pub fn finish(self) -> Result<(), CommandError> {
        write_pages(&self.audit)?;
        Ok(())
    }
}
