//! `scan --model`: asking models about every function of the scanned files.

use flawlab_core::{Answer, Cancel, Outcome, Progress, Task, Variant};
use flawlab_eval::{EvalError, Model, NamedSource, ReplyCache, ask_unlabelled};
use flawlab_guard::functions::functions;
use flawlab_guard::scan::{Opinion, Scanned};
use flawlab_lang::Source;
use flawlab_run::SeriesKey;

use crate::error::CodegenError;

/// Ranks functions by how suspect models find them. Each task goes to the first model that answers it.
pub struct FunctionRanker<'a> {
    models: Vec<(&'a str, &'a dyn Model)>,
    cache: &'a ReplyCache,
    cancel: &'a Cancel,
    progress: &'a dyn Progress,
}

/// A function, and what the models have said of it so far.
struct Ranked<'a> {
    opinion: Opinion,
    source: Source<'a>,
}

impl<'a> FunctionRanker<'a> {
    pub fn new(
        sources: &'a [NamedSource],
        cache: &'a ReplyCache,
        cancel: &'a Cancel,
        progress: &'a dyn Progress,
    ) -> Result<Self, CodegenError> {
        let mut models = Vec::new();
        for NamedSource { name, source } in sources {
            match source.model().filter(|model| model.ranks_new_functions()) {
                Some(model) => models.push((name.as_str(), model)),
                None => return Err(CodegenError::CannotRank { model: name.clone() }),
            }
        }
        if !models.iter().any(|(_, model)| model.answers(Task::Detect)) {
            return Err(CodegenError::NoDetector);
        }
        Ok(Self { models, cache, cancel, progress })
    }

    /// Every function of `files`, the most suspect first. The `top` flagged ones are also assessed,
    /// located and described.
    pub fn rank(&self, files: &[Scanned], top: usize) -> Result<Vec<Opinion>, EvalError> {
        let mut functions: Vec<_> = files.iter().flat_map(functions_of).collect();
        let verdicts = self.ask(Task::Detect, &functions)?;
        for (Ranked { opinion, .. }, answer) in functions.iter_mut().zip(verdicts) {
            opinion.flagged = answer.label.or(answer.score.map(|score| score >= 0.5));
            opinion.score = answer.score;
            if answer.outcome != Outcome::Answered {
                opinion.failure =
                    Some(answer.reason.unwrap_or_else(|| answer.outcome.name().into()));
            }
        }
        let score = |opinion: &Opinion| opinion.score.unwrap_or(f64::MIN);
        functions.sort_by(|Ranked { opinion: a, .. }, Ranked { opinion: b, .. }| {
            b.flagged.cmp(&a.flagged).then(score(b).total_cmp(&score(a)))
        });

        let is_flagged = |function: &&Ranked<'_>| function.opinion.flagged == Some(true);
        let suspects = functions.iter().take(top).take_while(is_flagged).count();
        for task in [Task::Assess, Task::Locate, Task::Describe] {
            let answers = self.ask(task, &functions[..suspects])?;
            for (Ranked { opinion, .. }, answer) in functions.iter_mut().zip(answers) {
                let lines_in_file =
                    answer.lines.into_iter().flatten().map(|line| opinion.line + line - 1);
                opinion.lines.extend(lines_in_file);
                opinion.severity = opinion.severity.or(answer.severity);
                opinion.description = opinion.description.take().or(answer.description);
            }
        }
        Ok(functions.into_iter().map(|function| function.opinion).collect())
    }

    /// There are no answers if no model answers `task`.
    fn ask(&self, task: Task, functions: &[Ranked<'_>]) -> Result<Vec<Answer>, EvalError> {
        let able = self.models.iter().find(|(_, model)| model.answers(task));
        let Some(&(name, model)) = able.filter(|_| !functions.is_empty()) else {
            return Ok(Vec::new());
        };
        let key = SeriesKey { model: name.to_owned(), task, variant: Variant::default() };
        let sources: Vec<_> = functions.iter().map(|function| function.source).collect();
        ask_unlabelled(model, &key, &sources, self.cache, self.cancel, self.progress)
            .map_err(EvalError::of_model(name))
    }
}

fn functions_of(file: &Scanned) -> impl Iterator<Item = Ranked<'_>> {
    functions(&file.text, file.dialect).into_iter().map(|function| {
        let line = file.text[..function.span.start].matches('\n').count() as u32 + 1;
        Ranked {
            source: Source::new(&file.text[function.span], file.dialect.language()),
            opinion: Opinion {
                path: file.path.clone(),
                function: function.name,
                line,
                ..Opinion::default()
            },
        }
    })
}
