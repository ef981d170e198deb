//! Opening a checkpoint as whichever kind of model its head makes it.

use flawlab_core::ModelError;

use crate::checkpoint::{fetch, fetch_unchecked};
use crate::classifier::LocalClassifier;
use crate::error::{CheckpointError, Error, Result};
use crate::local::LocalModel;
use crate::opened::{OpenedCheckpoint, Purpose};
use crate::options::{LocalOptions, ModelSource};
use crate::tuned::LocalFineTuned;

/// A checkpoint, as the kind of model that its head makes it.
pub enum OpenedModel {
    Generator(LocalModel),
    Classifier(LocalClassifier),
    /// A model that `flawlab train` made.
    FineTuned(Box<LocalFineTuned>),
}

/// Downloads the files that the cache lacks, and does nothing else. The machine that will run the
/// model may have other engines and more memory than this one.
pub fn download(source: &ModelSource, options: &LocalOptions) -> Result<(), ModelError> {
    fetch_unchecked(source, options)?;
    Ok(())
}

/// Downloads what is missing, and checks every file. No weights are loaded yet.
pub fn open(source: &ModelSource, options: &LocalOptions) -> Result<OpenedModel, ModelError> {
    let checkpoint = fetch(source, options)?;
    let record = checkpoint.record()?;
    let opened = OpenedCheckpoint::read(&checkpoint, options, Purpose::Answers)?;
    if let Some(record) = record {
        return Ok(OpenedModel::FineTuned(Box::new(LocalFineTuned::new(
            &checkpoint,
            opened,
            record,
        )?)));
    }
    Ok(match opened.outline.classes.clone() {
        None => OpenedModel::Generator(LocalModel::new(&checkpoint, opened)?),
        Some(classes) => {
            OpenedModel::Classifier(LocalClassifier::new(&checkpoint, opened, &classes)?)
        }
    })
}

impl LocalModel {
    /// Like [`open`], for a caller that needs a model which writes text.
    pub fn open(source: &ModelSource, options: &LocalOptions) -> Result<Self, ModelError> {
        match open(source, options)? {
            OpenedModel::Generator(model) => Ok(model),
            OpenedModel::Classifier(_) => Err(Error::Files(CheckpointError::IsClassifier).into()),
            OpenedModel::FineTuned(_) => Err(Error::Files(CheckpointError::IsFineTuned).into()),
        }
    }
}
