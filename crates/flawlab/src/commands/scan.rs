//! `flawlab scan`: running static analyzers over files, and repairing what needs no model.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, absolute};

use flawlab_codegen::FunctionRanker;
use flawlab_core::counted;
use flawlab_core::finding::Status;
use flawlab_guard::scan::{
    self, AnalyzerChoice, Author, Baseline, Cache, Changes, Depth, Fixing, MOST_KEPT_BY_GITHUB,
    Report, ScanError, Scanner, Selection, Settings,
};
use flawlab_guard::{Analyzers, Trust};
use flawlab_request::options::AnalyzerOptions;
use flawlab_request::scan::{ScanFormat, ScanRequest};
use flawlab_store::{Durability, write_atomically};

use super::output::CommandOutput;
use crate::error::{CommandError, InputError, NotAnalysed, Unfinished};
use crate::files::is_same_file;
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
    let settings = Settings::near(&request.paths)?;
    let analyzers = settings.find_analyzers(analyzer_choice(&request.analyzer_options))?;
    let mut selection = select(request, &settings, &analyzers)?;
    note_skipped(&selection, host);
    let baseline = read_baseline(request, &settings)?;
    let open = |name: &String| scan::open_revision(&request.paths, name, &host.cancel);
    let revision = request.since.as_ref().map(open).transpose()?;
    let narrow = |revision| Changes::narrow(revision, &mut selection, Depth::Thorough);
    let changes = revision.as_ref().map(narrow).transpose()?;
    let opener = ModelOpener::new(&request.model_options, host);
    let models = request.models.iter().map(|spec| opener.open(spec));
    let models = models.collect::<Result<Vec<_>, _>>()?;
    opener.refuse_unused_flags()?;
    let (cache, cancel) = (opener.cache(), host.start_cancellable_work());
    let mut ranker = None;
    if !models.is_empty() {
        ranker = Some(FunctionRanker::new(&models, &cache, cancel, &*host.progress)?);
    }

    let analyses = (!request.model_options.no_cache).then(Cache::open);
    let scanner =
        Scanner::new(&selection, &analyzers, fixing, cancel).with_cache(analyses.as_ref());
    let mut report = scanner.scan_all(Some(&*host.progress));
    if request.analyzer_options.analyzers.is_empty() && settings.analyzers.is_empty() {
        let missing = selection.languages().into_iter().flat_map(|it| analyzers.not_installed(it));
        report.not_installed = missing.map(|id| id.name()).collect();
    }
    report.suppress();
    let accepted =
        request.write_baseline.as_ref().map(|path| (path, Baseline::of(&report, &settings.root)));
    if let Some(changes) = &changes {
        scan::leave_out_old(&mut report, changes, &scanner, baseline.as_ref(), Author::User)?;
    } else if let Some(baseline) = baseline.as_ref().or(accepted.as_ref().map(|(_, all)| all)) {
        baseline.leave_out(&mut report, &settings.root);
    }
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
    if let Some((path, accepted)) = accepted {
        accepted.write(path)?;
        host.status(&format!(
            "wrote {} to {}",
            counted(accepted.count(), "finding"),
            path.display()
        ));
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

pub(super) fn analyzer_choice(options: &AnalyzerOptions) -> AnalyzerChoice<'_> {
    AnalyzerChoice {
        named: &options.analyzers,
        sarif: &options.sarif_analyzer,
        bounds: options.bounds(),
    }
}

fn select(
    request: &ScanRequest,
    settings: &Settings,
    analyzers: &Analyzers,
) -> Result<Selection, ScanError> {
    // A pattern may start at the current folder, or at any folder that is scanned.
    let mut exclusions = settings.exclusions.clone();
    let folders = request.paths.iter().map(|path| &**path).filter(|path| path.is_dir());
    for folder in folders.chain([Path::new(".")]) {
        exclusions.add(folder, &request.exclude).map_err(ScanError::Pattern)?;
    }
    let trust = if request.allow_suppressions { Trust::Suppressions } else { Trust::Includes };
    let flags = settings.flags_with(&request.build.compiler_flags());
    let mut selection = Selection::of(&request.paths, &flags, &trust)?;
    selection.exclude(exclusions);
    selection.add_included();
    // A comparison drops the files that have not changed, and one that has must not pass unread.
    if request.since.is_none() {
        selection.skip_unreadable(analyzers);
    }
    Ok(selection)
}

/// The baseline of the settings is not read while one is written, since it may not be there yet.
fn read_baseline(
    request: &ScanRequest,
    settings: &Settings,
) -> Result<Option<Baseline>, CommandError> {
    let usual = settings.baseline.as_ref().filter(|_| request.write_baseline.is_none());
    let read = request.baseline.as_ref().or(usual);
    for (flag, path) in
        [("--baseline", read), ("--write-baseline", request.write_baseline.as_ref())]
    {
        if let Some((path, output)) = path.zip(request.output.as_ref())
            && (is_same_file(path, output) || absolute(path).ok() == absolute(output).ok())
        {
            return Err(InputError::OverwritesBaseline { flag }.into());
        }
    }
    Ok(read.map(|path| Baseline::read(path)).transpose()?)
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
