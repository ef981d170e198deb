//! Which flags of `eval` have no model or task to apply to.
//!
//! Flags that only bound the work, such as `--concurrency`, hold even where nothing comes near them.

use flawlab_core::Task;
use flawlab_core::fine_tuned::Explainer;
use flawlab_core::generator::Generator;
use flawlab_eval::{AnswerSource, Model, ModelOption, NamedSource, Templates};
use flawlab_request::eval::EvalRequest;
use flawlab_request::options::{CompletionOptions, TooLong};
use flawlab_run::{ContextMode, PromptVariant, RelatedMode, RunSettings};

use super::prompts::PromptFiles;
use crate::models::ModelOpener;
use crate::unused::UnusedFlags;

const PROMPTED: &str = "a model that takes prompts (hf:, a folder, openai: or anthropic:)";

/// The models of a request, by whether they take prompts.
#[derive(Default)]
struct Models<'a> {
    prompted: Vec<(&'a str, &'a dyn Generator)>,
    others: Vec<&'a dyn Model>,
}

impl<'a> Models<'a> {
    fn of(sources: &'a [NamedSource]) -> Self {
        let mut models = Self::default();
        for NamedSource { name, source } in sources {
            let Some(model) = source.model() else { continue };
            match model.generator() {
                Some(generator) => models.prompted.push((name, generator)),
                None => models.others.push(model),
            }
        }
        models
    }

    fn has_prompted(&self) -> bool {
        !self.prompted.is_empty()
    }

    /// The name of the first model that takes prompts and runs on this machine.
    fn first_local(&self) -> Option<&str> {
        self.prompted.iter().find(|(_, generator)| generator.is_local()).map(|&(name, _)| name)
    }

    /// Whether a model that takes no prompts follows `option`.
    fn other_honours(&self, option: ModelOption) -> bool {
        self.others.iter().any(|model| model.honours(option))
    }
}

pub(super) fn unused_flags(
    request: &EvalRequest,
    opener: &ModelOpener<'_>,
    sources: &[NamedSource],
    files: &PromptFiles,
    settings: &RunSettings,
) -> UnusedFlags {
    let (mut unused, models) = (opener.unused_flags(), Models::of(sources));
    if let Some(name) = models.first_local()
        && request.model_options.reasoning_effort.is_some()
        && unused.is_empty()
    {
        let reason = format!(
            "flawlab runs {name} with its thinking turned off, so give it a run of its own"
        );
        unused.add("--reasoning-effort", reason);
    }
    check_prompts(&mut unused, request, &models, files, settings);
    let is_asked_here = |named: &NamedSource| !matches!(named.source, AnswerSource::File(_));
    unused.check(
        "--transform",
        !settings.transforms.is_empty(),
        sources.iter().any(is_asked_here),
        "a model that flawlab asks, and a file holds only the answers that it has",
    );
    check_lengths(&mut unused, request, &models, settings);
    check_tasks(&mut unused, request, &models);
    unused.check_scoring(&request.scoring, &settings.tasks);
    unused
}

/// The flags that say how prompts are written and replies are drawn.
fn check_prompts(
    unused: &mut UnusedFlags,
    request: &EvalRequest,
    models: &Models<'_>,
    files: &PromptFiles,
    settings: &RunSettings,
) {
    let (prompt, tasks) = (&request.prompt, request.tasks());
    let uses_templates = models.has_prompted() && !request.completes();
    let purpose = format!("{PROMPTED}, on a task other than complete");
    unused.check("--shots", prompt.shots > Some(0), uses_templates, &purpose);
    let mut shots = settings.prompt_variants.iter().map(|variant| variant.shots).peekable();
    let has_shots =
        if shots.peek().is_some() { shots.any(|shots| shots > 0) } else { settings.shots > 0 };
    unused.check(
        "--examples",
        settings.nearest_examples,
        uses_templates && has_shots,
        &format!("{purpose}, with --shots above 0"),
    );
    unused.check("--temperature", prompt.temperature > 0.0, models.has_prompted(), PROMPTED);
    unused.check("--free", prompt.free, models.has_prompted(), PROMPTED);

    let are_all_local = models.prompted.iter().all(|(_, generator)| generator.is_local());
    unused.check(
        "--constrain",
        prompt.constrain,
        uses_templates && are_all_local && tasks != [Task::Describe],
        "local models that generate, on detect, assess, locate or classify",
    );

    let is_used = |templates: &Templates| {
        let changes_a_task = tasks.iter().any(|&task| templates.changes(task));
        let rewords_the_judge = templates.has_custom_judge() && request.scoring.judge.is_some();
        uses_templates && (changes_a_task || templates.are_built_in()) || rewords_the_judge
    };
    unused.check(
        "--prompts",
        !prompt.prompts.is_empty(),
        files.each().iter().all(is_used),
        &format!("{PROMPTED}, on a task whose template the file changes"),
    );
}

/// The flags that say how much a model reads and writes.
fn check_lengths(
    unused: &mut UnusedFlags,
    request: &EvalRequest,
    models: &Models<'_>,
    settings: &RunSettings,
) {
    let (prompt, tasks) = (&request.prompt, &settings.tasks);
    let has_trained_writer =
        models.other_honours(ModelOption::Generation) && tasks.contains(&Task::Describe);
    unused.check(
        "--max-output",
        prompt.max_output.is_some(),
        models.has_prompted() || has_trained_writer,
        "a model that writes its answer",
    );

    let is_free = |&task: &Task| {
        let is_free_in =
            |variant: &PromptVariant| variant.free || variant.free_tasks.contains(&task);
        task == Task::Describe
            || settings.is_free_for(task)
            || settings.prompt_variants.iter().any(is_free_in)
    };
    let has_free_local_replies =
        models.first_local().is_some() && tasks.iter().any(is_free) && !request.completes();
    unused.check(
        "--beams",
        prompt.beams > 1,
        has_free_local_replies || has_trained_writer,
        "a local model's free replies, on describe or with --free",
    );

    let limits_input = models.has_prompted() && !request.completes()
        || models.other_honours(ModelOption::InputLength);
    let purpose = "a model that flawlab runs or prompts";
    unused.check("--max-input", prompt.max_input.is_some(), limits_input, purpose);
    unused.check("--too-long", prompt.too_long == TooLong::Skip, limits_input, purpose);
}

/// The flags that belong to one task.
fn check_tasks(unused: &mut UnusedFlags, request: &EvalRequest, models: &Models<'_>) {
    let (prompt, tasks) = (&request.prompt, request.tasks());
    unused.check(
        "--context",
        prompt.context != ContextMode::None,
        tasks.contains(&Task::Assess)
            && (models.has_prompted() || models.other_honours(ModelOption::Context)),
        "a prompted model or a program on the task assess, since it gives the other answers away",
    );
    unused.check(
        "--related",
        prompt.related != RelatedMode::Off,
        !request.completes()
            && (models.has_prompted() || models.other_honours(ModelOption::Related)),
        "a prompted model or a program, on a task other than complete",
    );
    unused.check(
        "--explainer",
        prompt.explainer != Explainer::default(),
        tasks.contains(&Task::Locate) && models.other_honours(ModelOption::Explainer),
        "a graph network on the task locate",
    );

    let (given, usual) = (&request.completion, CompletionOptions::default());
    let completes = request.completes();
    unused.check("--repairs", given.repairs != usual.repairs, completes, "the task complete");
    unused.check(
        "--infill",
        given.infill != usual.infill,
        completes && models.has_prompted(),
        "a prompted model on the task complete",
    );
    unused.check(
        "--analyzers",
        !request.analyzer_options.analyzers.is_empty(),
        completes,
        "the task complete; sast:NAME makes an analyzer a model",
    );
    let has_sarif = !request.analyzer_options.sarif_analyzer.is_empty();
    unused.check("--sarif-analyzer", has_sarif, completes, "the task complete");
}
