//! Using an audit's outcomes as labels, and checking them against other labels.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use flawlab_audit::{
    Agreement, AuditCase, AuditError, AuditFolder, CorrectedData, blind_id, read_opinion,
};
use flawlab_data::{Limits, Provenance};
use flawlab_request::audit::{AgreeRequest, ApplyRequest, SampleRequest};
use flawlab_store::{Durability, write_atomically};
use serde_json::{Map, Value};

use crate::error::{CommandError, InputError};
use crate::files::{is_same_file, load_data, write_samples};
use crate::host::Host;

fn all_cases(audit: &AuditFolder) -> Result<Vec<AuditCase>, AuditError> {
    audit.ids().into_iter().map(|id| audit.case(id)).collect()
}

/// The ids of the cases that were decided under the old rules. If there are any, the host is warned
/// of the `consequence`.
fn outdated_ids(cases: &[AuditCase], consequence: &str, host: &Host) -> HashSet<String> {
    let statuses = cases.iter().map(AuditCase::status);
    let decided = statuses.filter(|status| status.old_rules && status.outcome.label().is_some());
    let ids = HashSet::from_iter(decided.map(|status| status.id));
    if !ids.is_empty() {
        host.warn(&format!(
            "{} outcomes were made under the old rules, and {consequence}. Repeat `audit run` with \
             the same folder to decide them again",
            ids.len()
        ));
    }
    ids
}

/// Writes the data set with the labels that the audit has confirmed or corrected.
pub fn apply(request: &ApplyRequest, host: &Host) -> Result<CorrectedData, CommandError> {
    let (audit, output) = (AuditFolder::open(&request.audit)?, request.output_path());
    let originals = [Path::new(audit.data()), &request.audit.join("samples.jsonl")];
    if originals.iter().any(|original| is_same_file(original, &output)) {
        return Err(InputError::OverwritesLabels.into());
    }
    let cases = all_cases(&audit)?;
    let outcomes = cases.iter().map(|case| (case.id().to_owned(), case.status().outcome)).collect();
    let outdated = outdated_ids(&cases, "change no label", host);
    let corrected =
        flawlab_audit::apply(audit.samples(), &outcomes, &outdated, request.keep_unmeasured);
    let steps = vec![
        format!("audit {}, and apply the outcomes in {}", audit.data(), request.audit.display()),
        corrected.to_string(),
    ];
    write_samples(
        &output,
        &corrected.samples,
        &Provenance { steps, ..Provenance::default() },
        host,
    )?;
    Ok(corrected)
}

/// Draws cases for a blind review, and writes their sheet if the request names a file.
pub fn sample(request: &SampleRequest) -> Result<Vec<AuditCase>, CommandError> {
    let audit = AuditFolder::open(&request.audit)?;
    let drawn = flawlab_audit::draw(all_cases(&audit)?, request.limit, request.seed);
    if drawn.is_empty() {
        return Err(InputError::NothingToReview.into());
    }
    if let Some(path) = &request.output {
        if path.is_file() {
            return Err(InputError::OverwritesReview { path: path.clone() }.into());
        }
        let as_csv = request.writes_csv()?;
        write_atomically(path, Durability::Synced, |out| {
            flawlab_audit::write_sheet(&drawn, as_csv, out)
        })?;
    }
    Ok(drawn)
}

/// One of the labels that are being checked.
#[derive(Clone, Copy)]
struct CheckedLabel {
    /// It tells when two ids name one row.
    row: usize,
    label: Option<bool>,
}

/// Why a row of the outside labels cannot be used.
#[derive(Debug, thiserror::Error)]
enum RowError {
    #[error("it has no `id`")]
    NoId,
    #[error("{id:?} has a label already")]
    Repeated { id: String },
}

/// Measures how far outside labels agree with an audit's outcomes, or with a data set's labels.
pub fn agree(request: &AgreeRequest, host: &Host) -> Result<Agreement, CommandError> {
    request.check()?;
    let checked = checked_labels(request, host)?;
    let (mut pairs, mut seen_rows) = (Vec::new(), HashSet::new());
    let (mut unknown_ids, mut has_column) = (0, false);
    flawlab_data::read_records(&request.labels, &Limits::default(), &mut |_, cells| {
        let id = cell(&cells, "id").ok_or(RowError::NoId)?;
        let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
        let outside = cell(&cells, &request.column);
        has_column |= outside.is_some();
        let outside = outside.map(read_opinion).transpose()?.flatten();
        match checked.get(&id).or(checked.get(id.trim())) {
            Some(CheckedLabel { row, .. }) if !seen_rows.insert(*row) => {
                return Err(RowError::Repeated { id }.into());
            }
            Some(CheckedLabel { label, .. }) => pairs.push([*label, outside]),
            None if id.trim().is_empty() => {}
            None => unknown_ids += 1,
        }
        Ok(())
    })?;

    let (path, data) = (request.labels.clone(), request.data.clone());
    if !has_column {
        return Err(InputError::NoLabelColumn { path, column: request.column.clone() }.into());
    }
    if pairs.is_empty() {
        return Err(InputError::NoSharedIds { path, data }.into());
    }
    if unknown_ids > 0 {
        let path = path.display();
        host.warn(&format!("{unknown_ids} ids of {path} are not in {data}, and are left out"));
    }
    Ok(Agreement::of(&pairs, request.seed))
}

pub(super) fn cell<'a>(cells: &'a Map<String, Value>, column: &str) -> Option<&'a Value> {
    cells.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(column)).map(|(_, value)| value)
}

/// The labels to check, by each id that outside labels may use for them.
fn checked_labels(
    request: &AgreeRequest,
    host: &Host,
) -> Result<HashMap<String, CheckedLabel>, CommandError> {
    let (path, mut labels) = (Path::new(&request.data), HashMap::new());
    if path.join("audit.json").exists() {
        let audit = AuditFolder::open(path)?;
        let cases = all_cases(&audit)?;
        outdated_ids(&cases, "are compared as they stand", host);
        for (row, case) in cases.iter().enumerate() {
            let checked = CheckedLabel { row, label: case.status().outcome.label() };
            labels.insert(case.id().to_owned(), checked);
            labels.insert(blind_id(&audit, case.id()), checked);
        }
    } else {
        let samples = load_data(&request.data, &request.data_options, host)?.samples;
        for (row, sample) in samples.into_iter().enumerate() {
            labels.insert(sample.id, CheckedLabel { row, label: sample.label });
        }
    }
    Ok(labels)
}
