//! A study's plan, as it is shown before any work.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches};
use flawlab_core::{TEST, TRAIN, printable};
use flawlab_data::{Limits, ReadOptions};
use flawlab_study::projection::{Projection, Projector, Size};
use flawlab_study::slurm::Array;
use flawlab_study::{Job, Kind, Ledger, Mistake, Setting, State, Study};
use indicatif::{HumanCount, HumanDuration};
use serde::Serialize;

use crate::Cli;
use crate::failure::Failure;
use crate::flags::DataFlags;

#[derive(Serialize)]
pub struct Forecast {
    jobs: Vec<Planned>,
    /// Of all that is not done.
    projected: Projection,
    pub arrays: Vec<Array>,
}

#[derive(Serialize)]
struct Planned {
    name: String,
    step: String,
    command: String,
    needs: Vec<String>,
    shards: usize,
    done: bool,
    projected: Projection,
}

impl Forecast {
    /// Reads each data set that is still needed, once.
    pub fn of(study: &Study) -> Result<Self, Mistake> {
        let (sizes, mistake) = (RefCell::new(HashMap::new()), RefCell::new(None));
        let measure = |job: &Job, source: Option<&Setting>| {
            let options = read_options(job);
            let key =
                format!("{} {:?} {options:?}", is_completing(job), source.map(|own| &own.value));
            let read = || {
                size_of(job, source, &options).unwrap_or_else(|cause| {
                    mistake.borrow_mut().get_or_insert(Mistake::new(
                        source.map_or(job.line, |own| own.line),
                        cause,
                    ));
                    Size::default()
                })
            };
            sizes.borrow_mut().entry(key).or_insert_with(read).clone()
        };
        let projector =
            Projector { study, cores: rayon::current_num_threads() as f64, measure: &measure };
        let mut jobs: Vec<Planned> = Vec::new();
        for job in &study.jobs {
            let done = Ledger(study).state(job) == State::Done
                && job.needs.iter().all(|&need| jobs[need].done);
            // Reading them finds a wrong path, and fetches what is on the hub.
            let others = job.settings.iter().filter(|own| {
                !done && own.maker.is_none() && ["train", "labels"].contains(&&*own.key)
            });
            others.for_each(|source| drop(measure(job, Some(source))));
            jobs.push(Planned {
                name: job.title(),
                step: format!("{}.{}", job.kind.name(), job.step),
                command: job.command_line(),
                needs: job.needs.iter().map(|&need| study.jobs[need].title()).collect(),
                shards: job.shards,
                done,
                projected: if done { Projection::default() } else { projector.project(job) },
            });
            mistake.take().map_or(Ok(()), Err)?;
        }
        Ok(Self { projected: jobs.iter().map(|job| job.projected).sum(), jobs, arrays: Vec::new() })
    }
}

fn is_completing(job: &Job) -> bool {
    job.flag("task") == Some("complete")
}

fn read_options(job: &Job) -> ReadOptions {
    let words = ["flawlab"].into_iter().chain(job.arguments.iter().map(String::as_str));
    let Ok(all) = Cli::command().try_get_matches_from(words) else { return ReadOptions::default() };
    let own = std::iter::successors(Some(&all), |own| Some(own.subcommand()?.1)).last();
    let flags = own
        .filter(|_| !matches!(job.kind, Kind::Prompts | Kind::Apply))
        .and_then(|own| DataFlags::from_arg_matches(own).ok());
    flags.map(|flags| flags.options()).unwrap_or_default()
}

fn size_of(job: &Job, source: Option<&Setting>, options: &ReadOptions) -> Result<Size, Failure> {
    let mut bytes = Vec::new();
    let mut size = match source {
        Some(posts) if posts.key == "posts" => {
            flawlab_data::read_records(
                Path::new(&posts.value),
                &Limits::default(),
                &mut |_, post| {
                    bytes.push(
                        post.get("answer").and_then(|own| own.as_str()).map_or(0, str::len) / 2,
                    );
                    Ok(())
                },
            )?;
            Size { samples: bytes.len() as f64, ..Size::default() }
        }
        None if is_completing(job) => {
            bytes.extend(flawlab_data::starter_prompts().iter().map(|own| own.code.len()));
            Size { samples: bytes.len() as f64, ..Size::default() }
        }
        _ => {
            let source = source.map_or(flawlab_data::STARTER, |own| &own.value);
            let found =
                flawlab_data::stream(source, options, &mut |sample| bytes.push(sample.code.len()))?;
            let share =
                |name: &str| Some(found.splits.get(name)?.samples as f64 / found.samples as f64);
            Size {
                samples: found.samples as f64,
                vulnerable: (found.vulnerable + found.unlabelled) as f64,
                fixes: found.with_fix as f64,
                train: share(TRAIN),
                test: share(TEST),
                bytes: Vec::new(),
            }
        }
    };
    bytes.sort_unstable();
    let step = bytes.len() / 1000 + 1;
    size.bytes = bytes.into_iter().skip(step / 2).step_by(step).collect();
    Ok(size)
}

impl fmt::Display for Forecast {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.jobs.iter().map(|job| job.step.len()).max().unwrap_or(0).max(5);
        writeln!(
            out,
            "{:width$}  {:>5}  {:>5}  {:>14}  {:>9}  Time",
            "Step", "Jobs", "Done", "Tokens", "Cost"
        )?;
        let steps = self.jobs.chunk_by(|a, b| a.step == b.step).map(|jobs| (&*jobs[0].step, jobs));
        for (name, jobs) in steps.chain([("Total", &self.jobs[..])]) {
            let sum: Projection = jobs.iter().map(|job| job.projected).sum();
            let done = jobs.iter().filter(|job| job.done).count();
            let tokens = HumanCount(rough(sum.input_tokens + sum.output_tokens) as u64).to_string();
            let cost = format!("{:.2}{}", sum.cost, if sum.lacks_prices { "+?" } else { "" });
            let time = HumanDuration(Duration::from_secs(sum.seconds.min(1e12) as u64));
            writeln!(
                out,
                "{:width$}  {:>5}  {done:>5}  {tokens:>14}  {cost:>9}  {time}",
                printable(name),
                jobs.len()
            )?;
        }
        writeln!(
            out,
            "These are rough projections, for one job after another on this machine's CPU."
        )?;
        if self.projected.lacks_prices {
            writeln!(out, "+? leaves out models on a server that have no price under [rates].")?;
        }
        Ok(())
    }
}

/// To two digits, which is more than a projection knows.
fn rough(number: f64) -> f64 {
    let unit = 10f64.powf((number.max(1.0).log10().floor() - 1.0).max(0.0));
    (number / unit).round() * unit
}
