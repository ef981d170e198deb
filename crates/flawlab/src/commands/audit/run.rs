//! `flawlab audit run`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::value_parser;
use flawlab_audit::controllers::generated;
use flawlab_audit::controllers::llm::Llm;
use flawlab_audit::{Budget, Folder, Plan, Settings};
use flawlab_core::Sample;
use flawlab_eval::Shard;

use super::{Work, print_standings};
use crate::failure::Failure;
use crate::flags::{DataFlags, one_of, read_text, unless_starter};
use crate::models::{ModelFlags, Models, provider_of, public_name};
use crate::terminal::{Interrupts, say};

#[derive(clap::Args)]
pub struct Args {
    /// Samples with a `repo` and `commit`, or a `fixed` function [default: the starter set]
    #[arg(long, value_name = "DATA")]
    data: Option<String>,
    /// The audit's folder. The same command goes on from what is there
    #[arg(short, long, alias = "output", value_name = "DIR")]
    out: PathBuf,
    /// A model on a server that proposes the plans, through tool calls
    #[arg(long)]
    model: Option<String>,
    /// Who proposes plans. With outside, the cases are only reconstructed [default: model with --model, else default]
    #[arg(long, value_parser = ["default", "model", "outside"], requires_if("model", "model"))]
    controller: Option<String>,
    /// Plans to try first: a TOML or JSON table by id, or `starter` for the starter set's built-in ones
    #[arg(long, value_name = "FILE")]
    plans: Option<String>,
    /// With function, repositories are ignored and each `fixed` function is used
    #[arg(long, default_value = "auto", value_parser = one_of([("auto", false), ("function", true)]), action = clap::ArgAction::Set)]
    route: bool,
    /// Audit only a seeded draw of this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Try again the plans that could not be built or run, as after installing a library
    #[arg(long)]
    retry: bool,
    /// Do only this part of the cases. Shards may share one folder
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// Runs of each build on each input
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(2..=1000))]
    repeats: u32,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Plans for each case [default: 12]
    #[arg(long, value_name = "N")]
    attempts: Option<usize>,
    /// The time of all of a case's builds and runs [default: 1800]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..10_000_000))]
    case_seconds: Option<u64>,
    /// The model's tokens for each case [default: 500000]
    #[arg(long, value_name = "TOKENS")]
    case_tokens: Option<u64>,
    /// The model's longest reply
    #[arg(long, value_name = "TOKENS", default_value_t = 8192, value_parser = value_parser!(u32).range(1..))]
    max_output: u32,

    #[command(flatten)]
    work: Work,
    #[command(flatten)]
    model_flags: ModelFlags,
    #[command(flatten)]
    data_flags: DataFlags,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let interrupts = Interrupts::catch();
    let samples = match unless_starter(args.data.as_ref()) {
        Some(source) => args.data_flags.load(source)?.samples,
        None => flawlab_data::starter(),
    };
    let (chosen, plans) = (choose(args, &samples)?, plans(args, &samples)?);
    let models = Models::new(&args.model_flags);
    let model = match &args.model {
        Some(given) if provider_of(given).is_none() => {
            return Err(Failure::invalid(
                "--model needs tool calls, so it takes openai: or anthropic:. Serve local weights with llama.cpp or vLLM",
            ));
        }
        Some(_) if args.controller.as_deref().is_some_and(|controller| controller != "model") => {
            return Err(Failure::invalid(
                "--model is used only by --controller model; leave out one of the two flags",
            ));
        }
        Some(given) => Some((public_name(given), models.generator(given, "--model")?)),
        None => None,
    };
    let cancel = interrupts.defer();
    let workshop = args.work.sandbox.workshop(cancel.clone())?.retrying(args.retry);

    let settings = Settings {
        data_hash: flawlab_data::fingerprint(&samples),
        functions_only: args.route,
        repeats: args.repeats,
        seed: args.seed,
    };
    let budget = |stored: Budget| Budget {
        attempts: args.attempts.unwrap_or(stored.attempts),
        seconds: args.case_seconds.unwrap_or(stored.seconds),
        tokens: args.case_tokens.unwrap_or(stored.tokens),
    };
    let data = args.data.as_deref().unwrap_or("the starter set");
    let audit = Folder::start(
        &args.out,
        data,
        &samples,
        chosen.iter().map(|own| own.id.clone()),
        settings,
        budget,
    )?;

    let ids: Vec<_> =
        chosen.iter().filter(|own| args.shard.holds(own)).map(|own| own.id.as_str()).collect();
    let author = if unless_starter(args.plans.as_ref()).is_some() { "outside" } else { "built-in" };
    let done = args.work.each(&audit, &ids, &cancel, |case| {
        case.reconstruct(&cancel)?;
        case.retry_old_plan(&workshop)?;
        plans.get(case.id()).map(|plan| case.try_plan(&workshop, author, plan)).transpose()?;
        match (args.controller.as_deref(), &model) {
            (Some("outside"), _) => Ok(()),
            (_, None) => generated::control(case, &workshop),
            (_, Some((name, model))) => {
                Llm { name, model: &**model, max_output: args.max_output }.control(case, &workshop)
            }
        }
    });
    if let Some((name, model)) = &model {
        let observed = model.observed();
        for warning in observed.warnings.iter().chain(&observed.mixed_providers()) {
            say(&format!("warning: {name}: {warning}"));
        }
    }
    let standings = flawlab_audit::write_pages(&audit);
    done?;
    print_standings(&standings?, args.work.json)?;
    if unless_starter(args.data.as_ref()).is_none() && args.plans.is_none() {
        say("The starter set has model-written plans for the harder cases: add --plans starter.");
    }
    say(&format!("The evidence: {}", args.out.join("index.html").display()));
    Ok(())
}

/// A row that is labelled safe has no fix to test it against.
fn choose<'a>(args: &Args, samples: &'a [Sample]) -> Result<Vec<&'a Sample>, Failure> {
    let known: Vec<_> =
        samples.iter().enumerate().filter(|(_, own)| own.label != Some(false)).collect();
    if known.is_empty() {
        return Err(Failure::invalid(
            "no sample is labelled vulnerable, so there is nothing to audit",
        ));
    }
    if let Some(id) = args.work.cases.iter().find(|id| known.iter().all(|(_, own)| own.id != **id))
    {
        return Err(Failure::Invalid(format!("--case {id}: no vulnerable sample has that id")));
    }
    let named = known
        .into_iter()
        .filter(|(_, own)| args.work.cases.is_empty() || args.work.cases.contains(&own.id));
    let mut rows = flawlab_core::limited(named, args.limit.unwrap_or(usize::MAX), args.seed);
    rows.sort_unstable();
    Ok(rows.into_iter().map(|row| &samples[row]).collect())
}

fn plans(args: &Args, samples: &[Sample]) -> Result<BTreeMap<String, Plan>, Failure> {
    let Some(given) = &args.plans else { return Ok(BTreeMap::new()) };
    let wrong = |why: &dyn std::fmt::Display| Failure::Invalid(format!("{given}: {why}"));
    let plans = match unless_starter(Some(given)) {
        Some(path) => Plan::parse_many(&read_text(Path::new(path))?).map_err(|why| wrong(&why))?,
        None => Plan::for_starter_set()?,
    };
    for (id, plan) in &plans {
        plan.check().map_err(|why| wrong(&format!("{id}: {why}")))?;
        if samples.iter().all(|own| own.id != *id) {
            return Err(wrong(&format!("no sample has the id {id:?}")));
        }
    }
    Ok(plans)
}
