//! `flawlab data`

use std::fmt::Display;
use std::path::{Path, PathBuf};

use flawlab_code::{Normalize, normalize};
use flawlab_core::Sample;
use flawlab_data::{DataSet, Provenance};
use flawlab_leaks::{By, Checker, SplitOptions};
use serde::Serialize;

use crate::failure::Failure;
use crate::flags::{DataFlags, announce, one_of};
use crate::terminal::{self, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count a data set's rows, samples, classes and pairs
    Stats {
        /// A file, a folder, hf://datasets/… or a short name
        data: String,
        #[command(flatten)]
        common: Common,
    },
    /// Find duplicates, contradictions, leaks across splits, and shortcuts to the label
    Check {
        #[arg(required = true)]
        data: Vec<String>,
        /// Decides the folds of the shortcut models
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        #[command(flatten)]
        common: Common,
    },
    /// Write a data set in flawlab's own layout
    Convert {
        data: String,
        /// Add each function's fix as a safe sample
        #[arg(long)]
        paired: bool,
        /// full, none, or some of comments,blank-lines,whitespace: what to remove from the code
        #[arg(long, value_name = "STEPS", default_value = "none")]
        normalize: Normalize,
        #[command(flatten)]
        target: Target,
    },
    /// Split a data set 80/10/10 into train, validation and test
    Split {
        data: String,
        /// What stays together. Only random cuts groups apart, as most papers do
        #[arg(long, default_value = "group", value_parser = one_of(By::ALL.map(|by| (by.name(), by))))]
        by: By,
        /// Thin out the larger class of the training split to the size of the other
        #[arg(long)]
        undersample: bool,
        /// Replace the splits that the data came with
        #[arg(long)]
        resplit: bool,
        /// Decides the draw
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        #[command(flatten)]
        target: Target,
    },
    /// Merge data sets, removing duplicates and setting contradictions aside
    Pool {
        #[arg(required = true)]
        data: Vec<String>,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
pub struct Common {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: DataFlags,
}

#[derive(clap::Args)]
pub struct Target {
    /// The JSON Lines file to write; .gz and .zst are compressed
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub fn run(command: &Command) -> Result<(), Failure> {
    match command {
        Command::Stats { data, common } => {
            common.print(&flawlab_data::stream(data, &common.flags.options(), &mut drop)?)
        }
        Command::Check { data, seed, common } => {
            let mut checker = Checker::new(*seed);
            for source in data {
                announce(&flawlab_data::stream(source, &common.flags.options(), &mut |sample| {
                    checker.add(source, sample)
                })?);
            }
            common.print(&checker.finish())
        }
        Command::Convert { data, paired, normalize, target } => {
            convert(data, *paired, *normalize, target)
        }
        Command::Split { data, by, undersample, resplit, seed, target } => split(
            data,
            &SplitOptions { by: *by, seed: *seed, undersample: *undersample, resplit: *resplit },
            target,
        ),
        Command::Pool { data, target } => pool(data, target),
    }
}

impl Common {
    fn print(&self, result: &(impl Serialize + Display)) -> Result<(), Failure> {
        terminal::print(|out| {
            let text =
                if self.json { serde_json::to_string_pretty(result)? } else { result.to_string() };
            writeln!(out, "{}", text.trim_end())
        })
    }
}

impl Target {
    fn load(&self, source: &str) -> Result<DataSet, Failure> {
        // Columns that flawlab does not keep would be gone for good.
        let is_source = Path::new(source)
            .canonicalize()
            .is_ok_and(|source| self.output.canonicalize().is_ok_and(|output| output == source));
        if is_source {
            return Err(Failure::Invalid(format!(
                "-o would overwrite {source}, which is being read; choose another file"
            )));
        }
        self.common.flags.load(source)
    }
}

fn write(path: &Path, samples: &[Sample], provenance: &Provenance) -> Result<(), Failure> {
    flawlab_data::write(path, samples, provenance)?;
    say(&format!("wrote {} samples to {}", samples.len(), path.display()));
    Ok(())
}

fn convert(source: &str, paired: bool, steps: Normalize, target: &Target) -> Result<(), Failure> {
    let DataSet { mut samples, summary } = target.load(source)?;
    let mut provenance = Provenance { sources: vec![summary], steps: vec!["convert".into()] };
    if paired {
        samples = flawlab_data::add_fixes(samples)?;
        provenance.steps.push("add each fix as a safe sample".into());
    }
    if steps != Normalize::NONE {
        samples.iter_mut().for_each(|sample| normalize_sample(sample, steps));
        provenance.steps.push(format!("normalize {steps}"));
    }
    write(&target.output, &samples, &provenance)?;
    if target.common.json { target.common.print(&provenance.sources[0]) } else { Ok(()) }
}

/// Flaw lines move with their text.
fn normalize_sample(sample: &mut Sample, steps: Normalize) {
    let code = normalize(&sample.code, steps);
    let moved = sample.lines.iter().filter_map(|line| code.line_map.binary_search(line).ok());
    sample.lines = moved.map(|at| at as u32 + 1).collect();
    sample.code = code.text;
    sample.fixed = sample.fixed.take().map(|fixed| normalize(&fixed, steps).text);
}

fn split(source: &str, options: &SplitOptions, target: &Target) -> Result<(), Failure> {
    let DataSet { samples, summary } = target.load(source)?;
    let split = flawlab_leaks::split(samples, options).map_err(Failure::invalid)?;
    let by = options.by.name();
    let switches = [(options.undersample, " --undersample"), (options.resplit, " --resplit")];
    let switches: String =
        switches.into_iter().filter_map(|(is_on, name)| is_on.then_some(name)).collect();
    let steps = vec![format!("split --by {by} --seed {}{switches}", options.seed)];
    write(&target.output, &split.samples, &Provenance { sources: vec![summary], steps })?;
    target.common.print(&split.outcome)
}

fn pool(sources: &[String], target: &Target) -> Result<(), Failure> {
    let (mut sets, mut provenance) = (Vec::new(), Provenance::default());
    for source in sources {
        let DataSet { samples, summary } = target.load(source)?;
        sets.push((source.clone(), samples));
        provenance.sources.push(summary);
    }
    let pooled = flawlab_leaks::pool(sets);
    provenance.steps =
        vec!["pool: remove duplicates, and set aside bodies labelled both ways".into()];
    write(&target.output, &pooled.samples, &provenance)?;

    let name = target.output.file_name().unwrap_or_default().to_string_lossy();
    let stem = [".gz", ".zst", ".jsonl"]
        .into_iter()
        .fold(&*name, |name, ending| name.strip_suffix(ending).unwrap_or(name));
    let aside = target.output.with_file_name(format!("{stem}.contradictions.jsonl"));
    // An earlier pool's contradictions must not pass for this one's.
    if !pooled.contradictions.is_empty() || aside.exists() {
        provenance.steps = vec!["pool: keep only the bodies labelled both ways".into()];
        write(&aside, &pooled.contradictions, &provenance)?;
    }
    target.common.print(&pooled.outcome)
}
