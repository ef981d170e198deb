//! `flawlab eval`

mod applicable;

use std::path::PathBuf;

use clap::value_parser;
use flawlab_code::Normalize;
use flawlab_core::run::{ContextMode, Protocol, Read, Run, Settings, Warning};
use flawlab_core::trained::Explainer;
use flawlab_core::{Cancel, Outcome, Task};
use flawlab_data::DataSet;
use flawlab_endpoint::Provider;
use flawlab_eval::{
    AnswerMap, Bench, Evaluation, Judge, Model, NamedModel, Recheck, RunFolder, Selection, Session,
    Shard, Templates, Way,
};
use flawlab_guard::Tool;
use flawlab_report::Format;
use flawlab_score::Report;

use super::conclude;
use crate::failure::Failure;
use crate::flags::{
    DataFlags, ScoringFlags, TOO_LONG, from_zero, mapping, one_of, templates, unless_starter,
};
use crate::guarding::{AnalyzerFlags, CompletingFlags, tool};
use crate::models::{FORMS, ModelFlags, Models, provider_of, public_name};
use crate::terminal::{self, Bar, Interrupts, say};
use crate::unused;

/// How results name the data when there is no `--data`.
const STARTER: &str = "starter set (model-labelled)";
/// The examples before each question of a built-in template.
const SHOTS: u32 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A file, a folder, hf://datasets/… or a short name [default: the built-in starter set]
    #[arg(long)]
    data: Option<String>,
    #[arg(long = "model", value_name = "MODEL", required = true, help = format!("{FORMS}. Repeat it to compare models"))]
    models: Vec<String>,
    /// Take an answer's field from this column of each file: model, such as id=idx,label=pred
    #[arg(long, value_name = "FIELD=COLUMN", value_delimiter = ',', value_parser = mapping)]
    answer_map: Vec<(String, String)>,
    /// What to ask. Several may be joined by commas
    #[arg(long, default_value = "detect", value_delimiter = ',', value_parser = one_of(TASKS))]
    task: Vec<&'static [Task]>,
    /// The split to test on, or all [default: test where the data has one, else all]
    #[arg(long)]
    split: Option<String>,
    /// Where examples and fitted baselines learn from [default: the data's training split]
    #[arg(long, value_name = "DATA")]
    train: Option<String>,
    /// Add each function's fix as a safe sample
    #[arg(long)]
    paired: bool,
    /// Draw at most this many samples for each task, in whole pairs
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Ask each question this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    repeats: u32,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Do only part I of N. Parts may run at once and share one --out
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The run's folder [default: under flawlab-runs/, named by the settings]
    #[arg(short, long, alias = "output", value_name = "RUN")]
    out: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    prompt: PromptFlags,
    #[command(flatten)]
    guard: GuardFlags,
    #[command(flatten)]
    analyzer_flags: AnalyzerFlags,
    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    model_flags: ModelFlags,
    #[command(flatten)]
    data_flags: DataFlags,
}

const TASKS: [(&str, &[Task]); 6] = [
    ("detect", &[Task::Detect]),
    ("assess", &[Task::Assess]),
    ("locate", &[Task::Locate]),
    ("describe", &[Task::Describe]),
    ("all", &Task::ALL),
    ("complete", &[Task::Complete]),
];

#[derive(clap::Args)]
#[command(next_help_heading = "Completing")]
struct GuardFlags {
    /// The guards to compare; fix is repair with no model [default: none,fix,iterate, and preshot with a --draft-model]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = one_of(Way::NAMED))]
    strategy: Vec<Way>,
    /// Keep this analyzer out of the feedback, and let it alone judge
    #[arg(long, value_name = "ANALYZER", value_parser = tool())]
    hold_out: Option<Tool>,
    #[command(flatten)]
    completing: CompletingFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Prompts")]
struct PromptFlags {
    /// Examples before each question [default: 3, or 0 with a template of your own]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=256))]
    shots: Option<u32>,
    /// Whether assess also sees project, file, CVE description and commit message
    #[arg(long, default_value = "none", value_parser = one_of([("none", ContextMode::None), ("full", ContextMode::Full), ("both", ContextMode::Both)]))]
    context: ContextMode,
    /// full, none, or some of comments,blank-lines,whitespace: what to remove from the code [default: full, or a trained model's own]
    #[arg(long, value_name = "STEPS")]
    normalize: Option<Normalize>,
    /// Above 0, replies are sampled
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true, value_parser = from_zero)]
    temperature: f64,
    /// The longest prompt [default: a trained model's own, else what the window leaves]
    #[arg(long, value_name = "TOKENS", value_parser = value_parser!(u32).range(1..))]
    max_input: Option<u32>,
    /// The longest reply, reasoning included [default: 4096 for endpoints; by task for local models]
    #[arg(long, value_name = "TOKENS", value_parser = value_parser!(u32).range(1..))]
    max_output: Option<u32>,
    /// What to do with a function that does not fit
    #[arg(long = "too-long", value_name = "ACTION", default_value = "cut", action = clap::ArgAction::Set, value_parser = one_of(TOO_LONG))]
    skip_long: bool,
    /// Let local models write freely, which is the default with a template of your own
    #[arg(long)]
    free: bool,
    /// Hold local models to the legal answers, which is the default with the built-in templates
    #[arg(long, conflicts_with = "free")]
    constrain: bool,
    /// Search this many beams for a local model's free replies
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=64))]
    beams: u32,
    /// How GNNExplainer ranks a graph network's lines; published is the protocol of LineVD's code
    #[arg(long, default_value = "steady", value_parser = one_of(Explainer::NAMED))]
    explainer: Explainer,
    /// Your own templates; `flawlab prompts` prints the built-in ones
    #[arg(long, value_name = "FILE")]
    prompts: Option<PathBuf>,
    /// Print what would be sent, as JSON Lines, and call no model
    #[arg(long)]
    show_prompts: bool,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let interrupts = Interrupts::catch();
    // What fails quickly comes before the data, which may take minutes to read.
    args.check()?;
    let templates = templates(args.prompt.prompts.as_deref())?;
    let models = Models::new(&args.model_flags)
        .with_answer_map(AnswerMap::new(&args.answer_map)?)
        .with_normalize(args.prompt.normalize)
        .with_bounds(args.analyzer_flags.bounds());
    let judge = args
        .scoring
        .judge
        .as_ref()
        .map(|judge| models.judge(judge, templates.clone()))
        .transpose()?;
    let protocol = args
        .scoring
        .protocol(&Protocol::default(), judge.as_ref().map(|judge| judge.name.as_str()))?;
    let evaluation = plan(args, &models, templates, protocol)?;
    if args.prompt.show_prompts {
        show_prompts(&evaluation, args)
    } else {
        evaluate(&evaluation, &models, judge.as_ref(), interrupts.defer(), args)
    }
}

fn open_models(
    args: &Args,
    models: &Models<'_>,
    tasks: &[Task],
    read: Read,
) -> Result<Vec<NamedModel>, Failure> {
    let mut named: Vec<NamedModel> = Vec::new();
    for given in &args.models {
        let model = models.open(given, tasks, &args.data_flags.options().limits)?;
        if named.iter().any(|earlier| earlier.name == model.name) {
            return Err(Failure::Invalid(format!(
                "{} is named twice; --repeats asks a model more than once",
                model.name
            )));
        }
        if read == Read::Logits && matches!(provider_of(given), Some((Provider::Anthropic, _))) {
            return Err(Failure::Invalid(format!(
                "{}: Anthropic's interface has no logits to read; use --read text",
                model.name
            )));
        }
        named.push(model);
    }
    Ok(named)
}

fn plan(
    args: &Args,
    models: &Models<'_>,
    templates: Templates,
    protocol: Protocol,
) -> Result<Evaluation, Failure> {
    let (tasks, source) = (args.tasks(), unless_starter(args.data.as_ref()));
    let bench = bench(args, models, &tasks)?;
    let named = open_models(args, models, &tasks, protocol.read)?;
    let asking = args.prompt.asking(&templates, &tasks);
    let unused = applicable::unused(args, models, &named, &templates, &asking);
    let warnings = unused::refuse(unused, args.model_flags.shared_flags)?;
    let load = |source: &String| args.data_flags.load(source);
    let (starter, starter_name): (fn() -> _, _) = match bench {
        Some(_) => (flawlab_data::starter_prompts, "starter prompts"),
        None => (flawlab_data::starter, STARTER),
    };
    let data = source.map(load).transpose()?;
    let data = data.unwrap_or_else(|| DataSet { samples: starter(), ..DataSet::default() });
    let train = args.train.as_ref().map(load).transpose()?;
    let prompt = &args.prompt;
    let normalize = prompt
        .normalize
        .or(bench.as_ref().map(|_| Normalize::NONE))
        .unwrap_or_else(|| shared_normalize(&named));
    let settings = Settings {
        data_hash: flawlab_data::fingerprint(&data.samples),
        train_hash: train.as_ref().map(|train| flawlab_data::fingerprint(&train.samples)),
        tasks,
        split: args.split.clone(),
        paired: args.paired,
        limit: args.limit.map(|limit| limit as usize),
        normalize: normalize.to_string(),
        context: prompt.context,
        repeats: args.repeats,
        seed: args.seed,
        temperature: prompt.temperature,
        max_input: prompt.max_input,
        max_output: prompt.max_output,
        window: args.model_flags.window,
        skip_long: prompt.skip_long,
        beams: Some(prompt.beams).filter(|&beams| beams > 1),
        explainer: Some(prompt.explainer).filter(|&own| own != Explainer::default()),
        ..asking
    };
    let mut selection = Selection::new(data, train, &settings, normalize)?;
    warnings.into_iter().for_each(|text| selection.warn(text));
    let name = source.cloned().unwrap_or_else(|| starter_name.to_owned());
    Ok(Evaluation::new(name, selection, named, templates, settings, protocol, bench)?)
}

impl PromptFlags {
    /// The settings that say which tasks get examples and which get free replies. A template of the
    /// user's own may ask for any kind of reply, which one-word examples and a constraint would undo.
    fn asking(&self, templates: &Templates, tasks: &[Task]) -> Settings {
        let custom: Vec<_> =
            tasks.iter().copied().filter(|&task| templates.is_custom(task)).collect();
        let are_all_custom = custom == tasks;
        let exceptions = |is_settled: bool| {
            if is_settled || are_all_custom { Vec::new() } else { custom.clone() }
        };
        Settings {
            shots: self.shots.unwrap_or(if are_all_custom { 0 } else { SHOTS }) as usize,
            zero_shot_tasks: exceptions(self.shots.is_some()),
            free: self.free || are_all_custom && !self.constrain,
            free_tasks: exceptions(self.free || self.constrain),
            ..Settings::default()
        }
    }
}

impl Args {
    fn tasks(&self) -> Vec<Task> {
        Task::EVERY
            .into_iter()
            .filter(|task| self.task.iter().any(|named| named.contains(task)))
            .collect()
    }

    /// Flags that do not go together are refused, not ignored.
    pub fn check(&self) -> Result<(), Failure> {
        self.scoring.protocol(&Protocol::default(), self.scoring.judge.as_deref())?;
        AnswerMap::new(&self.answer_map)?;
        if !self.answer_map.is_empty() && !self.models.iter().any(|name| name.starts_with("file:"))
        {
            return Err(Failure::invalid("--answer-map is for a model that is named as file:PATH"));
        }
        let (guard, prompt, tasks) = (&self.guard, &self.prompt, self.tasks());
        let guards = !guard.strategy.is_empty()
            || guard.hold_out.is_some()
            || guard.completing.draft_model.is_some();
        let shapes_functions = self.paired
            || prompt.normalize.is_some_and(|steps| steps != Normalize::NONE)
            || prompt.max_input.is_some();
        Err(Failure::invalid(match tasks.contains(&Task::Complete) {
            false if guards => "--strategy, --hold-out and --draft-model are for --task complete",
            true if tasks.len() > 1 => {
                "complete takes prompts and the other tasks take functions, so it needs a run of its own"
            }
            true if shapes_functions => {
                "--paired, --normalize and --max-input do not apply to complete"
            }
            _ => return Ok(()),
        }))
    }
}

/// `None` unless the task is `complete`.
fn bench(args: &Args, models: &Models<'_>, tasks: &[Task]) -> Result<Option<Bench>, Failure> {
    if !tasks.contains(&Task::Complete) {
        return Ok(None);
    }
    let GuardFlags {
        strategy,
        hold_out,
        completing: CompletingFlags { draft_model, repairs, infill },
    } = &args.guard;
    let draft = draft_model
        .as_ref()
        .map(|given| models.generator(given, "--draft-model").map(|own| (public_name(given), own)))
        .transpose()?;
    Ok(Some(Bench::new(
        &args.analyzer_flags.find()?,
        *hold_out,
        draft,
        strategy,
        *repairs,
        *infill,
    )?))
}

/// Baselines see the code as the models do, if all of those were trained on it in one way.
fn shared_normalize(named: &[NamedModel]) -> Normalize {
    let mut wanted = named.iter().filter_map(|named| match &named.model {
        Model::Baseline(_) => None,
        model => Some(model.normalize().unwrap_or(Normalize::FULL)),
    });
    wanted.next().filter(|&first| wanted.all(|other| other == first)).unwrap_or(Normalize::FULL)
}

fn show_prompts(evaluation: &Evaluation, args: &Args) -> Result<(), Failure> {
    if args.model_flags.window.is_none()
        && args.models.iter().any(|model| provider_of(model).is_some())
    {
        say(
            "note: no server is asked for its window; if it is small, give --window to see the prompts cut to it",
        );
    }
    let (prompts, mut failure) = (evaluation.prompts(args.model_flags.window)?, None);
    terminal::print(|out| {
        prompts.map_while(|shown| shown.map_err(|cause| failure = Some(cause)).ok()).try_for_each(
            |shown| {
                serde_json::to_writer(&mut *out, &shown)?;
                writeln!(out)
            },
        )
    })?;
    failure.map_or(Ok(()), |cause| Err(cause.into()))
}

fn evaluate(
    evaluation: &Evaluation,
    models: &Models<'_>,
    judge: Option<&Judge>,
    cancel: Cancel,
    args: &Args,
) -> Result<(), Failure> {
    let manifest = evaluation.manifest();
    let mut path = args.out.clone().unwrap_or_else(|| RunFolder::default_path(&manifest.settings));
    let (cache, shard) = (&models.cache(), args.shard.unwrap_or(Shard::WHOLE));
    let (folder, stored, unreachable) = loop {
        let folder = RunFolder::start(&path, manifest, evaluation.cases())?;
        let stored = folder.load()?;
        let session = Session { folder: &folder, shard, cache, cancel: &cancel, progress: &Bar };
        // Checking the models of an unfinished run counts against its budget too.
        let is_charged = shard.is_lacking_in(&stored);
        if is_charged {
            models.charge(&stored);
        }
        let (model, sign) = match evaluation.recheck(&stored, &session)? {
            Recheck::Passed { unreachable } => {
                if !is_charged {
                    models.charge(&stored);
                }
                break (folder, stored, unreachable);
            }
            Recheck::Changed { model, sign } => (model, sign),
        };
        let change =
            format!("{model} has changed since it gave the answers in {}: {sign}", path.display());
        if args.out.is_some() {
            return Err(Failure::Invalid(format!(
                "{change}. Those answers are kept; choose another --out for the new model, or pass --no-recheck if it is the same one"
            )));
        }
        path = RunFolder::path_after(&path, &manifest.settings);
        say(&format!(
            "note: {change}. Those answers are kept, and the new ones go to {}",
            path.display()
        ));
    };
    folder.set_protocol(&manifest.protocol)?;
    let session = Session { folder: &folder, shard, cache, cancel: &cancel, progress: &Bar };

    let mut faults = evaluation.run(&stored, &unreachable, &session)?;
    drop(stored);
    if let Some(judge) = judge.filter(|_| !cancel.is_cancelled()) {
        faults.extend(judge.run(&folder.load()?, &session)?);
    }

    let mut unanalysed = None;
    // Whoever pressed Ctrl-C wants their prompt back, but a program waits for its one JSON value.
    if args.json || !cancel.is_cancelled() {
        let mut runs = [folder.load()?];
        runs[0].manifest.protocol = manifest.protocol.clone();
        runs[0].manifest.warnings.extend(unreachable.iter().map(|(model, cause)| {
            Warning::general(format!("{model}: these are its stored answers, and nothing shows that it is still the same model ({cause})."))
        }));
        let report = flawlab_score::score(&runs, args.scoring.resamples as usize);
        args.scoring.refuse_unused(&report, args.model_flags.shared_flags)?;
        if args.json
            || faults.is_empty()
            || report.results.iter().any(|result| result.answered() > 0)
        {
            let format = if args.json { Format::Json } else { Format::Brief };
            terminal::print(|out| flawlab_report::write(format, &report, &runs, out))?;
        }
        unanalysed = analysed_nothing(&report, &runs[0]);
    }
    conclude(&session, &faults)?;
    unanalysed.map_or(Ok(()), Err)?;
    say(&format!(
        "For breakdowns, charts and every answer: flawlab report {} -o report.html",
        path.display()
    ));
    Ok(())
}

/// A model that could analyse no function has no score, and a script must not take that for success.
/// Answers made elsewhere are exempt, since they may say so of whatever they like.
fn analysed_nothing(report: &Report, run: &Run) -> Option<Failure> {
    let result = report.results.iter().find(|result| {
        let all = result.n * result.repeats as usize;
        let is_external = ["file:", "cmd:"].iter().any(|form| result.model.starts_with(form));
        !is_external && result.outcomes.get(&Outcome::NotAnalysed) == Some(&all)
    })?;
    let own = run.records.iter().filter(|record| record.key.model == result.model);
    let reason =
        own.filter_map(|record| record.answer.reason.as_deref()).min().unwrap_or("unknown");
    Some(Failure::NotAnalysed(format!(
        "{} could analyse none of the {} functions. One reason: {reason}",
        result.model, result.n
    )))
}
