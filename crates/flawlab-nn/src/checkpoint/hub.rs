//! Which of a checkpoint's files are downloaded from the hub, and in what order.

use std::path::PathBuf;

use std::time::Duration;

use flawlab_store::hub::{self, ModelRepository, Snapshot, is_commit};
use flawlab_store::{Durability, Lock, StoreError, write_atomically};
use flawlab_torch::ModelFiles;

use super::adapter::{Adapter, AdapterConfig};
use super::listing::{ADAPTER_CONFIG, CONFIG, OPTIONAL};
use super::{Directory, spare_memory};
use crate::error::{CheckpointError, Error, Result};
use crate::model::{Config, tensor_specs, with_any_head};
use crate::options::{EngineChoice, LocalOptions, ModelSource};

/// How long the hub may take to list a model's files if there is a cached copy to fall back on.
const TIMEOUT_IF_CACHED: Duration = Duration::from_secs(5);
/// How long it may take otherwise.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Fetches checkpoints through the hub's cache.
pub(crate) struct Downloader {
    pub client: hub::Hub,
    pub check: Check,
}

/// What must hold of a model before its weights are downloaded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Check {
    /// An engine here can run it.
    Runs,
    /// An engine could run it with another head, which training and probing do not keep.
    AnyHead,
    Nothing,
}

impl Downloader {
    pub(crate) fn from_environment() -> Self {
        Self { client: hub::Hub::from_environment(), check: Check::Runs }
    }

    /// Downloads what the cache lacks. A model that could not run is refused before its weights.
    /// `under` is the adapter whose base this is, if any.
    pub(super) fn fetch(
        &self,
        repo: &str,
        revision: Option<&str>,
        under: Option<&Adapter>,
        options: &LocalOptions,
    ) -> Result<Directory> {
        let source =
            ModelSource::Hub { repo: repo.to_owned(), revision: revision.map(str::to_owned) };
        let revision = revision.unwrap_or("main");
        check_names(repo, revision)?;
        let repo_dir = self.client.cache.join(format!("models--{}", repo.replace('/', "--")));
        let copy =
            LocalCopy { repo_dir, repo, revision, under, options, source, check: self.check };
        let cached = match copy.whole() {
            Some(folder) if self.client.offline || is_commit(revision) => {
                tracing::info!(repo, revision, "using the cached copy without asking the hub");
                return Ok(folder);
            }
            None if self.client.offline => {
                return Err(Error::Offline { cache: self.client.cache.clone() });
            }
            cached => cached,
        };
        let remote = self.client.model(repo)?;
        let timeout = if cached.is_some() { TIMEOUT_IF_CACHED } else { TIMEOUT };
        match (remote.snapshot(revision, timeout), cached) {
            (Ok(Snapshot { commit, files }), _) => copy.complete(&remote, &commit, files),
            (Err(_), Some(folder)) => {
                options.notify_user(&format!(
                    "cannot check {repo} for updates: using the cached copy"
                ));
                Ok(folder)
            }
            (Err(error), None) => Err(error.into()),
        }
    }
}

/// Refuses names that would be unsafe as paths in the cache.
fn check_names(repo: &str, revision: &str) -> Result<()> {
    let plain = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.chars().all(|letter| letter.is_alphanumeric() || "-_.+".contains(letter))
    };
    if repo.split('/').count() > 2 || !repo.split('/').chain(revision.split('/')).all(plain) {
        return Err(Error::BadHubName);
    }
    Ok(())
}

/// One revision of a model in the cache.
struct LocalCopy<'a> {
    repo_dir: PathBuf,
    repo: &'a str,
    revision: &'a str,
    under: Option<&'a Adapter>,
    options: &'a LocalOptions,
    source: ModelSource,
    check: Check,
}

/// How large a model is, and whether main memory need hold it.
struct Size {
    parameters: u64,
    is_on_gpu: bool,
}

impl LocalCopy<'_> {
    fn reference(&self) -> PathBuf {
        self.repo_dir.join("refs").join(self.revision)
    }

    fn commit(&self) -> Option<String> {
        if is_commit(self.revision) {
            return Some(self.revision.to_owned());
        }
        Some(fs_err::read_to_string(self.reference()).ok()?.trim().to_owned())
    }

    fn is_adapter(&self, directory: &Directory) -> bool {
        self.under.is_none() && directory.is_adapter()
    }

    fn has_tokenizer(&self, directory: &Directory) -> bool {
        let adapters = self.under.and_then(|adapter| adapter.directory.tokenizer());
        adapters.or(directory.tokenizer()).is_some()
    }

    /// The cached copy, if it has every file that is needed.
    fn whole(&self) -> Option<Directory> {
        let directory =
            Directory::open(&self.repo_dir.join("snapshots").join(self.commit()?)).ok()?;
        let whole = if self.is_adapter(&directory) {
            directory.has(directory.adapter_weights().ok()?)
        } else {
            let weights = directory.weight_files().ok()?;
            let present = weights.iter().all(|name| directory.has(name));
            let lacks_code =
                self.runs_own_code(&directory).ok()? && directory.code_names().is_empty();
            present && !lacks_code && directory.has(CONFIG) && self.has_tokenizer(&directory)
        };
        whole.then_some(directory)
    }

    /// Downloads what the cached copy of `commit` lacks. `names` lists the files that the hub has.
    fn complete(
        &self,
        remote: &ModelRepository,
        commit: &str,
        names: Vec<String>,
    ) -> Result<Directory> {
        let directory = Directory { root: self.repo_dir.join("snapshots").join(commit), names };
        let download = |name: &str| -> Result<()> {
            if !directory.has(name) {
                let _lock = self.lock()?;
                remote.download(name, commit)?;
            }
            Ok(())
        };

        let (weights, size) = if self.is_adapter(&directory) {
            download(ADAPTER_CONFIG)?;
            let config = AdapterConfig::read(&directory)?;
            if matches!(self.options.engine, EngineChoice::Native) && self.check != Check::Nothing {
                config.check_is_plain()?;
            }
            (vec![directory.adapter_weights()?.to_owned()], None)
        } else {
            directory.check_is_model()?;
            download(CONFIG)?;
            if self.runs_own_code(&directory)? {
                directory.code_names().into_iter().try_for_each(download)?;
            }
            let size = self.size(&directory)?;
            if !self.has_tokenizer(&directory) {
                return Err(CheckpointError::NoTokenizer.into());
            }
            let weights_or_index = directory.weights()?;
            if weights_or_index.ends_with(".json") {
                download(weights_or_index)?;
            }
            (directory.weight_files()?, size)
        };
        let tokenizer = directory.tokenizer().into_iter().flat_map(|files| files.names());
        let small = OPTIONAL.into_iter().chain([CONFIG]).chain(tokenizer);
        small.filter(|name| directory.lists(name)).try_for_each(download)?;
        // The weights come last, so that a copy that has them has everything.
        if !weights.iter().all(|name| directory.has(name)) {
            if let Some(Size { parameters, is_on_gpu: false }) = size {
                spare_memory(parameters.saturating_mul(2))?;
            }
            let size = match size {
                Some(size) => format!(" ({}M parameters)", size.parameters.div_ceil(1_000_000)),
                None if self.is_adapter(&directory) => " (an adapter)".to_owned(),
                None => String::new(),
            };
            let (repo, repo_dir) = (self.repo, self.repo_dir.display());
            self.options.notify_user(&format!("downloading {repo}{size} to {repo_dir}"));
            weights.iter().try_for_each(|name| download(name))?;
        }
        if self.commit().as_deref() != Some(commit) {
            // Only a later run without the network needs this, and a shared cache may be read-only.
            let write = |out: &mut dyn std::io::Write| out.write_all(commit.as_bytes());
            let _ = write_atomically(&self.reference(), Durability::Synced, write);
        }
        Ok(directory)
    }

    /// Refuses a model that no engine here has. `None` if it is not to be checked.
    fn size(&self, directory: &Directory) -> Result<Option<Size>> {
        if self.check == Check::Nothing {
            return Ok(None);
        }
        let mut config = directory.json(CONFIG)?;
        if let Some(adapter) = self.under {
            adapter.fit(&mut config)?;
        }
        let native = || {
            let any_head = with_any_head(config.clone());
            let config = if self.check == Check::AnyHead { &any_head } else { &config };
            let tensors = tensor_specs(&Config::read(config)?)?;
            let sizes = tensors.into_values().map(|spec| spec.shape.iter().product());
            Ok(Size { parameters: sizes.fold(0, usize::saturating_add) as u64, is_on_gpu: false })
        };
        let trusts_code = self.runs_own_code(directory)?;
        let size = self.options.open_on_engine(trusts_code, native, |engine| {
            let (folder, config) = (directory.root.clone(), config.clone());
            let files = ModelFiles { folder, adapter: None, config, trusts_code };
            let description = engine.describe(&files).map_err(Error::of_model(&self.source))?;
            Ok(Size {
                parameters: description.parameters,
                is_on_gpu: engine.environment()?.is_gpu(),
            })
        });
        size.map(Some)
    }

    fn runs_own_code(&self, directory: &Directory) -> Result<bool> {
        Ok(self.options.trusts(&self.source) && directory.names_own_classes()?)
    }

    /// Locks the model's cache. The shards of a run start together, and the client's lock would
    /// give up after ten seconds.
    fn lock(&self) -> Result<Lock> {
        let unwritable = |cause| Error::HubCache(StoreError::writing(&self.repo_dir)(cause));
        std::fs::create_dir_all(&self.repo_dir).map_err(unwritable)?;
        Lock::acquire(&self.repo_dir.join(".flawlab.lock")).map_err(Error::HubCache)
    }
}
