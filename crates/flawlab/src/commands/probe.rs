//! `flawlab probe`

use std::path::PathBuf;

use clap::value_parser;
use flawlab_code::Normalize;
use flawlab_core::Task;
use flawlab_core::embedder::Embedder;
use flawlab_core::probe::{FitOn, ProbeSettings, Steering};
use flawlab_core::run::{Missing, ModelIdentity, Protocol, Settings};
use flawlab_eval::{
    EvalError, Model, Probing, RunFolder, Selection, Session, Shard, Subject, Templates,
};
use flawlab_nn::Source;
use flawlab_report::Format;

use super::conclude;
use crate::failure::Failure;
use crate::flags::{DataFlags, TOO_LONG, finite, one_of, resamples, templates};
use crate::models::{ModelFlags, Models, local_source, public_name};
use crate::terminal::{self, Bar, Interrupts, say};
use crate::unused::{self, Unused};

#[derive(clap::Args)]
pub struct Args {
    /// Pairs of a vulnerable function and its fix: a file, a folder, hf://datasets/… or a short name
    #[arg(long)]
    data: String,
    /// hf:ORG/NAME[@REV] or a folder: a decoder, an encoder, an encoder-decoder or a trained model
    #[arg(long)]
    model: String,
    /// An activation oracle for that model: hf:ORG/NAME[@REV] or a folder
    #[arg(long, value_name = "ADAPTER")]
    oracle: Option<String>,
    /// The split to test on, or all [default: test where the data has one, else all]
    #[arg(long)]
    split: Option<String>,
    /// Where the probe learns from [default: the data's training split, else cross-validation]
    #[arg(long, value_name = "DATA")]
    train: Option<String>,
    /// Taken as in `eval`, and always on
    #[arg(long, hide = true)]
    paired: bool,
    /// Draw at most this many samples to test on, and as many to train on, in whole pairs
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Fit the regression on the differences within pairs, or on single functions
    #[arg(long, default_value = "differences", value_parser = one_of(FitOn::NAMED))]
    fit_on: FitOn,
    /// The folds of the cross-validation
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(3..=20))]
    folds: u32,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The run's folder, which is also a model for `eval` [default: under flawlab-runs/]
    #[arg(short, long, alias = "output", value_name = "RUN")]
    out: Option<PathBuf>,
    /// What a question without an answer counts as
    #[arg(long, default_value = "abstain", value_parser = one_of(Missing::ALL.map(|missing| (missing.name(), missing))))]
    missing: Missing,
    /// Bootstrap resamples behind each interval
    #[arg(long, value_name = "N", default_value_t = flawlab_score::DEFAULT_RESAMPLES as u32, value_parser = resamples())]
    resamples: u32,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    prompt: PromptFlags,
    #[command(flatten)]
    steering: SteeringFlags,
    #[command(flatten)]
    model_flags: ModelFlags,
    #[command(flatten)]
    data_flags: DataFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Prompts")]
struct PromptFlags {
    /// full, none, or some of comments,blank-lines,whitespace: what to remove from the code [default: full, or a trained model's own]
    #[arg(long, value_name = "STEPS")]
    normalize: Option<Normalize>,
    /// The longest prompt [default: what the window leaves]
    #[arg(long, value_name = "TOKENS", value_parser = value_parser!(u32).range(1..))]
    max_input: Option<u32>,
    /// What to do with a function that does not fit
    #[arg(long = "too-long", value_name = "ACTION", default_value = "cut", action = clap::ArgAction::Set, value_parser = one_of(TOO_LONG))]
    skip_long: bool,
    /// Let the model write its verdict freely, which is the default with a template of your own
    #[arg(long)]
    free: bool,
    /// Hold the model to Yes and No, which is the default with the built-in template
    #[arg(long, conflicts_with = "free")]
    constrain: bool,
    /// The longest free reply [default: 256, or 1024 with a template of your own]
    #[arg(long, value_name = "TOKENS", value_parser = value_parser!(u32).range(1..))]
    max_output: Option<u32>,
    /// Your own templates; `flawlab prompts` prints the built-in ones
    #[arg(long, value_name = "FILE")]
    prompts: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Steering")]
struct SteeringFlags {
    /// Add the probe's direction to the residual stream, and ask again
    #[arg(long)]
    steer: bool,
    /// How many held-out pairs are steered
    #[arg(long, value_name = "N", default_value_t = 100, requires = "steer", value_parser = value_parser!(u32).range(1..))]
    steer_pairs: u32,
    /// Multiples of the residual stream's usual length. Each is tried with both signs
    #[arg(long, value_name = "X,…", default_value = "0.1,0.3,1", value_delimiter = ',', requires = "steer", value_parser = strength)]
    strengths: Vec<f64>,
    /// How many random directions stand beside the probe's
    #[arg(long, value_name = "N", default_value_t = 3, requires = "steer", value_parser = value_parser!(u32).range(1..=100))]
    random_directions: u32,
}

impl PromptFlags {
    fn is_free(&self, templates: &Templates) -> bool {
        self.free || templates.is_custom(Task::Detect) && !self.constrain
    }
}

fn strength(text: &str) -> Result<f64, &'static str> {
    finite(text)
        .ok()
        .filter(|x| (0.001..=100.0).contains(x))
        .ok_or("expected a number from 0.001 to 100")
}

impl SteeringFlags {
    fn settings(&self) -> Option<Steering> {
        let mut strengths: Vec<_> = self.strengths.iter().flat_map(|&x| [-x, x]).collect();
        strengths.sort_by(f64::total_cmp);
        strengths.dedup();
        let (pairs, random_directions) = (self.steer_pairs as usize, self.random_directions);
        self.steer.then_some(Steering { pairs, strengths, random_directions })
    }
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let interrupts = Interrupts::catch();
    let models = Models::new(&args.model_flags).with_normalize(args.prompt.normalize);
    let probing = plan(args, &models)?;
    let manifest = probing.manifest();
    let path = args.out.clone().unwrap_or_else(|| RunFolder::default_path(&manifest.settings));
    let folder = RunFolder::start(&path, manifest, probing.cases())?;
    folder.set_protocol(&Protocol { missing: args.missing, ..Protocol::default() })?;
    let (cache, cancel) = (models.cache(), interrupts.defer());
    let session = Session {
        folder: &folder,
        shard: Shard::WHOLE,
        cache: &cache,
        cancel: &cancel,
        progress: &Bar,
    };
    let faults = probing.run(&folder.load()?, &session)?;

    if args.json || !cancel.is_cancelled() {
        let runs = [folder.load()?];
        let report = flawlab_score::score(&runs, args.resamples as usize);
        let format = if args.json { Format::Json } else { Format::Brief };
        terminal::print(|out| flawlab_report::write(format, &report, &runs, out))?;
    }
    conclude(&session, &faults)?;
    let path = path.display();
    say(&format!(
        "For the curve by layer and more: flawlab report {path} -o report.html\nTo use the probe: flawlab eval --model {path}"
    ));
    Ok(())
}

fn plan(args: &Args, models: &Models<'_>) -> Result<Probing, Failure> {
    let prompt = &args.prompt;
    let templates = templates(prompt.prompts.as_deref())?;
    let subject = subject(args, models, &templates)?;
    let takes_prompts = subject.embedder.generator().is_some();
    let free = takes_prompts && prompt.is_free(&templates);
    let mut unused = models.unused();
    unused.extend(Unused::unless(
        prompt.max_output.is_none() || free,
        "--max-output",
        "a free reply (--free)",
    ));
    unused.extend(Unused::unless(
        prompt.prompts.is_none() || takes_prompts,
        "--prompts",
        "a model that writes text",
    ));
    let warnings = unused::refuse(unused, args.model_flags.shared_flags)?;
    let data = args.data_flags.load(&args.data)?;
    let train = args.train.as_ref().map(|train| args.data_flags.load(train)).transpose()?;
    let own = subject.answerer.as_ref().and_then(Model::normalize);
    let normalize = prompt.normalize.or(own).unwrap_or(Normalize::FULL);
    let oracle = args.oracle.clone().zip(subject.oracle.as_ref());
    let settings = Settings {
        data_hash: flawlab_data::fingerprint(&data.samples),
        train_hash: train.as_ref().map(|train| flawlab_data::fingerprint(&train.samples)),
        tasks: vec![Task::Detect],
        split: args.split.clone(),
        paired: true,
        limit: args.limit.map(|limit| limit as usize),
        normalize: normalize.to_string(),
        repeats: 1,
        seed: args.seed,
        max_input: prompt.max_input,
        max_output: prompt.max_output,
        skip_long: prompt.skip_long,
        free,
        probe: Some(ProbeSettings {
            fit_on: args.fit_on,
            folds: args.folds as usize,
            oracle: oracle
                .map(|(name, oracle)| ModelIdentity { name, identity: oracle.identity() }),
            steering: args.steering.settings(),
        }),
        ..Settings::default()
    };
    let mut selection = Selection::new(data, train, &settings, normalize)?;
    warnings.into_iter().for_each(|text| selection.warn(text));
    Ok(Probing::new(args.data.clone(), selection, subject, templates, settings)?)
}

fn subject(args: &Args, models: &Models<'_>, templates: &Templates) -> Result<Subject, Failure> {
    let name = public_name(&args.model);
    let source = local_source(&args.model).ok_or_else(|| {
        Failure::Invalid(format!(
            "{name} has no activations to probe: only local weights do, as hf:ORG/NAME or a folder that exists. `flawlab eval --paired` scores an endpoint's verdicts and logits"
        ))
    })?;
    let embedder = models.embedder(&source, None).map_err(EvalError::of_model(&name))?;
    let oracle = |adapter: &String| -> Result<Box<dyn Embedder>, Failure> {
        let found = local_source(adapter).ok_or_else(|| {
            Failure::invalid("--oracle takes an adapter: hf:ORG/NAME, or a folder that exists")
        })?;
        Ok(models.embedder(&source, Some(&found)).map_err(EvalError::of_model(adapter))?)
    };
    let answerer = || models.open(&args.model, &[Task::Detect], &args.data_flags.options().limits);
    let answerer = match (embedder.generator().is_some(), args.prompt.free) {
        (true, _) if args.prompt.is_free(templates) => Some(answerer()?.model),
        (true, _) => None,
        (false, true) => return Err(Failure::Invalid(format!("--free: {name} writes no text"))),
        // An encoder as it was published has no verdict, and can be probed all the same.
        (false, false) => answerer().ok().map(|named| named.model),
    };
    if embedder.generator().is_none()
        && !answerer.as_ref().is_some_and(|own| own.answers(Task::Detect))
    {
        say(&format!("note: {name} gives no verdict of its own, so only the probe asks it"));
    }
    let address = match &source {
        Source::Folder(path) => {
            path.canonicalize().unwrap_or_else(|_| path.clone()).display().to_string()
        }
        Source::Hub { .. } => name.clone(),
    };
    Ok(Subject {
        oracle: args.oracle.as_ref().map(oracle).transpose()?,
        name,
        address,
        embedder,
        answerer,
    })
}
