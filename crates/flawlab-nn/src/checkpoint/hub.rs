//! Checkpoints from the Hugging Face hub, through the cache that its other clients use.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use flawlab_store::{Durability, Lock, StoreError, write_atomically};
use hf_hub::{HFClientBuilder, HFError, HFRepositorySync, RepoTypeModel};

use super::listing::{CONFIG, Listing, OPTIONAL};
use super::{Directory, Folder, spare_memory};
use crate::LocalOptions;
use crate::error::{Error, Result};
use crate::model::{Config, tensor_shapes};

/// How long the hub may take to say what it has, with a cached copy to fall back on and without.
const PATIENCE_IF_CACHED: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(60);

type Remote = HFRepositorySync<RepoTypeModel>;

pub(crate) struct Hub {
    pub client: HFClientBuilder,
    pub cache: PathBuf,
    pub offline: bool,
}

impl Hub {
    pub(crate) fn from_environment() -> Self {
        let offline = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
        let offline = matches!(offline.as_str(), "1" | "on" | "yes" | "true");
        Self { client: HFClientBuilder::new(), cache: hf_hub::resolve_cache_dir(), offline }
    }

    /// Downloads what the cache lacks. A model that could not run is refused before its weights.
    pub(crate) fn fetch(
        self,
        repo: &str,
        revision: Option<&str>,
        options: &LocalOptions,
    ) -> Result<Folder> {
        let revision = revision.unwrap_or("main");
        check_names(repo, revision)?;
        let home = self.cache.join(format!("models--{}", repo.replace('/', "--")));
        let copy = LocalCopy { home, repo, revision, options };
        let cached = match copy.whole() {
            Some(folder) if self.offline || is_commit(revision) => return Ok(folder),
            None if self.offline => {
                let cause = format!("HF_HUB_OFFLINE is set, and {} lacks it", self.cache.display());
                return Err(Error::Unavailable(cause));
            }
            cached => cached,
        };
        let (owner, name) = hf_hub::split_id(repo);
        let client = self.client.cache_dir(self.cache).retry_max_attempts(3).build_sync();
        let remote = client.map_err(explain)?.model(owner, name);
        let patience = if cached.is_some() { PATIENCE_IF_CACHED } else { PATIENCE };
        match (list(&remote, revision, patience), cached) {
            (Ok((commit, files)), _) => copy.complete(&remote, &commit, &files),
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
    options: &'a LocalOptions,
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

    fn whole(&self) -> Option<Folder> {
        let folder = Folder::open(&self.home.join("snapshots").join(self.commit()?)).ok()?;
        let weights = folder.tokenizer().and_then(|_| folder.weight_files()).ok()?;
        weights.iter().all(|name| folder.files.has(name)).then_some(folder)
    }

    fn complete(&self, remote: &Remote, commit: &str, files: &[String]) -> Result<Folder> {
        let listing = Listing(files.to_vec());
        listing.check()?;
        let files = Directory(self.home.join("snapshots").join(commit));
        let folder = Folder { files, listing };
        let lacks = |name: &str| !folder.files.has(name);
        let download = |name: &str| -> Result<()> {
            if lacks(name) {
                let _lock = self.lock()?;
                remote.download_file().filename(name).revision(commit).send().map_err(explain)?;
            }
            Ok(())
        };

        download(CONFIG)?;
        let config = Config::read(&folder.config()?)?;
        // The weights come last, so that a copy that has them has everything.
        let index = Some(folder.listing.weights()?).filter(|name| name.ends_with(".json"));
        let small = OPTIONAL.into_iter().chain(folder.listing.tokenizer()?.names()).chain(index);
        small.filter(|name| folder.listing.has(name)).try_for_each(download)?;
        let weights = folder.weight_files()?;
        if weights.iter().any(|name| lacks(name)) {
            let sizes =
                tensor_shapes(&config)?.into_iter().map(|(_, shape)| shape.iter().product());
            let parameters = sizes.fold(0, usize::saturating_add) as u64;
            spare_memory(parameters.saturating_mul(2))?;
            let (repo, millions) = (self.repo, parameters.div_ceil(1_000_000));
            let home = self.home.display();
            self.options.tell(&format!("downloading {repo} ({millions}M parameters) to {home}"));
            weights.iter().try_for_each(|name| download(name))?;
        }
        if self.commit().as_deref() != Some(commit) {
            // Only a later run without the network needs this, and a shared cache may be read-only.
            let write = |out: &mut dyn std::io::Write| out.write_all(commit.as_bytes());
            let _ = write_atomically(&self.reference(), Durability::Synced, write);
        }
        Ok(folder)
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
