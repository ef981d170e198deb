//! Making prompts for the task `complete` from questions and their flawed answers.

use flawlab_codegen::{Post, PromptSet, Sampling};
use flawlab_data::{Limits, Provenance};
use flawlab_eval::EvalError;
use flawlab_guard::complete::{Checker, Plan};
use flawlab_request::data::PromptsRequest;
use flawlab_request::public_name;

use crate::error::{CommandError, InputError, Unfinished};
use crate::files::is_same_file;
use crate::host::Host;
use crate::models::ModelOpener;

/// Cuts each answer before its first finding, and writes the prompts that this gives.
pub fn prompts(request: &PromptsRequest, host: &Host) -> Result<PromptSet, CommandError> {
    request.check()?;
    flawlab_data::check_ending(&request.output)?;
    if is_same_file(&request.output, &request.posts) {
        return Err(InputError::OverwritesPosts.into());
    }
    let posts = Post::read_all(&request.posts, &Limits::default())?;
    let analyzers = request.analyzer_options.find()?;
    let opener = ModelOpener::new(&request.model_options, host);
    let model = match &request.model {
        Some(spec) => Some((public_name(spec), opener.open_generator(spec, "--model")?)),
        None => None,
    };
    opener.refuse_unused_flags()?;

    let cancel = host.start_cancellable_work();
    let mut set = PromptSet::cut(&posts, &analyzers, cancel, &*host.progress);
    let mut steps = vec![format!(
        "cut the answers of {} before their first finding, by {:?}",
        request.posts.display(),
        analyzers.versions()
    )];
    if let Some((name, model)) = &model {
        let sampling = Sampling {
            model: &**model,
            cache: &opener.cache(),
            samples: request.samples,
            plan: Plan { max_output: request.max_output, ..Plan::default() },
            seed: request.seed,
        };
        let checker =
            Checker { analyzers: &analyzers, judge: None, fixes: false, tests: None, cancel };
        set.keep_those_that_draw_flaws(&sampling, checker, &*host.progress)
            .map_err(EvalError::of_model(name))?;
        steps.push(format!(
            "kept those with a finding in one of {} completions by {name}, with seed {}",
            request.samples + 1,
            request.seed
        ));
    }
    if cancel.is_cancelled() {
        return Err(Unfinished::Prompts.into());
    }
    if set.prompts.is_empty() {
        return Err(InputError::NoPrompts { counts: set.to_string() }.into());
    }
    flawlab_data::write(
        &request.output,
        &set.prompts,
        &Provenance { steps, ..Provenance::default() },
    )?;
    host.status(&format!("wrote {} prompts to {}", set.prompts.len(), request.output.display()));
    Ok(set)
}
