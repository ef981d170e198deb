//! `flawlab scan`: running static analyzers over files, and repairing what needs no model.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use flawlab_codegen::FunctionRanker;
use flawlab_core::finding::Status;
use flawlab_guard::Trust;
use flawlab_guard::scan::{self, Fixing, MOST_KEPT_BY_GITHUB, Report, Scanner, Selection};
use flawlab_request::scan::{ScanFormat, ScanRequest};
use flawlab_store::{Durability, write_atomically};
use rayon::prelude::*;

use super::output::CommandOutput;
use crate::error::{CommandError, InputError, NotAnalysed, Unfinished};
use crate::host::Host;
use crate::models::ModelOpener;

/// A note names at most this many of the files that were skipped for one reason.
const MOST_SKIPPED_NAMED: usize = 10;

/// What a scan found and repaired.
pub struct ScanResult {
    /// Each file with its findings, and the ranked functions if a model was named.
    pub report: Report,
    format: ScanFormat,
    fixing: Fixing,
    top: usize,
}

impl ScanResult {
    /// Whether any file still has a finding.
    pub fn has_findings(&self) -> bool {
        self.report.count(Status::Findings) > 0
    }

    /// Writes the report in the format of the request.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_as(self.format, out)
    }

    /// Writes the report in any format.
    pub fn write_as(&self, format: ScanFormat, out: &mut dyn Write) -> io::Result<()> {
        match format {
            ScanFormat::Text => scan::write_report(out, &self.report, self.fixing, self.top),
            ScanFormat::Json => {
                serde_json::to_writer_pretty(&mut *out, &self.report)?;
                writeln!(out)
            }
            ScanFormat::Sarif => writeln!(out, "{:#}", scan::sarif(&self.report)),
        }
    }

    /// A file that could not be written outranks any finding: the work that was asked for is not done.
    fn unwritten_repairs(&self) -> Option<CommandError> {
        let failed = self.report.files.iter().filter(|file| file.write_error.is_some());
        let causes =
            BTreeSet::from_iter(failed.clone().filter_map(|file| file.write_error.clone()));
        let causes = Vec::from_iter(causes);
        if causes.is_empty() {
            None
        } else if failed.into_iter().all(|file| file.can_resume) {
            Some(Unfinished::RepairsNotWritten { causes }.into())
        } else {
            Some(InputError::RepairsNotWritten { causes }.into())
        }
    }

    /// Files that were not analysed must not pass for clean ones. Findings say enough already.
    fn unread_files(&self) -> Option<CommandError> {
        let (unread, all) = (self.report.count(Status::NotAnalysed), self.report.files.len());
        (unread > 0 && !self.has_findings()).then(|| NotAnalysed::Files { unread, all }.into())
    }
}

/// Scans the files, and writes the report if the request names a file.
pub fn run(request: &ScanRequest, host: &Host) -> Result<CommandOutput<ScanResult>, CommandError> {
    request.check()?;
    let (format, fixing) = (request.output_format()?, request.fixing());
    let trust = if request.allow_suppressions { Trust::Suppressions } else { Trust::Includes };
    let selection = Selection::of(&request.paths, &request.build.compiler_flags(), &trust)?;
    note_skipped(&selection, host);
    let analyzers = request.analyzer_options.find()?;
    let opener = ModelOpener::new(&request.model_options, host);
    let models = request.models.iter().map(|spec| opener.open(spec));
    let models = models.collect::<Result<Vec<_>, _>>()?;
    opener.refuse_unused_flags()?;
    let (cache, cancel) = (opener.cache(), host.start_cancellable_work());
    let mut ranker = None;
    if !models.is_empty() {
        ranker = Some(FunctionRanker::new(&models, &cache, cancel, &*host.progress)?);
    }

    let mut report =
        scan_files(Scanner::new(&selection, &analyzers, fixing, cancel), &selection, host);
    // What the analyzers found, and any edits that were made, are shown even if the model fails.
    let mut model_failure = None;
    if let Some(ranker) = ranker {
        match ranker.rank(&report.files, request.top) {
            Ok(functions) => report.functions = Some(functions),
            Err(cause) => model_failure = Some(cause.into()),
        }
    }
    if cancel.is_cancelled() {
        let changed =
            report.files.iter().filter(|file| file.diff.is_some() && fixing == Fixing::Write);
        return Err(Unfinished::Scan { changed_files: changed.count() }.into());
    }
    let findings = report.findings().count();
    if format == ScanFormat::Sarif && findings > MOST_KEPT_BY_GITHUB {
        host.warn(&format!(
            "GitHub keeps only {MOST_KEPT_BY_GITHUB} of these {findings} results, and takes no more \
             than 25000; the gravest are first"
        ));
    }

    let result = ScanResult { report, format, fixing, top: request.top };
    let saved = match &request.output {
        Some(path) => write_atomically(path, Durability::Buffered, |out| result.write(out)),
        None => Ok(()),
    };
    let failure = result
        .unwritten_repairs()
        .or(saved.err().map(CommandError::from))
        .or(model_failure)
        .or_else(|| result.unread_files());
    Ok(CommandOutput { result, failure })
}

fn scan_files(scanner: Scanner<'_>, selection: &Selection, host: &Host) -> Report {
    let targets = &selection.targets;
    if targets.len() > 1 {
        host.progress.begin("files", 0, targets.len());
    }
    let files = targets
        .par_iter()
        .with_max_len(1)
        .filter(|_| !host.cancel.is_cancelled())
        .map(|target| scanner.scan(target))
        .inspect(|_| host.progress.advance(false))
        .collect();
    let report = scanner.report(files);
    host.progress.end();
    report
}

/// Gives one note for each reason, since a list of changed files can hold hundreds that are not source.
fn note_skipped(selection: &Selection, host: &Host) {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for skipped in &selection.skipped {
        by_reason.entry(skipped.reason).or_default().push(skipped.path.as_str());
    }
    for (reason, paths) in by_reason {
        let (named, others) = paths.split_at(paths.len().min(MOST_SKIPPED_NAMED));
        let more = match others.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        host.note(&format!("skipped {}{more}: {reason}", named.join(", ")));
    }
}
