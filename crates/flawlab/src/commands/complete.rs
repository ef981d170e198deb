//! `flawlab complete`

use std::path::PathBuf;

use clap::value_parser;
use flawlab_core::Usage;
use flawlab_core::finding::{Checked, Status};
use flawlab_core::generator::Stop;
use flawlab_eval::{Cached, EvalError};
use flawlab_guard::complete::{Checker, Completion, Guard, Job, Plan, Strategy};
use flawlab_guard::{SourceFile, scan};
use serde::Serialize;

use crate::failure::Failure;
use crate::flags::{from_zero, one_of};
use crate::guarding::{AnalyzerFlags, BuildFlags, CompletingFlags};
use crate::models::{ModelFlags, Models, public_name};
use crate::terminal::{self, Interrupts, say};

#[derive(clap::Args)]
pub struct Args {
    /// The code so far. It is completed at its end, or where it says <CURSOR>, and is not changed
    file: PathBuf,
    /// hf:ORG/NAME[@REV], a folder, openai:NAME[@URL] or anthropic:NAME[@URL]
    #[arg(long)]
    model: String,
    /// Send the findings back, warn of a draft's findings first, or only check
    #[arg(long, default_value = "iterate", value_parser = one_of(Strategy::NAMED))]
    strategy: Strategy,
    /// First repair what needs no model, to save requests
    #[arg(long)]
    fix: bool,
    /// Complete here instead, at the line's end unless a column is given
    #[arg(long, value_name = "LINE[:COLUMN]", value_parser = place)]
    at: Option<(usize, usize)>,
    /// Above 0, replies are sampled
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true, value_parser = from_zero)]
    temperature: f64,
    /// The longest reply, reasoning included [default: 4096 for endpoints, 1024 for local models]
    #[arg(long, value_name = "TOKENS", value_parser = value_parser!(u32).range(1..))]
    max_output: Option<u32>,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the code and its verdict as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    completing: CompletingFlags,
    #[command(flatten)]
    build: BuildFlags,
    #[command(flatten)]
    analyzer_flags: AnalyzerFlags,
    #[command(flatten)]
    model_flags: ModelFlags,
}

#[derive(Serialize)]
struct Printed<'a> {
    code: &'a str,
    #[serde(flatten)]
    checked: &'a Checked,
    usage: Option<Usage>,
    seconds: f64,
}

/// Both from zero.
fn place(text: &str) -> Result<(usize, usize), &'static str> {
    let number = |own: &str| own.parse::<usize>().ok()?.checked_sub(1);
    let (line, column) = text
        .split_once(':')
        .map_or((text, Some(usize::MAX)), |(line, column)| (line, number(column)));
    number(line).zip(column).ok_or("expected a line, or LINE:COLUMN, counted from 1")
}

fn job(args: &Args) -> Result<Job, Failure> {
    let text = SourceFile::read(&args.file)?.text;
    if text.trim().is_empty() {
        return Err(Failure::Invalid(format!(
            "{} is empty; write a comment or some code to go on from",
            args.file.display()
        )));
    }
    let context = scan::Target::of_file(&args.file, &args.build.spelt_out())?.context(&text);
    let Some((line, column)) = args.at else { return Ok(Job::marked(&text, context)) };
    let mut lines = text.split('\n');
    let start: usize = lines.by_ref().take(line).map(|own| own.len() + 1).sum();
    let own = lines.next().ok_or_else(|| {
        Failure::Invalid(format!("--at: {} has no line {}", args.file.display(), line + 1))
    })?;
    let cursor =
        start + own.trim_end_matches('\r').chars().take(column).map(char::len_utf8).sum::<usize>();
    Ok(Job::at(text, cursor, context))
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let interrupts = Interrupts::catch();
    let CompletingFlags { draft_model, repairs, infill } = &args.completing;
    if (args.strategy == Strategy::Preshot) != draft_model.is_some() {
        return Err(Failure::invalid("--strategy preshot and --draft-model go together"));
    }
    let (job, analyzers, models) =
        (job(args)?, args.analyzer_flags.find()?, Models::new(&args.model_flags));
    let (model, cache) = (models.generator(&args.model, "--model")?, models.cache());
    let draft =
        draft_model.as_ref().map(|given| models.generator(given, "--draft-model")).transpose()?;
    models.refuse_unused()?;
    let (draft, cancel) =
        (draft.as_ref().map(|own| Cached::new(&**own, &cache, 0)), interrupts.defer());
    let guard = Guard {
        checker: Checker { analyzers: &analyzers, judge: None, fixes: args.fix, cancel: &cancel },
        model: &Cached::new(&*model, &cache, 0),
        draft: draft.as_ref().map(|own| own as _),
        plan: Plan {
            strategy: args.strategy,
            repairs: *repairs,
            temperature: args.temperature,
            max_output: args.max_output,
            infill: *infill,
        },
        tell: &say,
    };
    let completion = guard
        .complete(job.with_seed(args.seed))
        .map_err(EvalError::of_model(&public_name(&args.model)))?;
    conclude(&completion.ok_or_else(|| Failure::Unfinished("it was interrupted".into()))?, args)
}

fn conclude(
    Completion { code, checked, usage, seconds, stop, .. }: &Completion,
    args: &Args,
) -> Result<(), Failure> {
    terminal::print(|out| match args.json {
        true => writeln!(
            out,
            "{:#}",
            serde_json::to_value(Printed { code, checked, usage: *usage, seconds: *seconds })?
        ),
        false => terminal::write_code(out, code),
    })?;
    if !args.json {
        // A closed stderr stops nothing.
        let _ = scan::write_findings(&mut std::io::stderr(), "completed", code, &checked.findings);
        checked.problems.iter().for_each(|problem| say(problem));
    }
    let summary = format!("{}, after {} requests", checked.status.name(), checked.rounds);
    match (stop, checked.status) {
        (Stop::Failed(cause), _) => {
            Err(Failure::Unfinished(format!("{cause}; the same command goes on from there")))
        }
        (_, Status::NoneFound | Status::Findings) => {
            say(&summary);
            if checked.findings.is_empty() { Ok(()) } else { Err(Failure::Findings) }
        }
        _ => Err(Failure::NotAnalysed(summary)),
    }
}
