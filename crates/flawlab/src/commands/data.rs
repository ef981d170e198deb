//! `flawlab data`

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use flawlab_code::{Normalize, normalize};
use flawlab_core::Sample;
use flawlab_data::{DataSet, Provenance, Summary};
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
        /// What stays together. Only random cuts groups apart, as most papers do [default: group]
        #[arg(long, value_parser = one_of(By::ALL.map(|by| (by.name(), by))))]
        by: Option<By>,
        /// Thin out the larger class of the training split to the size of the other
        #[arg(long)]
        undersample: bool,
        /// Replace the splits that the data came with
        #[arg(long)]
        resplit: bool,
        /// Decides the draw [default: 0]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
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
    /// Make prompts for `eval --task complete` from questions and their flawed answers
    Prompts(Box<super::prompt_set::Args>),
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
    #[arg(short, long, alias = "out", value_name = "FILE")]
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
            for (source, name) in data.iter().zip(names(data)?) {
                announce(&flawlab_data::stream(source, &common.flags.options(), &mut |sample| {
                    checker.add(name, sample)
                })?);
            }
            common.print(&checker.finish())
        }
        Command::Convert { data, paired, normalize, target } => {
            convert(data, *paired, *normalize, target)
        }
        Command::Split { data, by, undersample, resplit, seed, target } => {
            let options = SplitOptions {
                by: by.unwrap_or_default(),
                seed: seed.unwrap_or_default(),
                undersample: *undersample,
                resplit: *resplit,
            };
            // Undersampling draws by the seed, even where the splits stay.
            let divides = by.map(|_| "--by").or(seed.filter(|_| !undersample).map(|_| "--seed"));
            split(data, &options, divides, target)
        }
        Command::Pool { data, target } => pool(data, target),
        Command::Prompts(args) => super::prompt_set::run(args),
    }
}

/// What each data set is called in ids and reports: its last name, unless another has that too.
fn names(sources: &[String]) -> Result<Vec<&str>, Failure> {
    let real = |source: &str| Path::new(source).canonicalize().unwrap_or_else(|_| source.into());
    let mut seen = HashSet::new();
    if let Some(source) = sources.iter().find(|source| !seen.insert(real(source))) {
        return Err(Failure::Invalid(format!("{source} is named twice")));
    }
    let last_names: Vec<_> = sources.iter().map(|s| Path::new(s).file_name()?.to_str()).collect();
    let is_unique = |name: &&str| last_names.iter().filter(|n| **n == Some(name)).count() == 1;
    let names = last_names.iter().zip(sources);
    Ok(names
        .map(|(last, source)| last.filter(is_unique).unwrap_or(source.trim_end_matches('/')))
        .collect())
}

impl Common {
    fn print(&self, result: &(impl Serialize + Display)) -> Result<(), Failure> {
        terminal::print_result(result, self.json)
    }
}

impl Target {
    fn load(&self, source: &str) -> Result<DataSet, Failure> {
        flawlab_data::check_ending(&self.output)?;
        let data = self.common.flags.load(source)?;
        refuse_overwrite(&self.output, &data.summary)?;
        Ok(data)
    }

    /// Prints `result`, on stderr if the samples themselves went to stdout.
    fn print(&self, result: &(impl Serialize + Display)) -> Result<(), Failure> {
        if self.output == Path::new("/dev/stdout") {
            match self.common.json {
                true => say(&serde_json::to_string(result).map_err(Failure::invalid)?),
                false => say(result.to_string().trim_end()),
            }
            return Ok(());
        }
        self.common.print(result)
    }
}

/// Columns that flawlab does not keep would be gone for good.
fn refuse_overwrite(output: &Path, read: &Summary) -> Result<(), Failure> {
    let Ok(real) = output.canonicalize() else { return Ok(()) };
    let source = Path::new(&read.source);
    let mut files = read.files.iter().map(|file| source.join(&file.name));
    // A file's ancestors include the zip archive that holds it, and a source that is one file.
    let is_output =
        |path: &Path| path.is_file() && path.canonicalize().is_ok_and(|path| path == real);
    if files.any(|file| file.ancestors().any(is_output)) {
        return Err(Failure::Invalid(format!(
            "that would overwrite {}, which is being read; choose another file for -o",
            output.display()
        )));
    }
    Ok(())
}

fn write(path: &Path, samples: &[Sample], provenance: &Provenance) -> Result<(), Failure> {
    flawlab_data::write(path, samples, provenance)?;
    say(&format!("wrote {} samples to {}", samples.len(), path.display()));
    Ok(())
}

fn convert(source: &str, paired: bool, steps: Normalize, target: &Target) -> Result<(), Failure> {
    let DataSet { mut samples, summary } = target.load(source)?;
    if paired && summary.with_fix == 0 && summary.pairs == 0 {
        return Err(Failure::Invalid(format!(
            "--paired adds each function's fix, and {source} has none; name the column of fixes \
             with --map fixed=COLUMN"
        )));
    }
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
    if target.common.json { target.print(&provenance.sources[0]) } else { Ok(()) }
}

/// Flaw lines move with their text. A text that is only comments stays, since an empty one would be
/// dropped when the file is read.
fn normalize_sample(sample: &mut Sample, steps: Normalize) {
    let normalized =
        |text: &str| Some(normalize(text, steps)).filter(|n| !n.text.trim().is_empty());
    if let Some(code) = normalized(&sample.code) {
        let moved = sample.lines.iter().filter_map(|line| code.line_map.binary_search(line).ok());
        sample.lines = moved.map(|at| at as u32 + 1).collect();
        sample.code = code.text;
    }
    if let Some(fixed) = sample.fixed.as_deref().and_then(normalized) {
        sample.fixed = Some(fixed.text);
    }
}

/// `divides` is a flag that was given, and that only has an effect on samples without a split.
fn split(
    source: &str,
    options: &SplitOptions,
    divides: Option<&str>,
    target: &Target,
) -> Result<(), Failure> {
    let DataSet { samples, summary } = target.load(source)?;
    let is_divided = !options.resplit && samples.iter().all(|sample| sample.split.is_some());
    if let Some(flag) = divides.filter(|_| is_divided) {
        return Err(Failure::Invalid(format!(
            "every sample of {source} has a split already, so {flag} would do nothing; add \
             --resplit to replace the splits"
        )));
    }
    if options.undersample && (summary.vulnerable == 0 || summary.safe == 0) {
        return Err(Failure::Invalid(format!(
            "--undersample levels two classes, and {source} has {} vulnerable and {} safe samples",
            summary.vulnerable, summary.safe
        )));
    }
    let split = flawlab_leaks::split(samples, options).map_err(Failure::invalid)?;
    let by = options.by.name();
    let switches = [(options.undersample, " --undersample"), (options.resplit, " --resplit")];
    let switches: String =
        switches.into_iter().filter_map(|(is_on, name)| is_on.then_some(name)).collect();
    let steps = vec![format!("split --by {by} --seed {}{switches}", options.seed)];
    write(&target.output, &split.samples, &Provenance { sources: vec![summary], steps })?;
    target.print(&split.outcome)
}

fn pool(sources: &[String], target: &Target) -> Result<(), Failure> {
    let aside = contradictions_path(&target.output);
    let (mut sets, mut provenance) = (Vec::new(), Provenance::default());
    for (source, name) in sources.iter().zip(names(sources)?) {
        let DataSet { samples, summary } = target.load(source)?;
        refuse_overwrite(&aside, &summary)?;
        sets.push((name.to_owned(), samples));
        provenance.sources.push(summary);
    }
    let pooled = flawlab_leaks::pool(sets);
    provenance.steps =
        vec!["pool: remove duplicates, and set aside bodies labelled both ways".into()];
    write(&target.output, &pooled.samples, &provenance)?;

    if pooled.contradictions.is_empty() {
        // An earlier pool's contradictions must not pass for this one's.
        flawlab_data::remove(&aside)?;
    } else if flawlab_data::is_stream(&target.output) {
        say("the contradictions are not written, since -o is not a file");
    } else {
        provenance.steps = vec!["pool: keep only the bodies labelled both ways".into()];
        write(&aside, &pooled.contradictions, &provenance)?;
    }
    target.print(&pooled.outcome)
}

fn contradictions_path(output: &Path) -> PathBuf {
    let name = output.file_name().unwrap_or_default().to_string_lossy();
    let stem = [".gz", ".zst", ".zstd", ".jsonl", ".ndjson"]
        .into_iter()
        .fold(&*name, |name, ending| name.strip_suffix(ending).unwrap_or(name));
    output.with_file_name(format!("{stem}.contradictions.jsonl"))
}
