//! From a request's flags to the engine that runs its local models.

use std::sync::Arc;

use flawlab_core::ModelSpec;
use flawlab_nn::{EngineChoice, LocalOptions, ModelSource};
use flawlab_request::options::{EngineFlags, EngineName};
use flawlab_torch::Torch;

use crate::host::{Host, Message};

/// Where the weights of `spec` are. It is `None` for a folder that does not exist, and for a kind of
/// model that has no weights here.
pub(crate) fn local_source(spec: &ModelSpec) -> Option<ModelSource> {
    match spec {
        ModelSpec::Hub { repo, revision } => {
            Some(ModelSource::Hub { repo: repo.clone(), revision: revision.clone() })
        }
        ModelSpec::Folder(path) if path.is_dir() => Some(ModelSource::Folder(path.clone())),
        _ => None,
    }
}

/// The options for one command's local models, which share one PyTorch worker. `host` hears of
/// downloads.
pub(crate) fn local_options(flags: EngineFlags<'_>, host: &Host) -> LocalOptions {
    let torch = || Arc::new(Torch::new(flags.device.map(str::to_owned)));
    let on_message = Arc::clone(&host.on_message);
    LocalOptions {
        engine: match flags.engine {
            EngineName::Auto => EngineChoice::Auto(torch()),
            EngineName::Native => EngineChoice::Native,
            EngineName::Torch => EngineChoice::Torch(torch()),
        },
        dtype: flags.dtype,
        trusted: flags.trust_remote_code.iter().filter_map(local_source).collect(),
        notify: Some(Arc::new(move |text| on_message(Message::Status(text)))),
    }
}
