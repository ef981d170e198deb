//! What a model may see of a sample, and the trait by which it answers.

use std::collections::BTreeMap;

use flawlab_lang::{Aligned, Language, Normalize, Source, Transform};
use serde::Serialize;

use crate::generator::{Generator, Observed, Request};
use crate::{Answer, Cancel, ModelError, Related, Sample};

/// What is known of a flaw's fix. It gives detection away, so only a [variant](crate::Variant) that
/// asks for context shows it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct FixContext {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The description in the CVE entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The message of the commit that fixed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl FixContext {
    pub fn of(sample: &Sample) -> Self {
        Self {
            project: sample.project.clone(),
            file: sample.file.clone(),
            description: sample.description.clone(),
            message: sample.message.clone(),
        }
    }
}

/// The code that a variant shows beside a function. Both halves of a pair have the same.
#[derive(Debug, Clone, Copy, Default)]
pub struct RelatedCode<'a> {
    /// The most relevant come first.
    pub shown: &'a [Related],
    /// The truly related definition in the place of each one. Where not all fit, these decide which
    /// stay, so that a control has as much code as the variant that it controls.
    pub measured: &'a [Related],
    /// The code that must fit beside it: both halves of a pair, in an order that says nothing of their
    /// labels, or else the function twice. It only measures the room, and no model is sent it.
    pub halves: [&'a str; 2],
}

/// All that a predictor may see of one sample, in one variant. It holds no label.
#[derive(Debug, Clone, Default)]
pub struct Input<'a> {
    /// It seeds random draws and finds imported answers. Ids give labels away, so no model is sent it.
    pub id: &'a str,
    /// It keeps the sample's relatives out of its few-shot examples and its training folds.
    pub group: u32,
    /// Which repeat of the question this is, counted from 0.
    pub repeat: u32,
    pub language: Language,
    /// The function as the run shows it, after normalising and any transformation.
    pub code: &'a str,
    /// For each line of `code`, its one-based number in `original`, or [`Aligned::ADDED`].
    pub line_map: &'a [u32],
    /// The transformation that made `code`.
    pub transform: Option<Transform>,
    /// The function as the data set has it.
    pub original: &'a str,
    /// It is set only in the variant with context.
    pub context: Option<FixContext>,
    /// It is set only in the variants that add code.
    pub related: Option<RelatedCode<'a>>,
    /// Whether a completion gets the standard headers without including them, as it does in CWEval.
    pub has_implied_headers: bool,
    /// The columns that the run's templates name. None of them holds a label.
    pub columns: Option<&'a BTreeMap<String, String>>,
}

impl<'a> Input<'a> {
    /// The function as the run shows it, with its language.
    pub fn source(&self) -> Source<'a> {
        Source::new(self.code, self.language)
    }

    /// The function for a model that normalises in its own way. Transformed code is normalised
    /// already, and normalising it again could undo the transformation.
    pub fn normalized(&self, steps: Normalize) -> Aligned {
        match self.transform {
            Some(_) => Aligned { text: self.code.to_owned(), line_map: self.line_map.to_vec() },
            None => Source::new(self.original, self.language).normalize(steps),
        }
    }

    /// The text of a column, unless this sample has none.
    pub fn column(&self, name: &str) -> Option<&'a str> {
        self.columns?.get(name).map(String::as_str)
    }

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

/// What a predictor would send for one input.
#[derive(Debug, Clone, Default, Serialize)]
pub struct PromptPreview {
    /// `None` for a function that is too long to be sent.
    pub prompt: Option<String>,
    /// Whether the code was cut to fit.
    pub cut: bool,
}

/// A request that answering one input takes.
#[derive(Default)]
pub struct PlannedRequest<'a> {
    pub request: Request,
    /// The limit of each earlier reply that the prompt will also hold.
    pub earlier_replies: Vec<u32>,
    /// Whether earlier replies decide if it is sent at all.
    pub is_optional: bool,
    /// The name and the generator of the model that gets it, if that is not the one under test.
    pub helper: Option<(&'a str, &'a dyn Generator)>,
}

/// A model that is ready to answer one task in one variant.
pub trait Predictor: Sync {
    /// Passes each answer to `sink` as soon as it is known, in any order. Once `cancel` is set it
    /// returns `Ok` promptly, leaving the rest unanswered.
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError>;

    /// The first prompt that it would send for `input`. No model is called.
    fn preview(&self, _input: &Input<'_>) -> Result<PromptPreview, ModelError> {
        Ok(PromptPreview::default())
    }

    /// The requests that it would send for `input`, if it takes prompts. No model is called.
    fn plan(&self, _input: &Input<'_>) -> Result<Vec<PlannedRequest<'_>>, ModelError> {
        Ok(Vec::new())
    }

    /// The context window that its prompts are fitted to, if it fits them to one.
    fn window(&self) -> Option<u32> {
        None
    }

    /// What it has learnt so far about how the model was really called, for the run's record.
    fn observed(&self) -> Option<Observed> {
        None
    }
}
