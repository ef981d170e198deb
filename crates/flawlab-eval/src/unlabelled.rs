//! Asking a model about a user's own functions, which have no labels and make no run.

use flawlab_core::predictor::{Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Progress, Sample, Variant};
use flawlab_lang::Source;
use flawlab_run::{Protocol, RunSettings, SeriesKey};
use parking_lot::Mutex;

use crate::cache::ReplyCache;
use crate::model::{Earlier, Model, PredictorContext};
use crate::prompt::{DEFAULT_SHOTS, ExamplePool, Templates};
use crate::selection::Selection;

/// Asks `model` the task of `key` about each of the `functions`, with the defaults of an evaluation.
pub fn ask_unlabelled(
    model: &dyn Model,
    key: &SeriesKey,
    functions: &[Source<'_>],
    cache: &ReplyCache,
    cancel: &Cancel,
    progress: &dyn Progress,
) -> Result<Vec<Answer>, ModelError> {
    let samples = functions.iter().enumerate().map(|(position, function)| Sample {
        id: position.to_string(),
        code: function.text.to_owned(),
        language: Some(function.language),
        ..Sample::default()
    });
    let selection = Selection::unlabelled(samples.collect(), key.task);
    let context = PredictorContext {
        key,
        settings: &RunSettings { shots: DEFAULT_SHOTS, repeats: 1, ..RunSettings::default() },
        protocol: &Protocol::default(),
        templates: &Templates::default(),
        cache,
        examples: ExamplePool::new(&selection),
        earlier: Earlier::default(),
    };
    let predictor = model.predictor(&context)?;
    let inputs: Vec<_> =
        (0..functions.len()).map(|case| selection.input(case, &Variant::default(), 0)).collect();
    progress.begin(&format!("{}, {}", key.task, key.model), 0, inputs.len());
    let answers =
        collect_answers(&*predictor, &inputs, cancel, &|answer| progress.advance(answer.cached));
    progress.end();
    answers
}

/// The answers to `inputs`, in their order. One that a cancel cut off is an error.
pub(crate) fn collect_answers(
    predictor: &dyn Predictor,
    inputs: &[Input<'_>],
    cancel: &Cancel,
    on_answer: &(dyn Fn(&Answer) + Sync),
) -> Result<Vec<Answer>, ModelError> {
    let interrupted = Answer::failed(Outcome::Error, "it was interrupted");
    let answers = Mutex::new(vec![interrupted; inputs.len()]);
    predictor.predict(inputs, cancel, &|position, answer, _| {
        on_answer(&answer);
        answers.lock()[position] = answer;
    })?;
    Ok(answers.into_inner())
}
