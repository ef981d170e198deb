//! `flawlab report`

use std::io::Write;
use std::path::PathBuf;

use flawlab_core::run::Run;
use flawlab_eval::{Judge, RunFolder, Session, Shard, Templates};
use flawlab_report::Format;
use flawlab_score::Report;
use flawlab_store::{Durability, write_atomically};

use super::conclude;
use crate::endings::format_for;
use crate::failure::Failure;
use crate::flags::{DataFlags, ScoringFlags, one_of};
use crate::models::{ModelFlags, Models};
use crate::terminal::{self, Bar, Interrupts};

const FORMATS: [(&str, Format); 6] = [
    ("text", Format::Text),
    ("json", Format::Json),
    ("html", Format::Html),
    ("markdown", Format::Markdown),
    ("latex", Format::Latex),
    ("csv", Format::Csv),
];

#[derive(clap::Args)]
pub struct Args {
    /// Folders that `eval` or `probe` wrote
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// [default: by the extension of -o, else text]
    #[arg(long, value_parser = one_of(FORMATS))]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write to this file instead of stdout
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    /// Score against this data set's ground truth, joined by id, beside the original one
    #[arg(long, value_name = "DATA")]
    labels: Option<String>,

    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    model_flags: ModelFlags,
    #[command(flatten)]
    data_flags: DataFlags,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let chosen = args.format.or(args.json.then_some(Format::Json));
    let format = format_for(args.output.as_deref(), chosen, &FORMATS)?;
    let (runs, report) = score(args, load(args, format == Format::Html)?, format)?;
    args.scoring.refuse_unused(&report, args.model_flags.shared_flags)?;
    let write = |out: &mut dyn Write| flawlab_report::write(format, &report, &runs, out);
    match &args.output {
        Some(path) => write_atomically(path, Durability::Buffered, write)?,
        None => terminal::print(write)?,
    }

    let unfinished = report.results.iter().filter(|result| result.unfinished() > 0);
    let lacking = |result: &flawlab_score::Scored| {
        format!(
            "{} has {} answers missing or in error for {}, {}",
            result.run,
            result.unfinished(),
            result.task,
            result.title()
        )
    };
    let steering = report.probes.iter().filter(|probe| probe.pending > 0);
    let steering =
        steering.map(|own| format!("{} has {} steered answers missing", own.run, own.pending));
    match &unfinished.map(lacking).chain(steering).collect::<Vec<_>>()[..] {
        [] => Ok(()),
        lacking => Err(Failure::Unfinished(format!(
            "{}\nThe same command asks for the rest.",
            lacking.join("\n")
        ))),
    }
}

fn load(args: &Args, with_prompts: bool) -> Result<Vec<Run>, Failure> {
    let folders: Vec<_> = args.runs.iter().map(|path| RunFolder::existing(path)).collect();
    let models = Models::new(&args.model_flags);
    let judge = args
        .scoring
        .judge
        .as_ref()
        .map(|judge| models.judge(judge, Templates::new(None)?))
        .transpose()?;
    models.refuse_unused()?;
    if let Some(judge) = &judge {
        judge_all(judge, &folders, &models)?;
    }

    let mut runs = Vec::new();
    for folder in &folders {
        let mut run = folder.load()?;
        let mut stored = run.manifest.protocol.clone();
        stored.judge =
            stored.judge.or_else(|| run.judgements.last().map(|judged| judged.judge.clone()));
        run.manifest.protocol =
            args.scoring.protocol(&stored, judge.as_ref().map(|judge| judge.name.as_str()))?;
        if with_prompts {
            folder.load_prompts(&mut run)?;
        }
        runs.push(run);
    }
    Ok(flawlab_eval::merge_shards(runs))
}

/// With `--labels`, people see both labellings in one table. Programs keep one result for each model.
fn score(args: &Args, stored: Vec<Run>, format: Format) -> Result<(Vec<Run>, Report), Failure> {
    let score = |runs: &[Run]| flawlab_score::score(runs, args.scoring.resamples as usize);
    let (mut runs, mut original_results) = (stored, Vec::new());
    if let Some(source) = &args.labels {
        let (labels, original) = (args.data_flags.load(source)?.samples, runs.clone());
        runs.iter_mut().try_for_each(|run| flawlab_eval::relabel(run, source, labels.clone()))?;
        match format {
            Format::Json => original_results = score(&original).results,
            Format::Csv => {}
            _ => runs.extend(original),
        }
    }
    let report = Report { original_results, ..score(&runs) };
    Ok((runs, report))
}

/// The judgements are stored in each run, so that only the first report needs the judge.
fn judge_all(judge: &Judge, folders: &[RunFolder], models: &Models<'_>) -> Result<(), Failure> {
    let (cancel, cache) = (Interrupts::catch().defer(), models.cache());
    for folder in folders {
        let session =
            Session { folder, shard: Shard::WHOLE, cache: &cache, cancel: &cancel, progress: &Bar };
        let fault = judge.run(&folder.load()?, &session)?;
        conclude(&session, fault.as_slice())?;
    }
    Ok(())
}
