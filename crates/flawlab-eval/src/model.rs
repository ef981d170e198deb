//! The trait that every kind of model implements.

use std::collections::BTreeMap;

use flawlab_core::generator::Generator;
use flawlab_core::predictor::{Input, Predictor};
use flawlab_core::{Cancel, ModelError, Task, Variant};
use flawlab_lang::{Language, Normalize};
use flawlab_run::trained::TrainingRecord;
use flawlab_run::{Protocol, Run, RunSettings, SeriesKey, Warning};

use crate::cache::ReplyCache;
use crate::named_files::NamedFiles;
use crate::overlap::TrainedOn;
use crate::prompt::{ExamplePool, Templates};
use crate::score_scale::ScaleEvidence;

/// Requests are built and sent in batches of this size, so that memory does not grow with a run.
pub const BATCH: usize = 1024;

/// A kind of model: something that makes a [`Predictor`] for each task that it answers.
///
/// No method is given a sample under test, so a model cannot reach the labels that it is scored on.
/// Only the first four methods must be written.
pub trait Model: Send + Sync {
    /// All that decides its answers. A run does not go on under another identity.
    fn identity(&self) -> BTreeMap<String, String>;

    fn answers(&self, task: Task) -> bool;

    /// How it comes by its answers, in a few words for reports.
    fn method(&self, context: &PredictorContext<'_>) -> String;

    /// Makes it ready for the task and the variant of `context.key`.
    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError>;

    /// Whether it can read code in `language`. A run that has such code is refused if it cannot,
    /// since every question that it left open would count against it.
    fn reads(&self, _language: Language) -> bool {
        true
    }

    /// Whether it follows a setting. One that no model of a run follows is refused.
    fn honours(&self, _option: ModelOption) -> bool {
        false
    }

    /// The generator behind it, if it takes prompts.
    fn generator(&self) -> Option<&dyn Generator> {
        None
    }

    /// The variants that it brings itself, as a file of answers does. `None` lets the run decide.
    fn fixed_variants(&self, _task: Task) -> Option<Vec<Variant>> {
        None
    }

    /// Whether it can change while its identity stays the same, as a program can. A run then asks
    /// it some stored questions again before it reuses any answer.
    fn can_change_unseen(&self) -> bool {
        false
    }

    /// Whether a later attempt at a run may reuse its answers at all.
    fn may_reuse_answers(&self) -> bool {
        true
    }

    /// The files that it is known to depend on.
    fn files(&self) -> Option<&NamedFiles> {
        None
    }

    /// How it normalises code, if it does so in its own way.
    fn normalize(&self) -> Option<Normalize> {
        None
    }

    /// What it was trained on, so that a run can warn of test samples that it has seen.
    fn trained_on(&self) -> Option<&TrainedOn> {
        None
    }

    /// The record of its training, if flawlab trained it.
    fn training(&self) -> Option<&TrainingRecord> {
        None
    }

    /// What a reader of its scores should know. `name` is what the run calls it.
    fn warnings(&self, _name: &str) -> Vec<Warning> {
        Vec::new()
    }

    /// Whether `scan` can use it to rank a user's own functions.
    fn ranks_new_functions(&self) -> bool {
        true
    }
}

/// The settings that only some models follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelOption {
    /// `--max-input` and `--too-long`.
    InputLength,
    /// `--max-output` and `--beams`.
    Generation,
    /// `--context`.
    Context,
    /// `--related`.
    Related,
    /// `--explainer`.
    Explainer,
}

/// What a model is given in order to answer one task in one variant.
#[derive(Clone, Copy)]
pub struct PredictorContext<'a> {
    pub key: &'a SeriesKey,
    pub settings: &'a RunSettings,
    pub protocol: &'a Protocol,
    pub templates: &'a Templates,
    pub cache: &'a ReplyCache,
    pub(crate) examples: ExamplePool<'a>,
    pub(crate) earlier: Earlier,
}

/// What earlier attempts at a series have settled, which later ones must not decide anew.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Earlier {
    pub window: Window,
    pub scale: ScaleEvidence,
}

/// The context window that prompts are fitted to.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) enum Window {
    /// The model is asked for it.
    #[default]
    OfModel,
    /// A server that is restarted with another window must not change the prompts halfway through.
    Fixed(Option<u32>),
}

impl Earlier {
    pub fn in_run(run: &Run, key: &SeriesKey) -> Self {
        let call = run.manifest.calls.iter().find(|call| call.key == *key);
        let stored =
            run.records.iter().filter(|record| record.key == *key).map(|record| &record.answer);
        let were_confidences = call.is_some_and(|call| call.observed.scores_are_confidences);
        let scale = ScaleEvidence::from_stored(stored, were_confidences);
        let window = call.map_or(Window::OfModel, |call| Window::Fixed(call.window));
        Self { window, scale }
    }
}

/// `inputs` in batches of [`BATCH`], each with the index of its first input. It ends early once
/// `cancel` is set.
pub fn batches<'a, 'i>(
    inputs: &'a [Input<'i>],
    cancel: &'a Cancel,
) -> impl Iterator<Item = (usize, &'a [Input<'i>])> {
    (0..).step_by(BATCH).zip(inputs.chunks(BATCH)).take_while(|_| !cancel.is_cancelled())
}
