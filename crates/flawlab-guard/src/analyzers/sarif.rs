//! Reading the SARIF that clang, and gcc from version 15, write.

use flawlab_core::finding::{Cwe, Finding};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_sarif::sarif::{self, Location, Region, ResultLevel};

use super::doubt::guesses_in;
use super::job::AnalysisJob;
use super::origin::is_origin;
use super::program::output_text;

/// The part of a log that holds its results. The rest is not parsed, so that a version which
/// strays from the standard there can still be used.
#[derive(Deserialize)]
pub(super) struct Log {
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    results: Option<Vec<Map<String, Value>>>,
}

/// One message of a compiler.
pub(super) struct Diagnostic {
    pub finding: Finding,
    /// Whether it keeps the text from compiling.
    pub is_error: bool,
    /// How much its path rests on guesses.
    pub guesses: usize,
}

impl Log {
    /// The results of the first run. It is `None` if there is no run, or if a result cannot be
    /// read, since that result may be a flaw.
    pub(super) fn diagnostics(self, job: &AnalysisJob<'_>) -> Option<Vec<Diagnostic>> {
        let results = self.runs.into_iter().next()?.results.unwrap_or_default();
        results
            .into_iter()
            .filter(|result| !result.is_empty())
            .map(|result| Some(diagnostic(serde_json::from_value(result.into()).ok()?, job)))
            .collect()
    }
}

fn diagnostic(result: sarif::Result, job: &AnalysisJob<'_>) -> Diagnostic {
    let location = first(&result.locations);
    let file = location.and_then(uri).unwrap_or_default();
    let file = output_text(&Vec::from_iter(percent_decode_str(file)));
    let line = number(location.and_then(|location| region(location)?.start_line));
    let mut column = number(location.and_then(|location| region(location)?.start_column));
    // SARIF counts characters, and a report counts bytes.
    if file.ends_with(job.file_name())
        && let Some(text) = job.text.lines().nth(line.saturating_sub(1) as usize)
        && let Some((byte, _)) = text.char_indices().nth(column.saturating_sub(1) as usize)
    {
        column = byte as u32 + 1;
    }
    let guesses = steps(&result).filter_map(description).map(guesses_in).sum();
    let finding = Finding {
        file: Some(file.trim_start_matches("file://").to_owned()),
        line,
        column,
        cwe: first(&result.taxa).and_then(|taxon| taxon.id.as_ref()?.parse().ok()).map(Cwe),
        origin: origin(&result),
        message: result.message.text.unwrap_or_default(),
        rule: result.rule_id.unwrap_or_default(),
        ..Finding::default()
    };
    let is_error = result.level == Some(ResultLevel::Error) || finding.rule == "fatal error";
    Diagnostic { finding, is_error, guesses }
}

/// The line of the last step of the result's path at which its pointer was allocated or opened.
fn origin(result: &sarif::Result) -> Option<u32> {
    let step = steps(result).rfind(|&step| description(step).is_some_and(is_origin))?;
    Some(number(region(step).and_then(|region| region.start_line)))
}

fn steps(result: &sarif::Result) -> impl DoubleEndedIterator<Item = &Location> {
    let path = first(&result.code_flows).and_then(|flow| flow.thread_flows.first());
    path.into_iter().flat_map(|path| &path.locations).filter_map(|step| step.location.as_ref())
}

fn description(step: &Location) -> Option<&str> {
    step.message.as_ref()?.text.as_deref()
}

fn first<T>(list: &Option<Vec<T>>) -> Option<&T> {
    list.as_ref()?.first()
}

fn uri(location: &Location) -> Option<&str> {
    location.physical_location.as_ref()?.artifact_location.as_ref()?.uri.as_deref()
}

fn region(location: &Location) -> Option<&Region> {
    location.physical_location.as_ref()?.region.as_ref()
}

/// A line or a column, or 0 if it is missing or out of range.
fn number(value: Option<i64>) -> u32 {
    value.and_then(|value| value.try_into().ok()).unwrap_or(0)
}
