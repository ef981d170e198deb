//! `flawlab scan`

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use flawlab_core::finding::Status;
use flawlab_core::{Progress, Task};
use flawlab_data::Limits;
use flawlab_eval::Panel;
use flawlab_guard::Trust;
use flawlab_guard::scan::{self, Fixing, MOST_KEPT_BY_GITHUB, Report, Scanner, Selection};
use flawlab_store::{Durability, write_atomically};
use rayon::prelude::*;

use crate::endings::format_for;
use crate::failure::Failure;
use crate::flags::one_of;
use crate::guarding::{AnalyzerFlags, BuildFlags};
use crate::models::{ModelFlags, Models};
use crate::terminal::{self, Bar, Interrupts, say};

const SKIPPED_NAMED: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text,
    Json,
    Sarif,
}

const FORMATS: [(&str, Format); 3] =
    [("text", Format::Text), ("json", Format::Json), ("sarif", Format::Sarif)];

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders or a compile_commands.json. Other files, and missing ones, are skipped
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Repair what needs no model, in place, and print the diff
    #[arg(long)]
    fix: bool,
    /// Print the diff of --fix, and change no file
    #[arg(long, visible_alias = "dry-run")]
    diff: bool,
    /// Let the code's own comments and pragmas silence findings
    #[arg(long)]
    allow_suppressions: bool,
    /// Also rank the functions with a trained or prompted model. Repeat it to add one for other tasks
    #[arg(long = "model", value_name = "MODEL")]
    models: Vec<String>,
    /// The ranked functions that are shown, and rated, located and described if flagged
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// [default: by the extension of -o, else text]
    #[arg(long, value_parser = one_of(FORMATS))]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write to this file instead of stdout
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    build: BuildFlags,
    #[command(flatten)]
    analyzer_flags: AnalyzerFlags,
    #[command(flatten)]
    model_flags: ModelFlags,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let interrupts = Interrupts::catch();
    let chosen = args.format.or(args.json.then_some(Format::Json));
    let format = format_for(args.output.as_deref(), chosen, &FORMATS)?;
    let trust = if args.allow_suppressions { Trust::Suppressions } else { Trust::Includes };
    let selection = Selection::of(&args.paths, &args.build.spelt_out(), &trust)?;
    note_skipped(&selection);
    let (analyzers, models) = (args.analyzer_flags.find()?, Models::new(&args.model_flags));
    let named =
        args.models.iter().map(|given| models.open(given, &[Task::Detect], &Limits::default()));
    let (named, cache, cancel) =
        (named.collect::<Result<Vec<_>, _>>()?, models.cache(), interrupts.defer());
    models.refuse_unused()?;
    let panel =
        (!named.is_empty()).then(|| Panel::new(&named, &cache, &cancel, &Bar)).transpose()?;
    let fixing = match (args.diff, args.fix) {
        (true, _) => Fixing::Preview,
        (_, true) => Fixing::Write,
        _ => Fixing::No,
    };

    let (scanner, targets) =
        (Scanner::new(&selection, &analyzers, fixing, &cancel), &selection.targets);
    if targets.len() > 1 {
        Bar.begin("files", 0, targets.len());
    }
    let files = targets.par_iter().with_max_len(1).filter(|_| !cancel.is_cancelled());
    let files = files.map(|target| scanner.scan(target)).inspect(|_| Bar.advance(false)).collect();
    let mut report = scanner.report(files);
    Bar.end();
    // What the analyzers found, and any edits that were made, are shown even if the model fails.
    let opinions = panel.map(|panel| panel.opinions(&report.files, args.top)).transpose();
    if cancel.is_cancelled() {
        let repaired = report
            .files
            .iter()
            .filter(|file| file.diff.is_some() && fixing == Fixing::Write)
            .count();
        return Err(Failure::Unfinished(format!(
            "the scan was interrupted, after {repaired} files were changed"
        )));
    }
    let fault = opinions.map(|functions| report.functions = functions);
    let written = write(&report, fixing, format, args);
    write_errors(&report)?;
    written?;
    fault?;
    match (report.count(Status::Findings), report.count(Status::NotAnalysed)) {
        (0, 0) => Ok(()),
        (0, unread) => {
            Err(Failure::NotAnalysed(format!("{unread} of {} files", report.files.len())))
        }
        _ => Err(Failure::Findings),
    }
}

/// One note for each reason, since a list of changed files can hold hundreds that are not source.
fn note_skipped(selection: &Selection) {
    let mut paths = BTreeMap::<_, Vec<_>>::new();
    for skipped in &selection.skipped {
        paths.entry(skipped.reason).or_default().push(&*skipped.path);
    }
    for (reason, paths) in paths {
        let more = match paths.len().saturating_sub(SKIPPED_NAMED) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let named = paths[..paths.len().min(SKIPPED_NAMED)].join(", ");
        say(&format!("note: skipped {named}{more}: {reason}"));
    }
}

/// A file that could not be written outranks any finding: the work that was asked for is not done.
fn write_errors(report: &Report) -> Result<(), Failure> {
    let failed = || report.files.iter().filter(|file| file.write_error.is_some());
    let causes = BTreeSet::from_iter(failed().filter_map(|file| file.write_error.as_deref()));
    let causes = Vec::from_iter(causes).join("; ");
    match (causes.is_empty(), failed().all(|file| file.can_resume)) {
        (true, _) => Ok(()),
        (false, true) => Err(Failure::Unfinished(causes)),
        (false, false) => Err(Failure::Invalid(causes)),
    }
}

fn write(report: &Report, fixing: Fixing, format: Format, args: &Args) -> Result<(), Failure> {
    let count = report.findings().count();
    if format == Format::Sarif && count > MOST_KEPT_BY_GITHUB {
        say(&format!(
            "warning: GitHub keeps only {MOST_KEPT_BY_GITHUB} of these {count} results, and takes no more than 25000; the gravest are first"
        ));
    }
    let fill = |out: &mut dyn std::io::Write| match format {
        Format::Text => scan::write_report(out, report, fixing, args.top),
        Format::Json => serde_json::to_writer_pretty(&mut *out, report)
            .map_err(Into::into)
            .and_then(|()| writeln!(out)),
        Format::Sarif => writeln!(out, "{:#}", scan::sarif(report)),
    };
    match &args.output {
        Some(path) => Ok(write_atomically(path, Durability::Buffered, fill)?),
        None => terminal::print(fill),
    }
}
