//! Checkpoints from the Hugging Face hub, through the cache that its other clients use.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use flawlab_store::{Durability, Lock, StoreError, write_atomically};
use hf_hub::{HFClientBuilder, HFError, HFRepositorySync, RepoTypeModel};

use super::adapter::{Adapter, Settings};
use super::listing::{ADAPTER_CONFIG, CONFIG, OPTIONAL, no_tokenizer};
use super::{Directory, spare_memory};
use crate::LocalOptions;
use crate::error::{Error, Result};
use crate::model::{Config, stored_tensors, with_any_head};

/// How long the hub may take to say what it has, with a cached copy to fall back on and without.
const PATIENCE_IF_CACHED: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(60);

type Remote = HFRepositorySync<RepoTypeModel>;

pub(crate) struct Hub {
    pub client: Box<dyn Fn() -> HFClientBuilder>,
    pub cache: PathBuf,
    pub offline: bool,
    /// Whether a model is wanted whatever its head, as one to train is.
    pub replaces_head: bool,
}

impl Hub {
    pub(crate) fn from_environment() -> Self {
        Self {
            client: Box::new(HFClientBuilder::new),
            cache: hf_hub::resolve_cache_dir(),
            offline: flawlab_store::is_hub_offline(),
            replaces_head: false,
        }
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
        let revision = revision.unwrap_or("main");
        check_names(repo, revision)?;
        let home = self.cache.join(format!("models--{}", repo.replace('/', "--")));
        let copy =
            LocalCopy { home, repo, revision, under, options, replaces_head: self.replaces_head };
        let cached = match copy.whole() {
            Some(folder) if self.offline || is_commit(revision) => return Ok(folder),
            None if self.offline => {
                let cause = format!("HF_HUB_OFFLINE is set, and {} lacks it", self.cache.display());
                return Err(Error::Unavailable(cause));
            }
            cached => cached,
        };
        let (owner, name) = hf_hub::split_id(repo);
        let client = (self.client)().cache_dir(&self.cache).retry_max_attempts(3).build_sync();
        let remote = client.map_err(explain)?.model(owner, name);
        let patience = if cached.is_some() { PATIENCE_IF_CACHED } else { PATIENCE };
        match (list(&remote, revision, patience), cached) {
            (Ok((commit, files)), _) => copy.complete(&remote, &commit, files),
            (Err(_), Some(folder)) => {
                options.tell(&format!("cannot check {repo} for updates: using the cached copy"));
                Ok(folder)
            }
            (Err(error), None) => Err(error),
        }
    }
}

/// The names become paths in the cache.
fn check_names(repo: &str, revision: &str) -> Result<()> {
    let plain = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.chars().all(|letter| letter.is_alphanumeric() || "-_.+".contains(letter))
    };
    if repo.split('/').count() > 2 || !repo.split('/').chain(revision.split('/')).all(plain) {
        return Err(Error::Invalid("a model on the hub is named hf:ORG/NAME[@REVISION]".into()));
    }
    Ok(())
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The commit that `revision` stands for, and its files.
fn list(remote: &Remote, revision: &str, patience: Duration) -> Result<(String, Vec<String>)> {
    // The client has no time limit, and a cluster's firewall may leave it waiting for minutes.
    let (sender, receiver) = mpsc::channel();
    let (remote, revision) = (remote.clone(), revision.to_owned());
    thread::Builder::new()
        .spawn(move || sender.send(remote.info().revision(revision).send()).ok())?;
    let silent = |_| Error::Unavailable(format!("the hub gave no answer in {patience:?}"));
    let info = receiver.recv_timeout(patience).map_err(silent)?.map_err(explain)?;
    let commit = info.sha.filter(|commit| is_commit(commit));
    let commit = commit.ok_or_else(|| Error::Unavailable("the hub named no commit".into()))?;
    Ok((commit, info.siblings.into_iter().flatten().map(|file| file.rfilename).collect()))
}

/// One revision of a model in the cache.
struct LocalCopy<'a> {
    home: PathBuf,
    repo: &'a str,
    revision: &'a str,
    under: Option<&'a Adapter>,
    options: &'a LocalOptions,
    replaces_head: bool,
}

impl LocalCopy<'_> {
    fn reference(&self) -> PathBuf {
        self.home.join("refs").join(self.revision)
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

    fn whole(&self) -> Option<Directory> {
        let directory = Directory::open(&self.home.join("snapshots").join(self.commit()?)).ok()?;
        let whole = match self.is_adapter(&directory) {
            true => directory.has(directory.adapter_weights().ok()?),
            false => {
                let weights = directory.weight_files().ok()?;
                let present = weights.iter().all(|name| directory.has(name));
                present && directory.has(CONFIG) && self.has_tokenizer(&directory)
            }
        };
        whole.then_some(directory)
    }

    fn complete(&self, remote: &Remote, commit: &str, names: Vec<String>) -> Result<Directory> {
        let directory = Directory { root: self.home.join("snapshots").join(commit), names };
        let download = |name: &str| -> Result<()> {
            if !directory.has(name) {
                let _lock = self.lock()?;
                remote.download_file().filename(name).revision(commit).send().map_err(explain)?;
            }
            Ok(())
        };

        let (weights, parameters) = if self.is_adapter(&directory) {
            download(ADAPTER_CONFIG)?;
            Settings::read(&directory)?;
            (vec![directory.adapter_weights()?.to_owned()], None)
        } else {
            directory.check_is_model()?;
            download(CONFIG)?;
            let parameters = self.parameters(&directory)?;
            if !self.has_tokenizer(&directory) {
                return Err(no_tokenizer());
            }
            let index = Some(directory.weights()?).filter(|name| name.ends_with(".json"));
            index.into_iter().try_for_each(download)?;
            (directory.weight_files()?, Some(parameters))
        };
        let tokenizer = directory.tokenizer().into_iter().flat_map(|files| files.names());
        let small = OPTIONAL.into_iter().chain([CONFIG]).chain(tokenizer);
        small.filter(|name| directory.lists(name)).try_for_each(download)?;
        // The weights come last, so that a copy that has them has everything.
        if !weights.iter().all(|name| directory.has(name)) {
            spare_memory(parameters.unwrap_or(0).saturating_mul(2))?;
            let size = parameters.map_or("an adapter".to_owned(), |parameters| {
                format!("{}M parameters", parameters.div_ceil(1_000_000))
            });
            let (repo, home) = (self.repo, self.home.display());
            self.options.tell(&format!("downloading {repo} ({size}) to {home}"));
            weights.iter().try_for_each(|name| download(name))?;
        }
        if self.commit().as_deref() != Some(commit) {
            // Only a later run without the network needs this, and a shared cache may be read-only.
            let write = |out: &mut dyn std::io::Write| out.write_all(commit.as_bytes());
            let _ = write_atomically(&self.reference(), Durability::Synced, write);
        }
        Ok(directory)
    }

    /// Refuses an architecture that flawlab lacks.
    fn parameters(&self, directory: &Directory) -> Result<u64> {
        let mut written = directory.json(CONFIG)?;
        self.under.iter().try_for_each(|adapter| adapter.fit(&mut written))?;
        if self.replaces_head {
            written = with_any_head(written);
        }
        let tensors = stored_tensors(&Config::read(&written)?)?;
        let sizes = tensors.into_values().map(|stored| stored.shape.iter().product());
        Ok(sizes.fold(0, usize::saturating_add) as u64)
    }

    /// Shards of a run start together. The client's own lock would give up after ten seconds.
    fn lock(&self) -> Result<Lock> {
        let made = std::fs::create_dir_all(&self.home).map_err(StoreError::writing(&self.home));
        made.and_then(|()| Lock::acquire(&self.home.join(".flawlab.lock"))).map_err(|error| {
            let cause = format!("{error}. HF_HOME moves the cache");
            if error.is_out_of_space() { Error::Unavailable(cause) } else { Error::Invalid(cause) }
        })
    }
}

fn explain(error: HFError) -> Error {
    match error {
        HFError::RepoNotFound { .. } | HFError::RevisionNotFound { .. } => {
            Error::Invalid("the hub has no such model or revision".into())
        }
        // The hub answers alike for a model that is hidden and one that does not exist.
        HFError::AuthRequired { .. } | HFError::Forbidden { .. } => Error::Invalid(
            "the hub has no such model, or it is gated or private. Check the name, accept the \
             model's terms on its page and set HF_TOKEN, or use an endpoint (openai:NAME@URL)"
                .into(),
        ),
        HFError::EntryNotFound { path, .. } => Error::Invalid(format!("the hub lacks its {path}")),
        HFError::Url(_) => Error::Invalid(format!("HF_ENDPOINT is not a URL: {error}")),
        HFError::InvalidParameter(cause) => Error::Invalid(cause),
        HFError::Io(cause) => Error::Unavailable(format!(
            "cannot store the download: {cause}. HF_HOME moves the cache"
        )),
        other => Error::Unavailable(format!("cannot download it: {other}")),
    }
}
