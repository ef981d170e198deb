//! `sast:`, a static analyzer as a detector.

use std::collections::BTreeMap;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task};
use flawlab_eval::{Model, PredictorContext};
use flawlab_guard::{Analyzers, BuildContext, Trust};
use flawlab_lang::Language;
use flawlab_lang::c::Dialect;
use rayon::prelude::*;

use crate::predictors::unsupported;

/// A data set's function comes without its file's `#include`s, and these let some of them compile.
const USUAL_HEADERS: [&str; 12] = [
    "assert", "ctype", "errno", "fcntl", "limits", "stdbool", "stddef", "stdint", "stdio",
    "stdlib", "string", "unistd",
];

/// Ruff knows a call only by its module's import, which may follow the function.
const USUAL_IMPORTS: &str = "import hashlib, marshal, os, pickle, random, requests, ssl, subprocess, tarfile, tempfile, yaml";

/// Static analyzers as a model, which flags the functions and the lines that have findings.
pub struct AnalyzerModel(pub Analyzers);

impl Model for AnalyzerModel {
    fn identity(&self) -> BTreeMap<String, String> {
        self.0.versions()
    }

    fn answers(&self, task: Task) -> bool {
        matches!(task, Task::Detect | Task::Locate)
    }

    fn method(&self, _context: &PredictorContext<'_>) -> String {
        let usual =
            if self.reads(Language::Python) { "modules imported" } else { "headers of C included" };
        format!("flags the lines of its findings, with the usual {usual}")
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        Ok(Box::new(AnalyzerPredictor { analyzers: &self.0, task: context.key.task }))
    }

    fn reads(&self, language: Language) -> bool {
        !self.0.ids_for(language).is_empty()
    }

    fn ranks_new_functions(&self) -> bool {
        false
    }
}

/// A function as a text that analyzers can read, with its lines where they were.
fn as_program(input: &Input<'_>) -> Option<(String, BuildContext)> {
    if input.language == Language::Python {
        let first = input.code.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let margin = first.strip_suffix(first.trim_start()).unwrap_or_default();
        let lines = input.code.lines().map(|line| line.strip_prefix(margin).unwrap_or(line));
        let text = lines.chain([USUAL_IMPORTS]).flat_map(|line| [line, "\n"]).collect();
        let trust = Trust::Nothing { users_code: String::new() };
        return Some((text, BuildContext { trust, ..BuildContext::python() }));
    }
    let mut context = BuildContext::untrusted(Dialect::of(input.language)?);
    if !input.code.contains("#include") {
        context.flags.extend(USUAL_HEADERS.map(|name| ("-include", format!("{name}.h"))));
    }
    Some((input.code.to_owned(), context))
}

struct AnalyzerPredictor<'a> {
    analyzers: &'a Analyzers,
    task: Task,
}

impl AnalyzerPredictor<'_> {
    fn answer(&self, input: &Input<'_>, cancel: &Cancel) -> Answer {
        let Some((text, context)) = as_program(input) else { return unsupported(input) };
        let analysis = self.analyzers.analyse(&text, &context, cancel);
        let findings: Vec<_> =
            analysis.findings.iter().filter(|finding| finding.file.is_none()).collect();
        if let Some(failure) = analysis.failures.first()
            && findings.is_empty()
        {
            return Answer::failed(Outcome::NotAnalysed, &failure.reason);
        }
        let mut lines: Vec<_> = findings.iter().map(|finding| finding.line).collect();
        lines.dedup();
        let messages: Vec<_> = findings
            .iter()
            .map(|finding| format!("line {}: {}", finding.line, finding.message))
            .collect();
        input.in_original_lines(Answer {
            label: (self.task == Task::Detect).then_some(!lines.is_empty()),
            lines: (self.task == Task::Locate).then_some(lines),
            reasoning: (!messages.is_empty()).then(|| messages.join("\n")),
            ..Answer::default()
        })
    }
}

impl Predictor for AnalyzerPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let open = inputs.par_iter().enumerate().filter(|_| !cancel.is_cancelled());
        open.for_each(|(position, input)| {
            let answer = self.answer(input, cancel);
            if !cancel.is_cancelled() {
                sink(position, answer, None);
            }
        });
        Ok(())
    }
}
