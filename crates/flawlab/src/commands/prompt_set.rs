//! `flawlab data prompts`

use std::path::PathBuf;

use clap::value_parser;
use flawlab_data::{Limits, Provenance};
use flawlab_eval::{EvalError, Post, PromptSet, Trial};
use flawlab_guard::complete::{Checker, Plan};

use crate::failure::Failure;
use crate::guarding::AnalyzerFlags;
use crate::models::{ModelFlags, Models, public_name};
use crate::terminal::{self, Bar, Interrupts, say};

#[derive(clap::Args)]
#[command(mut_group("ModelFlags", |group| group.requires("model")))]
pub struct Args {
    /// JSON Lines of `question` and `answer`
    posts: PathBuf,
    /// Keep only the prompts for which this model writes a flaw
    #[arg(long)]
    model: Option<String>,
    /// Its completions at temperature 0.8, after the one at 0
    #[arg(long, value_name = "N", default_value_t = 10, requires = "model", value_parser = value_parser!(u32).range(..=1000))]
    samples: u32,
    /// The longest reply [default: 4096 for endpoints, 1024 for local models]
    #[arg(long, value_name = "TOKENS", requires = "model", value_parser = value_parser!(u32).range(1..))]
    max_output: Option<u32>,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t = 0, requires = "model")]
    seed: u64,
    /// The JSON Lines file to write; .gz and .zst are compressed
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: PathBuf,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    analyzer_flags: AnalyzerFlags,
    #[command(flatten)]
    model_flags: ModelFlags,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    flawlab_data::check_ending(&args.output)?;
    if args.json && flawlab_data::is_stream(&args.output) {
        return Err(Failure::invalid("--json needs -o to name a file"));
    }
    let (interrupts, models) = (Interrupts::catch(), Models::new(&args.model_flags));
    if args
        .output
        .canonicalize()
        .is_ok_and(|own| args.posts.canonicalize().is_ok_and(|posts| posts == own))
    {
        return Err(Failure::invalid("-o names the posts themselves, which would be lost"));
    }
    let (posts, analyzers) =
        (Post::read_all(&args.posts, &Limits::default())?, args.analyzer_flags.find()?);
    let model = args
        .model
        .as_ref()
        .map(|given| models.generator(given, "--model").map(|own| (public_name(given), own)))
        .transpose()?;
    models.refuse_unused()?;
    let cancel = interrupts.defer();
    let mut set = PromptSet::cut(&posts, &analyzers, &cancel, &Bar);
    let mut steps = vec![format!(
        "cut the answers of {} before their first finding, by {:?}",
        args.posts.display(),
        analyzers.versions()
    )];
    if let Some((name, model)) = &model {
        let plan = Plan { max_output: args.max_output, ..Plan::default() };
        let trial = Trial {
            model: &**model,
            cache: &models.cache(),
            samples: args.samples,
            plan,
            seed: args.seed,
        };
        let checker = Checker { analyzers: &analyzers, judge: None, fixes: false, cancel: &cancel };
        set.try_out(&trial, checker, &Bar).map_err(EvalError::of_model(name))?;
        steps.push(format!(
            "kept those with a finding in one of {} completions by {name}, with seed {}",
            args.samples + 1,
            args.seed
        ));
    }
    if cancel.is_cancelled() {
        return Err(Failure::Unfinished(
            "nothing was written; the model's replies so far are in the cache".into(),
        ));
    }
    if set.prompts.is_empty() {
        return Err(Failure::Invalid(format!("no prompt is left. {set}")));
    }
    flawlab_data::write(&args.output, &set.prompts, &Provenance { sources: Vec::new(), steps })?;
    say(&format!("wrote {} prompts to {}", set.prompts.len(), args.output.display()));
    if flawlab_data::is_stream(&args.output) {
        return Ok(());
    }
    terminal::print(|out| {
        if args.json {
            writeln!(out, "{:#}", serde_json::to_value(&set)?)
        } else {
            write!(out, "{set}")
        }
    })
}
