//! `flawlab study`

mod checks;
mod conclusion;
mod forecast;

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::CommandFactory;
use flawlab_core::Cancel;
use flawlab_nn::{Dtype, Source};
use flawlab_store::StoreError;
use flawlab_study::slurm::{self, Submission};
use flawlab_study::{Job, Ledger, Mistake, Part, State, Study, StudyError, Worker};
use indicatif::HumanDuration;

use self::conclusion::conclude;
use self::forecast::Forecast;
use crate::Cli;
use crate::failure::Failure;
use crate::flags::read_text;
use crate::models::{local_options, local_source};
use crate::terminal::{self, Interrupts, say};

#[derive(clap::Args)]
pub struct Args {
    /// The study. Its paths are seen from its own folder
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// Submit the work as Slurm job arrays, after fetching what the nodes need
    #[arg(long)]
    slurm: bool,
    /// Print the plan, and run nothing. With --slurm, write the scripts too
    #[arg(long)]
    dry_run: bool,
    /// Run nothing: report what is done, and name what is not
    #[arg(long, conflicts_with_all = ["slurm", "dry_run"])]
    report: bool,
    /// Move what this step and all that depend on it made to replaced/, and make it again
    #[arg(long, value_name = "STEP", conflicts_with_all = ["dry_run", "report"])]
    redo: Vec<String>,
    /// The study's folder [default: flawlab-runs/NAME, beside the file]
    #[arg(short, long, alias = "output", value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the report as JSON; with --dry-run or --slurm, the plan
    #[arg(long)]
    json: bool,
    /// For the scripts of --slurm: a task's number in a submitted plan, or `report`
    #[arg(long, hide = true, value_name = "TASK")]
    work: Option<String>,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let interrupts = Interrupts::catch();
    let program = std::env::current_exe().map_err(StoreError::reading(Path::new("flawlab")))?;
    if let Some(task) = &args.work {
        return work_on_node(&Submission::read(&args.file)?, task, &program, &interrupts.defer());
    }
    let text = read_text(&args.file)?;
    let shown = |cause: StudyError| match cause {
        StudyError::Mistake(Mistake { line, cause }) => {
            let source = text.lines().nth(line - 1).unwrap_or_default().trim();
            // The line may be the one with a key in its URL or command.
            let source = if source.contains("://") || source.contains("cmd:") {
                String::new()
            } else {
                format!("\n  {line} | {source}")
            };
            Failure::Invalid(format!("{}:{line}: {cause}{source}", args.file.display()))
        }
        StudyError::Store(cause) => cause.into(),
        other => Failure::invalid(other),
    };
    let (out, home) = enter_folder(args)?;
    let study =
        flawlab_study::plan(&text, &out, &Cli::command()).map_err(|cause| shown(cause.into()))?;
    if args.report {
        return conclude(&study, home, args.json);
    }
    checks::check(&study).map_err(|cause| shown(cause.into()))?;
    let ledger = Ledger(&study);
    if let Some(step) =
        args.redo.iter().find(|step| study.jobs.iter().all(|job| job.step != **step))
    {
        return Err(Failure::Invalid(format!("--redo: the study has no step `{step}`")));
    }
    if !args.redo.is_empty() {
        // It finds the mistakes in the data, for which nothing should have moved.
        Forecast::of(&study).map_err(|cause| shown(cause.into()))?;
        say(&format!(
            "what was there is now in {}",
            home.join(ledger.set_aside(&args.redo)?).display()
        ));
    }
    let mut forecast = Forecast::of(&study).map_err(|cause| shown(cause.into()))?;
    if args.dry_run && !args.slurm {
        return terminal::print_result(&forecast, args.json);
    }
    say(&forecast.to_string());
    if !args.dry_run {
        conclusion::reopen_lost_shards(&study)?;
        // A server or a program can change while no file of the study does. On a cluster, that is not
        // worth a place in the queue for every finished job.
        for job in study.jobs.iter().filter(|job| !args.slurm && checks::can_change_unseen(job)) {
            ledger.reopen_to_check(job)?;
        }
        ledger.begin()?;
    }
    if !args.slurm {
        work_here(&study, &program, &interrupts.defer())?;
        return conclude(&study, home, args.json);
    }

    if !args.dry_run {
        fetch_weights(&study);
    }
    forecast.arrays = slurm::prepare(study, &program).map_err(shown)?;
    if !args.dry_run {
        slurm::submit(&mut forecast.arrays).map_err(shown)?;
        say(&format!(
            "The last job writes {}. To see how far it is: flawlab study {}{} --report",
            home.join(out).join("report.html").display(),
            args.file.display(),
            args.out.as_ref().map_or(String::new(), |out| format!(" --out {}", out.display()))
        ));
    }
    if args.json {
        return terminal::print_result(&forecast, true);
    }
    terminal::print(|out| forecast.arrays.iter().try_for_each(|array| writeln!(out, "{array}")))
}

/// Goes to the file's folder. Gives the study's folder from there, and the way there.
fn enter_folder(args: &Args) -> Result<(PathBuf, &Path), Failure> {
    let home = args.file.parent().unwrap_or(Path::new(""));
    let out = match &args.out {
        Some(out) => seen_from(home, out).map_err(StoreError::writing(out))?,
        None => Path::new("flawlab-runs").join(args.file.file_stem().unwrap_or_default()),
    };
    std::env::set_current_dir(Path::new(".").join(home)).map_err(StoreError::reading(home))?;
    Ok((out, home))
}

/// One spelling however it was typed, since jobs and their runs are known by their paths.
fn seen_from(home: &Path, path: &Path) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let there = path.ancestors().find(|own| own.exists()).unwrap_or(&path);
    let mut real = there.canonicalize()?;
    real.extend(path.components().skip(there.components().count()));
    let near = real.strip_prefix(Path::new(".").join(home).canonicalize()?).ok();
    Ok(near.filter(|own| *own != Path::new("")).unwrap_or(&real).to_owned())
}

fn work_here(study: &Study, program: &Path, cancel: &Cancel) -> Result<(), Failure> {
    let open =
        Vec::from_iter(study.jobs.iter().filter(|job| Ledger(study).state(job) != State::Done));
    let worker = Worker { study, program, cancel, say: &say };
    for (at, job) in open.iter().enumerate() {
        say(&format!("[{}/{}] {}", at + 1, open.len(), job.title()));
        let started = Instant::now();
        let state = worker.run(job, Part::WHOLE)?;
        if cancel.is_cancelled() {
            return Err(Failure::Unfinished(
                "the study was interrupted; the same command goes on from there".into(),
            ));
        }
        say(&format!("  {} after {}", state.name(), HumanDuration(started.elapsed())));
    }
    Ok(())
}

fn work_on_node(
    submission: &Submission,
    task: &str,
    program: &Path,
    cancel: &Cancel,
) -> Result<(), Failure> {
    let study = &submission.study;
    if task == "report" {
        return conclude(study, Path::new(""), false);
    }
    let found = task.parse().ok().and_then(|task: usize| submission.tasks.get(task));
    let found = found.and_then(|&(job, part)| Some((study.jobs.get(job)?, part)));
    let (job, part) =
        found.ok_or_else(|| Failure::Invalid(format!("the plan has no task {task}")))?;
    say(&format!("{}, shard {part}", job.title()));
    match (Worker { study, program, cancel, say: &say }).run(job, part)? {
        State::Done => Ok(()),
        State::Failed(why) => Err(Failure::Invalid(why)),
        State::Unfinished(why) => Err(Failure::Unfinished(why)),
        other => Err(Failure::Unfinished(other.to_string())),
    }
}

/// A model that cannot be had fails its own jobs, and no others.
fn fetch_weights(study: &Study) {
    let open = study.jobs.iter().filter(|job| Ledger(study).state(job) != State::Done);
    let named = |job: &Job| {
        let given =
            checks::MODEL_KEYS.into_iter().filter_map(|key| job.flag(key).map(str::to_owned));
        given.chain(checks::default_base(job)).collect::<Vec<_>>()
    };
    for model in std::collections::BTreeSet::from_iter(open.flat_map(named)) {
        // An adapter in a folder may have its base on the hub.
        let is_wanted = |source: &Source| {
            matches!(source, Source::Hub { .. })
                || Path::new(&model).join("adapter_config.json").exists()
        };
        if let Some(source) = local_source(&model).filter(is_wanted)
            && let Err(cause) = flawlab_nn::download(&source, &local_options(Dtype::default()))
        {
            say(&format!("warning: {model} was not fetched, so its jobs will fail: {cause}"));
        }
    }
}
