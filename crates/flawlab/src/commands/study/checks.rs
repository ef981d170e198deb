//! Mistakes in a study that no single flag shows.

use std::path::Path;

use clap::Parser;
use flawlab_study::{Job, Mistake, Setting, Study};

use crate::failure::Failure;
use crate::models::{check_name, provider_of, public_name};
use crate::{Cli, Command};

pub const MODEL_KEYS: [&str; 5] = ["model", "base", "draft-model", "judge", "oracle"];
const FILE_KEYS: [&str; 6] = ["prompts", "plans", "posts", "toolchain", "runs", "audit"];

pub fn command(job: &Job) -> Result<Command, Failure> {
    let words = ["flawlab"].into_iter().chain(job.arguments.iter().map(String::as_str));
    Ok(Cli::try_parse_from(words).map_err(Failure::invalid)?.command)
}

pub fn default_base(job: &Job) -> Option<String> {
    let Ok(Command::Train(args)) = command(job) else { return None };
    args.base().map(str::to_owned)
}

/// Whether the job's run holds the answers of a server or a program.
pub fn can_change_unseen(job: &Job) -> bool {
    let is_outside = |model: &str| model.starts_with("cmd:") || provider_of(model).is_some();
    job.kind.leaves_a_run()
        && job.flag("no-recheck") != Some("true")
        && job.flag("model").is_some_and(is_outside)
}

pub fn check(study: &Study) -> Result<(), Mistake> {
    for job in &study.jobs {
        for setting in job.settings.iter().filter(|own| own.maker.is_none()) {
            check_value(setting).map_err(|cause| Mistake::new(setting.line, cause))?;
        }
        let awaited = job.setting("controller").filter(|own| own.value == "outside");
        if let Some(setting) = awaited.filter(|_| job.setting("plans").is_none()) {
            let cause = "a study cannot wait for an outside agent: give its `plans`, or run that audit first and name its folder in an apply step";
            return Err(Mistake::new(setting.line, cause));
        }
        let together = command(job).and_then(|command| match command {
            Command::Eval(args) => args.check(),
            Command::Train(args) => args.check(),
            _ => Ok(()),
        });
        together.map_err(|cause| {
            let cause = cause.to_string();
            let flags =
                cause.split([' ', ',', ':', ';']).filter_map(|word| word.strip_prefix("--"));
            let named =
                flags.flat_map(|flag| job.settings.iter().find(|own| own.key == flag)).next();
            Mistake::new(named.map_or(job.line, |own| own.line), cause)
        })?;
    }
    Ok(())
}

fn check_value(Setting { key, value, .. }: &Setting) -> Result<(), String> {
    let with_url = if key == "base-url" { format!("@{value}") } else { value.clone() };
    if value.starts_with("cmd:") && public_name(value) != *value {
        return Err(format!(
            "a study's plan is stored, and a part of {} may be a key; put the command in a script",
            public_name(value)
        ));
    }
    if public_name(&with_url) != with_url {
        return Err(
            "a study's plan is stored, so its URLs may hold no key, and no part that could be one; set FLAWLAB_API_KEY, or put the URL in OPENAI_BASE_URL".into()
        );
    }
    if MODEL_KEYS.contains(&&**key) {
        return check_name(value).map_err(|cause| format!("{value}: {cause}"));
    }
    let is_built_in = key == "plans" && value == flawlab_data::STARTER;
    if FILE_KEYS.contains(&&**key) && !is_built_in && !Path::new(value).exists() {
        return Err(format!("{value}: no such file or folder"));
    }
    Ok(())
}
