//! Saying which samples an audit can reach.

use flawlab_audit::{Triage, TriagedCase};
use flawlab_request::audit::TriageRequest;

use super::repositories::read_repositories;
use crate::error::CommandError;
use crate::files::load_data;
use crate::host::Host;

/// Judges each sample that is not labelled safe, in the data set's order.
pub fn triage(request: &TriageRequest, host: &Host) -> Result<Vec<TriagedCase>, CommandError> {
    request.check()?;
    let table = read_repositories(request.repos.as_deref())?;
    let samples = load_data(&request.data, &request.data_options, host)?.samples;
    let cases = flawlab_audit::case_samples(&samples, &request.data)?;
    host.start_cancellable_work();
    Ok(Triage::new(&table, request.fetch, &host.cancel).judge_all(&cases, &*host.progress)?)
}
