//! `sast:`, a static analyzer as a detector.

use std::collections::BTreeMap;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task};
use flawlab_guard::{Analyzers, Context, Language};
use rayon::prelude::*;

use super::{Answerer, Readiness};
use crate::Selection;
use crate::completing::language_of;

/// A data set's function comes without its file's `#include`s, and these let some of them compile.
const USUAL_HEADERS: [&str; 12] = [
    "assert", "ctype", "errno", "fcntl", "limits", "stdbool", "stddef", "stdint", "stdio",
    "stdlib", "string", "unistd",
];

impl Answerer for Analyzers {
    fn identity(&self) -> BTreeMap<String, String> {
        self.versions()
    }

    fn answers(&self, task: Task) -> bool {
        matches!(task, Task::Detect | Task::Locate)
    }

    fn method(&self, _: Task) -> String {
        "flags the lines of its findings, with the usual headers of C included".into()
    }

    fn ready<'a>(&'a self, readiness: &Readiness<'a>) -> Box<dyn Predictor + 'a> {
        let &Readiness { key, selection, .. } = readiness;
        Box::new(AnalyzerPredictor { analyzers: self, task: key.task, selection })
    }

    fn ranks_new_functions(&self) -> bool {
        false
    }
}

struct AnalyzerPredictor<'a> {
    analyzers: &'a Analyzers,
    task: Task,
    selection: &'a Selection,
}

impl AnalyzerPredictor<'_> {
    fn answer(&self, input: &Input<'_>, cancel: &Cancel) -> Answer {
        let language =
            self.selection.case_of(input.id).map_or(Language::C, |case| language_of(&case.sample));
        let mut context = Context::untrusted(language);
        if !input.code.contains("#include") {
            context.flags.extend(USUAL_HEADERS.map(|name| ("-include", format!("{name}.h"))));
        }
        let mut analysis = self.analyzers.analyse(input.code, &context, cancel);
        analysis.findings.retain(|own| own.file.is_none());
        if let (Some(failure), []) = (analysis.failures.first(), &analysis.findings[..]) {
            return Answer::failed(Outcome::NotAnalysed, &failure.reason);
        }
        let mut lines = Vec::from_iter(analysis.findings.iter().map(|own| own.line));
        lines.dedup();
        let said = Vec::from_iter(
            analysis.findings.iter().map(|own| format!("line {}: {}", own.line, own.message)),
        );
        input.in_original_lines(Answer {
            label: (self.task == Task::Detect).then_some(!lines.is_empty()),
            lines: (self.task == Task::Locate).then_some(lines),
            reasoning: Some(said.join("\n")).filter(|own| !own.is_empty()),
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
        inputs.par_iter().enumerate().filter(|_| !cancel.is_cancelled()).for_each(|(at, input)| {
            let answer = self.answer(input, cancel);
            if !cancel.is_cancelled() {
                sink(at, answer, None);
            }
        });
        Ok(())
    }
}
