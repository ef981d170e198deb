//! `--show-prompts`: what would be sent, with no model called.

use flawlab_core::predictor::PromptPreview;
use flawlab_run::{Series, SeriesKey};
use serde::Serialize;

use crate::cache::ReplyCache;
use crate::error::EvalError;
use crate::evaluation::Evaluation;
use crate::model::{Earlier, Window};

/// One line of `--show-prompts`.
#[derive(Debug, Serialize)]
pub struct ShownPrompt<'a> {
    pub id: &'a str,
    #[serde(flatten)]
    pub key: &'a SeriesKey,
    #[serde(flatten)]
    pub preview: PromptPreview,
}

impl Evaluation {
    /// The prompts of every prompted model. No model and no server is called, so the window of a
    /// model on a server is known only where the user gave it. `cache` is never read.
    pub fn prompts<'a>(
        &'a self,
        cache: &'a ReplyCache,
    ) -> Result<impl Iterator<Item = Result<ShownPrompt<'a>, EvalError>>, EvalError> {
        let mut predictors = Vec::new();
        for (series @ Series { key, .. }, model) in self.work() {
            let Some(generator) = model.generator() else { continue };
            let window = if generator.is_local() {
                Window::OfModel
            } else {
                Window::Fixed(self.manifest().settings.window)
            };
            let predictor =
                self.predictor(model, key, cache, Earlier { window, ..Earlier::default() });
            predictors.push((series, predictor.map_err(EvalError::of_model(&key.model))?));
        }
        if predictors.is_empty() {
            return Err(EvalError::NoPromptedModel);
        }
        Ok(predictors.into_iter().flat_map(move |(series @ Series { key, .. }, predictor)| {
            self.selection.asked_in(series).map(move |case| {
                let input = self.selection.input(case, &key.variant, 0);
                let preview = predictor.preview(&input).map_err(EvalError::of_model(&key.model))?;
                Ok(ShownPrompt { id: input.id, key, preview })
            })
        }))
    }
}
