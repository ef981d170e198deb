//! A study's one report, over all its runs.

use std::io::Write;
use std::path::{Path, PathBuf};

use flawlab_core::run::{Run, Warning};
use flawlab_eval::{RunFolder, Shard};
use flawlab_report::Format;
use flawlab_store::{Durability, StoreError, write_atomically};
use flawlab_study::{Job, Kind, Ledger, Part, State, Study};
use serde::Serialize;

use crate::failure::Failure;
use crate::terminal::{self, say};

#[derive(Serialize)]
struct Concluded<'a> {
    #[serde(flatten)]
    report: &'a flawlab_score::Report,
    jobs: &'a [Ended],
}

#[derive(Serialize)]
struct Ended {
    name: String,
    command: String,
    output: PathBuf,
    #[serde(flatten)]
    state: State,
}

/// The job's run, after the ledger has been held against it.
fn checked_run(study: &Study, job: &Job) -> Result<Option<Run>, Failure> {
    if !job.kind.leaves_a_run() {
        return Ok(None);
    }
    let run = RunFolder::existing(&job.output).load().ok();
    let is_lacking = |part: Part| match (&run, part.to_string().parse::<Shard>()) {
        // A probe answers only for the pairs that it could use.
        (Some(run), Ok(shard)) => job.kind != Kind::Probe && shard.is_lacking_in(run),
        _ => true,
    };
    Ledger(study).reopen(job, is_lacking)?;
    Ok(run)
}

pub fn reopen_lost_shards(study: &Study) -> Result<(), Failure> {
    study.jobs.iter().try_for_each(|job| checked_run(study, job).map(drop))
}

/// `home` leads from where the user is to the study's file.
pub fn conclude(study: &Study, home: &Path, as_json: bool) -> Result<(), Failure> {
    let (mut runs, mut jobs) = (Vec::new(), Vec::new());
    for job in &study.jobs {
        let (run, state) = (checked_run(study, job)?, Ledger(study).state(job));
        // What a failed job finds in its folder may be from other settings.
        if let Some(mut run) = run.filter(|_| matches!(state, State::Done | State::Unfinished(_))) {
            RunFolder::existing(&job.output).load_prompts(&mut run)?;
            runs.push(run);
        }
        jobs.push(Ended {
            name: job.title(),
            command: job.command_line(),
            output: job.output.clone(),
            state,
        });
    }
    let open = jobs.iter().filter(|job| job.state != State::Done);
    let open = Vec::from_iter(open.map(|job| format!("{}, {}", job.name, job.state)));
    let resamples = study
        .jobs
        .iter()
        .filter(|job| job.kind.leaves_a_run())
        .filter_map(|job| job.flag("resamples")?.parse().ok())
        .max();
    let mut report =
        flawlab_score::score(&runs, resamples.unwrap_or(flawlab_score::DEFAULT_RESAMPLES));
    report.warnings.splice(0..0, open.iter().map(Warning::general));
    report.leading_warnings += open.len();

    let json = |out: &mut dyn Write| {
        serde_json::to_writer_pretty(&mut *out, &Concluded { report: &report, jobs: &jobs })?;
        writeln!(out)
    };
    write_atomically(&study.out.join("report.json"), Durability::Buffered, json)?;
    for (ending, format) in
        [("html", Format::Html), ("md", Format::Markdown), ("tex", Format::Latex)]
    {
        let path = study.out.join("report").with_extension(ending);
        if !runs.is_empty() {
            write_atomically(&path, Durability::Buffered, |out| {
                flawlab_report::write(format, &report, &runs, out)
            })?;
        } else if path.exists() {
            // Its scores are of other settings.
            std::fs::remove_file(&path).map_err(StoreError::writing(&path))?;
        }
    }
    terminal::print(|out| match as_json {
        true => json(out),
        false if runs.is_empty() => Ok(()),
        false => flawlab_report::write(Format::Brief, &report, &runs, out),
    })?;

    let is_for_reading = |job: &&Job| {
        matches!(job.kind, Kind::Check | Kind::Audit | Kind::Report) && job.output.exists()
    };
    for job in study.jobs.iter().filter(is_for_reading) {
        say(&format!("{}: {}", job.title(), home.join(&job.output).display()));
    }
    if !runs.is_empty() {
        say(&format!("The report: {}", home.join(&study.out).join("report.html").display()));
    }
    if open.is_empty() {
        return Ok(());
    }
    let is_outdated = open.iter().any(|line| line.contains("another --out"));
    Err(Failure::Unfinished(format!(
        "{} of {} jobs are not done:\n  {}\nTheir logs are in {}. The same command tries them again{}.",
        open.len(),
        jobs.len(),
        open.join("\n  "),
        home.join(&study.out).join("logs").display(),
        if is_outdated { ", and --redo STEP starts a changed step afresh" } else { "" }
    )))
}
