//! The files of `--prompts`, and how many examples and what decoding each of them gets.

use flawlab_core::Task;
use flawlab_eval::{Templates, shown_columns};
use flawlab_request::options::{ExampleChoice, PromptOptions};
use flawlab_run::PromptVariant;

use crate::error::{CommandError, InputError};
use crate::files::load_templates;

/// The templates of a request.
pub(super) struct PromptFiles {
    /// Those of its one file. With several files or none, they are the built-in ones.
    pub plain: Templates,
    /// Those of each file, if it has several.
    pub variants: Vec<Templates>,
}

impl PromptFiles {
    pub fn load(options: &PromptOptions) -> Result<Self, CommandError> {
        let files = options.prompts.iter().map(|path| load_templates(path));
        let mut variants: Vec<_> = files.collect::<Result<_, _>>()?;
        let plain = if variants.len() == 1 { variants.remove(0) } else { Templates::default() };
        Ok(Self { plain, variants })
    }

    /// The templates of each file that was named, or else the built-in ones.
    pub fn each(&self) -> &[Templates] {
        if self.variants.is_empty() { std::slice::from_ref(&self.plain) } else { &self.variants }
    }

    /// The templates that the judge takes its own from.
    pub fn for_judge(&self) -> Result<&Templates, InputError> {
        let mut custom = self.each().iter().filter(|templates| templates.has_custom_judge());
        let first = custom.next().unwrap_or(&self.plain);
        if custom.any(|other| other.judge(None) != first.judge(None)) {
            return Err(InputError::SeveralJudges);
        }
        Ok(first)
    }

    /// The columns that the data must be read with.
    pub fn columns(&self, tasks: &[Task]) -> Vec<String> {
        shown_columns(self.each(), tasks).into_keys().collect()
    }
}

/// A template of the user's own may ask for any kind of reply, so it gets no examples and no constraint
/// unless a flag or its file says so. Where only some tasks have one, they are listed as exceptions.
pub(super) fn settings_of(
    templates: &Templates,
    options: &PromptOptions,
    tasks: &[Task],
) -> PromptVariant {
    let custom = Vec::from_iter(tasks.iter().copied().filter(|&task| templates.is_custom(task)));
    let are_all_custom = custom == tasks;
    let exceptions =
        |is_settled: bool| if is_settled || are_all_custom { Vec::new() } else { custom.clone() };
    let shots = options.shots.or(templates.shots);
    let constrain =
        (options.free || options.constrain).then_some(options.constrain).or(templates.constrain);
    PromptVariant {
        shots: shots.unwrap_or(options.shots_for(are_all_custom)),
        zero_shot_tasks: exceptions(shots.is_some() || options.examples == ExampleChoice::Nearest),
        free: !constrain.unwrap_or(!are_all_custom),
        free_tasks: exceptions(constrain.is_some()),
        ..PromptVariant::default()
    }
}
