//! `flawlab complete`: having a model complete a file, with what it writes analysed and repaired.

use std::sync::OnceLock;

use flawlab_core::finding::{Checked, Status};
use flawlab_core::generator::{Generator, Stop};
use flawlab_eval::{CachedGenerator, EvalError};
use flawlab_exec::ProjectTests;
use flawlab_guard::SourceFile;
use flawlab_guard::complete::{Checker, Completion, Guard, Job, UserTests};
use flawlab_guard::scan::{Settings, Target};
use flawlab_lang::Language;
use flawlab_request::complete::{CompleteRequest, Position};
use flawlab_request::public_name;

use super::output::CommandOutput;
use super::scan::analyzer_choice;
use crate::error::{CommandError, InputError, NotAnalysed, Unfinished};
use crate::host::Host;
use crate::models::ModelOpener;

/// Completes the request's file, which is not changed.
pub fn run(
    request: &CompleteRequest,
    host: &Host,
) -> Result<CommandOutput<Completion>, CommandError> {
    request.check()?;
    let settings = Settings::near(std::slice::from_ref(&request.file))?;
    let job = read_job(request, &settings)?.with_seed(request.seed);
    let analyzers = settings.find_analyzers(analyzer_choice(&request.analyzer_options))?;
    let is_unguarded_python =
        job.language() == Language::Python && analyzers.ids_for(Language::Python).is_empty();
    let project_tests = project_tests(request)?;
    let opener = ModelOpener::new(&request.model_options, host);
    let model = opener.open_generator(&request.model, "--model")?;
    let draft_spec = request.completion.draft_model.as_ref();
    let draft = draft_spec.map(|spec| opener.open_generator(spec, "--draft-model")).transpose()?;
    opener.refuse_unused_flags()?;

    let (cache, cancel) = (opener.cache(), host.start_cancellable_work());
    let draft = draft.as_deref().map(|draft| CachedGenerator::new(draft, &cache, 0));
    // If the tests cannot be run at all, the work stops, and that is the command's error.
    let tests_error = OnceLock::new();
    let run_tests = |text: &str| {
        project_tests.as_ref()?.failure(text, cancel).unwrap_or_else(|cause| {
            tests_error.get_or_init(|| cause);
            cancel.cancel();
            None
        })
    };
    let tests = project_tests.as_ref().map(|_| &run_tests as &UserTests<'_>);
    let guard = Guard {
        checker: Checker { analyzers: &analyzers, judge: None, fixes: request.fix, tests, cancel },
        model: &CachedGenerator::new(&*model, &cache, 0),
        draft: draft.as_ref().map(|draft| draft as &dyn Generator),
        plan: request.plan(),
        on_round: &|line| host.status(line),
    };
    let completion =
        guard.complete(job).map_err(EvalError::of_model(&public_name(&request.model)))?;
    if let Some(cause) = tests_error.into_inner() {
        return Err(cause.into());
    }
    let completion = completion.ok_or(Unfinished::Interrupted)?;
    let Checked { status, rounds, .. } = completion.checked;
    let failure = match (&completion.stop, status) {
        (Stop::Failed(reason), _) => Some(Unfinished::Completion { reason: reason.clone() }.into()),
        (_, Status::NoneFound | Status::Findings) => None,
        // With no analyzer of Python, the user's tests are all that it can pass.
        (_, Status::NotAnalysed) if is_unguarded_python && project_tests.is_some() => {
            host.note("The tests pass. No analyzer has looked for flaws.");
            None
        }
        _ => Some(NotAnalysed::Completion { status, requests: rounds }.into()),
    };
    Ok(CommandOutput { result: completion, failure })
}

fn project_tests(request: &CompleteRequest) -> Result<Option<ProjectTests>, CommandError> {
    let (Some(command), options) = (&request.test, &request.test_options) else { return Ok(None) };
    Ok(Some(ProjectTests::new(
        options.isolation.sandbox()?,
        command,
        options.time_for_a_command(),
        &request.file,
    )?))
}

fn read_job(request: &CompleteRequest, settings: &Settings) -> Result<Job, CommandError> {
    let path = &request.file;
    let text = SourceFile::read(path)?.text;
    if text.trim().is_empty() {
        return Err(InputError::EmptyFile { path: path.clone() }.into());
    }
    let flags = settings.flags_with(&request.build.compiler_flags());
    let context = Target::of_file(path, &flags)?.context(&text);
    let Some(position) = request.at else { return Ok(Job::marked(&text, context)) };
    let cursor = byte_offset(&text, position)
        .ok_or_else(|| InputError::NoLine { path: path.clone(), line: position.line.get() })?;
    Ok(Job::at(text, cursor, context))
}

/// It is `None` if `text` has no such line. A column past the line's end stands for that end.
fn byte_offset(text: &str, Position { line, column }: Position) -> Option<usize> {
    let mut lines = text.split('\n');
    let start: usize = lines.by_ref().take(line.get() - 1).map(|earlier| earlier.len() + 1).sum();
    let characters = lines.next()?.trim_end_matches('\r').chars();
    let before_cursor = column.map_or(usize::MAX, |column| column.get() - 1);
    Some(start + characters.take(before_cursor).map(char::len_utf8).sum::<usize>())
}
