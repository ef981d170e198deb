//! Anything that answers a task: a prompted model, a program, a file of answers, a baseline.

use serde::Serialize;

use crate::{Answer, Cancel, ModelError, Sample};

/// What assessment with context may show beside the code.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Context {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Context {
    pub fn of(sample: &Sample) -> Self {
        Self {
            project: sample.project.clone(),
            file: sample.file.clone(),
            description: sample.description.clone(),
            message: sample.message.clone(),
        }
    }
}

/// One question. It holds no label.
#[derive(Debug, Clone)]
pub struct Input<'a> {
    /// For look-ups and seeding. Ids give labels away, so it is never passed on to a model.
    pub id: &'a str,
    /// For keeping a sample's relatives out of its examples and training folds.
    pub group: u32,
    pub repeat: u32,
    /// The function after normalising.
    pub code: &'a str,
    /// For each line of `code`, its one-based number in the original text.
    pub line_map: &'a [u32],
    pub context: Option<Context>,
}

impl Input<'_> {
    /// Turns the answer's lines in `code` into original ones, leaving out those that do not exist.
    pub fn in_original_lines(&self, answer: Answer) -> Answer {
        let original = |line: u32| self.line_map.get(line.checked_sub(1)? as usize).copied();
        let convert = |lines: Vec<u32>| lines.into_iter().filter_map(original).collect();
        Answer { lines: answer.lines.map(convert), ranking: answer.ranking.map(convert), ..answer }
    }
}

/// Takes the index of an input, its answer with lines in the original text, and the prompt if
/// there was one. Both are stored when the call returns.
pub type AnswerSink<'a> = dyn Fn(usize, Answer, Option<&str>) + Sync + 'a;

/// A model that is ready for one task.
pub trait Predictor {
    /// Passes each answer to `sink` as soon as it is known, in any order. Once `cancel` is set it
    /// returns `Ok` promptly, leaving the rest unanswered.
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError>;
}
