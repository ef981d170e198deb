//! Models whose weights flawlab runs itself: checkpoints, trained models and probes.

use std::path::Path;
use std::sync::atomic::Ordering;

use flawlab_core::embedder::Embedder;
use flawlab_core::generator::Generator;
use flawlab_core::{ModelError, ModelSpec};
use flawlab_eval::{ClassifierModel, FineTuned, Model};
use flawlab_gnn::{GnnError, GraphModel};
use flawlab_nn::{LocalEmbedder, LocalOptions, ModelSource, OpenedModel};
use flawlab_probe::ProbeModel;
use flawlab_run::RunFolder;
use flawlab_run::probe::SavedProbe;
use flawlab_run::trained::{FORMAT, RECORD, TrainingRecord};
use flawlab_store::read_manifest;

use super::opener::ModelOpener;

/// What local weights turn out to be.
pub(super) enum LocalModel {
    Generator(Box<dyn Generator>),
    Other(Box<dyn Model>),
}

/// The model that a probe was fitted on cannot be opened.
#[derive(Debug, thiserror::Error)]
#[error("the `model` of its probe.json: {0}")]
struct ProbedModelError(#[source] ModelError);

impl ModelOpener<'_> {
    pub(super) fn open_local(&self, source: &ModelSource) -> Result<LocalModel, ModelError> {
        if let ModelSource::Folder(folder) = source {
            let probe = RunFolder::existing(folder).saved_probe().map_err(ModelError::invalid)?;
            if let Some(probe) = probe {
                return self.open_probe(probe, folder).map(LocalModel::Other);
            }
            let record = read_manifest::<TrainingRecord>(&folder.join(RECORD), FORMAT)
                .map_err(GnnError::from)?;
            if let Some(record) = record.filter(|record| record.settings.method.reads_graphs()) {
                return self.open_graph_network(folder, record).map(LocalModel::Other);
            }
        }
        Ok(match flawlab_nn::open(source, self.engine_options())? {
            OpenedModel::Generator(generator) => LocalModel::Generator(Box::new(generator)),
            OpenedModel::Classifier(classifier) => {
                LocalModel::Other(Box::new(ClassifierModel::new(Box::new(classifier))?))
            }
            OpenedModel::FineTuned(model) => {
                let (record, groups) = (model.record().clone(), model.groups().map(str::to_owned));
                let model = FineTuned::new(model, record, groups.as_deref(), self.normalize);
                LocalModel::Other(Box::new(model))
            }
        })
    }

    /// Opens a model for its activations. With an `adapter`, it opens the model's base under that.
    pub(crate) fn open_embedder(
        &self,
        source: &ModelSource,
        adapter: Option<&ModelSource>,
    ) -> Result<Box<dyn Embedder>, ModelError> {
        let options = self.engine_options();
        Ok(Box::new(match adapter {
            Some(adapter) => LocalEmbedder::open_under(source, adapter, options)?,
            None => LocalEmbedder::open(source, options)?,
        }))
    }

    /// The options for a language model that is about to be opened.
    fn engine_options(&self) -> &LocalOptions {
        self.has_opened_local.store(true, Ordering::Relaxed);
        &self.local
    }

    fn open_graph_network(
        &self,
        folder: &Path,
        record: TrainingRecord,
    ) -> Result<Box<dyn Model>, ModelError> {
        let network = GraphModel::open(folder, record.clone())?;
        let groups = network.groups().map(str::to_owned);
        Ok(Box::new(FineTuned::new(Box::new(network), record, groups.as_deref(), self.normalize)))
    }

    fn open_probe(&self, probe: SavedProbe, folder: &Path) -> Result<Box<dyn Model>, ModelError> {
        let source = match ModelSpec::parse(&probe.model) {
            ModelSpec::Hub { repo, revision } => ModelSource::Hub { repo, revision },
            _ => ModelSource::Folder(folder.join(&probe.model)),
        };
        let embedder = self.open_embedder(&source, None).map_err(|cause| {
            if cause.is_resumable() { cause } else { ModelError::invalid(ProbedModelError(cause)) }
        })?;
        Ok(Box::new(ProbeModel::new(probe, embedder, self.normalize)?))
    }
}
