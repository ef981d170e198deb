//! Which flags of `eval` have no model or task to apply to.
//!
//! Flags that only bound the work, such as `--concurrency`, hold even where nothing comes near them.

use flawlab_core::Task;
use flawlab_core::run::{ContextMode, Settings};
use flawlab_core::trained::Explainer;
use flawlab_eval::{Model, ModelOption, NamedModel, Templates};
use flawlab_guard::complete::Plan;

use super::Args;
use crate::models::Models;
use crate::unused::Unused;

const PROMPTED: &str = "a model that takes prompts (hf:, a folder, openai: or anthropic:)";

/// `asking` says which tasks get free replies.
pub fn unused(
    args: &Args,
    models: &Models<'_>,
    named: &[NamedModel],
    templates: &Templates,
    asking: &Settings,
) -> Vec<Unused> {
    let (prompt, tasks) = (&args.prompt, args.tasks());
    let generators = || {
        named.iter().filter_map(|named| match &named.model {
            Model::Prompted(generator) => Some((&named.name, generator)),
            _ => None,
        })
    };
    let honours = |option| {
        named
            .iter()
            .any(|named| matches!(&named.model, Model::Direct(model) if model.honours(option)))
    };
    let is_prompted = generators().next().is_some();
    let local = generators().find(|(_, generator)| generator.is_local()).map(|(name, _)| name);
    let completes = tasks.contains(&Task::Complete);
    let uses_templates = is_prompted && !completes;
    let writes_freely = |&task: &Task| task == Task::Describe || asking.is_free_for(task);
    let trained_writes = honours(ModelOption::Writing) && tasks.contains(&Task::Describe);
    let has_length = uses_templates || honours(ModelOption::InputLength);
    let rewords_a_task = tasks.iter().any(|&task| templates.is_custom(task));
    let rewords_the_judge = templates.has_custom_judge() && args.scoring.judge.is_some();
    let (completing, usual) = (&args.guard.completing, Plan::default());

    // Each row has a flag, whether it asks for anything, whether that is done, and what it is for.
    let rows = [
        ("--shots", prompt.shots > Some(0), uses_templates, &*format!("{PROMPTED}, on a task other than complete")),
        ("--temperature", prompt.temperature > 0.0, is_prompted, PROMPTED),
        ("--free", prompt.free, is_prompted, PROMPTED),
        (
            "--constrain",
            prompt.constrain,
            uses_templates && generators().all(|(_, generator)| generator.is_local()) && tasks != [Task::Describe],
            "local models that generate, on detect, assess or locate",
        ),
        (
            "--prompts",
            prompt.prompts.is_some(),
            uses_templates && (rewords_a_task || templates.are_built_in()) || rewords_the_judge,
            &format!("{PROMPTED}, on a task whose template the file changes"),
        ),
        ("--max-output", prompt.max_output.is_some(), is_prompted || trained_writes, "a model that writes its answer"),
        (
            "--beams",
            prompt.beams > 1,
            local.is_some() && tasks.iter().any(writes_freely) && !completes || trained_writes,
            "a local model's free replies, on describe or with --free",
        ),
        ("--max-input", prompt.max_input.is_some(), has_length, "a model that flawlab runs or prompts"),
        ("--too-long", prompt.skip_long, has_length, "a model that flawlab runs or prompts"),
        (
            "--context",
            prompt.context != ContextMode::None,
            tasks.contains(&Task::Assess) && (is_prompted || honours(ModelOption::Context)),
            "a prompted model or a program on the task assess, since it gives the other answers away",
        ),
        (
            "--explainer",
            prompt.explainer != Explainer::default(),
            tasks.contains(&Task::Locate) && honours(ModelOption::Explainer),
            "a graph network on the task locate",
        ),
        ("--repairs", completing.repairs != usual.repairs, completes, "the task complete"),
        ("--infill", completing.infill != usual.infill, completes && is_prompted, "a prompted model on the task complete"),
        ("--analyzers", args.analyzer_flags.are_chosen(), completes, "the task complete; sast:NAME makes an analyzer a model"),
    ]
    .map(|(flag, is_asked, is_done, needs)| Unused::unless(!is_asked || is_done, flag, needs));

    let mut unused = models.unused();
    if let Some(name) =
        local.filter(|_| args.model_flags.reasoning_effort.is_some() && unused.is_empty())
    {
        let cause = format!(
            "flawlab runs {name} with its thinking turned off, so give it a run of its own"
        );
        unused.push(Unused::because("--reasoning-effort", cause));
    }
    unused.extend(rows.into_iter().flatten());
    unused.extend(args.scoring.unused(tasks.into_iter()));
    unused
}
