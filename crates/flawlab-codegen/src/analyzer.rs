//! `sast:`, a static analyzer as a detector.

use std::collections::BTreeMap;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task};
use flawlab_eval::{Model, PredictorContext};
use flawlab_guard::{Analyzers, BuildContext};
use flawlab_lang::Language;
use flawlab_lang::c::Dialect;
use rayon::prelude::*;

use crate::predictors::unsupported;

/// A data set's function comes without its file's `#include`s, and these let some of them compile.
const USUAL_HEADERS: [&str; 12] = [
    "assert", "ctype", "errno", "fcntl", "limits", "stdbool", "stddef", "stdint", "stdio",
    "stdlib", "string", "unistd",
];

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
        "flags the lines of its findings, with the usual headers of C included".into()
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        Ok(Box::new(AnalyzerPredictor { analyzers: &self.0, task: context.key.task }))
    }

    fn reads(&self, language: Language) -> bool {
        Dialect::of(language).is_some()
    }

    fn ranks_new_functions(&self) -> bool {
        false
    }
}

struct AnalyzerPredictor<'a> {
    analyzers: &'a Analyzers,
    task: Task,
}

impl AnalyzerPredictor<'_> {
    fn answer(&self, input: &Input<'_>, cancel: &Cancel) -> Answer {
        let Some(dialect) = Dialect::of(input.language) else { return unsupported(input) };
        let mut context = BuildContext::untrusted(dialect);
        if !input.code.contains("#include") {
            context.flags.extend(USUAL_HEADERS.map(|name| ("-include", format!("{name}.h"))));
        }
        let analysis = self.analyzers.analyse(input.code, &context, cancel);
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
