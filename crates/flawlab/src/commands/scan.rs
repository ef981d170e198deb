//! `flawlab scan`

use std::path::PathBuf;

use flawlab_core::finding::Status;
use flawlab_core::{Progress, Task};
use flawlab_data::Limits;
use flawlab_eval::Panel;
use flawlab_guard::Trust;
use flawlab_guard::scan::{self, Fixing, MOST_KEPT_BY_GITHUB, Report, Scanned};
use flawlab_store::{Durability, write_atomically};
use rayon::prelude::*;

use crate::endings::format_for;
use crate::failure::Failure;
use crate::flags::one_of;
use crate::guarding::{AnalyzerFlags, BuildFlags};
use crate::models::{ModelFlags, Models};
use crate::terminal::{self, Bar, Interrupts, say};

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
    /// Files, folders or a compile_commands.json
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
    let targets = scan::targets(&args.paths, &args.build.spelt_out(), &trust)?;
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

    if targets.len() > 1 {
        Bar.begin("files", 0, targets.len());
    }
    let files = targets.par_iter().with_max_len(1).filter(|_| !cancel.is_cancelled());
    let files = files
        .map(|target| Scanned::of(target, &analyzers, fixing, &cancel))
        .inspect(|_| Bar.advance(false));
    let mut report = Report::new(&analyzers, files.collect());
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
    write(&report, fixing, format, args)?;
    fault?;
    match (report.count(Status::Findings), report.count(Status::NotAnalysed)) {
        (0, 0) => Ok(()),
        (0, unread) => {
            Err(Failure::NotAnalysed(format!("{unread} of {} files", report.files.len())))
        }
        _ => Err(Failure::Findings),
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
