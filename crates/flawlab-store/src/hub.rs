//! The client of the Hugging Face hub, for models and for data sets. Files land in the cache that
//! the hub's other clients use.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hf_hub::repository::RepoTreeEntry;
use hf_hub::{HFClient, HFClientSync, HFError, HFRepositorySync, RepoTypeDataset, RepoTypeModel};

use crate::is_out_of_space;

const RETRIES: usize = 3;

/// Where the hub and its cache are. Making one sends no request.
#[derive(Clone)]
pub struct Hub {
    pub cache: PathBuf,
    /// Whether the user wants what was fetched before to be used without asking the hub again.
    pub offline: bool,
    /// A server to use in place of the one that `HF_ENDPOINT` and `HF_TOKEN` describe.
    pub server: Option<HubServer>,
    /// The wait before the first retry of a request. Later waits are longer.
    pub retry_delay: Duration,
}

/// A server that speaks the hub's protocol, and the token to send to it.
#[derive(Clone)]
pub struct HubServer {
    pub url: String,
    pub token: String,
}

/// A model's repository on the hub.
pub struct ModelRepository(HFRepositorySync<RepoTypeModel>);

/// A data set's repository on the hub.
pub struct DataSetRepository(HFRepositorySync<RepoTypeDataset>);

/// The commit that a revision stands for, and the names of its files.
pub struct Snapshot {
    pub commit: String,
    pub files: Vec<String>,
}

impl Hub {
    /// The hub as the usual `HF_*` variables describe it.
    pub fn from_environment() -> Self {
        Self {
            cache: hf_hub::resolve_cache_dir(),
            offline: is_offline(),
            server: None,
            retry_delay: Duration::from_millis(100),
        }
    }

    /// The repository of the model `id`, which is `OWNER/NAME` or a bare name.
    pub fn model(&self, id: &str) -> Result<ModelRepository, HubError> {
        let (owner, name) = hf_hub::split_id(id);
        Ok(ModelRepository(self.client()?.model(owner, name)))
    }

    pub fn data_set(&self, owner: &str, name: &str) -> Result<DataSetRepository, HubError> {
        Ok(DataSetRepository(self.client()?.dataset(owner, name)))
    }

    fn client(&self) -> Result<HFClientSync, HubError> {
        let mut builder = HFClient::builder()
            .cache_dir(&self.cache)
            .retry_max_attempts(RETRIES)
            .retry_base_delay(self.retry_delay);
        if let Some(HubServer { url, token }) = &self.server {
            builder = builder.endpoint(url).token(token);
        }
        Ok(builder.build_sync()?)
    }
}

impl ModelRepository {
    /// Asks what `revision` holds, and waits at most `timeout` for the answer.
    pub fn snapshot(&self, revision: &str, timeout: Duration) -> Result<Snapshot, HubError> {
        // The client has no time limit, and a cluster's firewall may leave it waiting for minutes.
        let (sender, receiver) = mpsc::channel();
        let (repository, revision) = (self.0.clone(), revision.to_owned());
        thread::Builder::new()
            .spawn(move || sender.send(repository.info().revision(revision).send()).ok())
            .map_err(HFError::Io)?;
        let info = receiver.recv_timeout(timeout).map_err(|_| HubError::Timeout(timeout))??;
        let commit = info.sha.filter(|commit| is_commit(commit)).ok_or(HubError::NoCommit)?;
        let files = info.siblings.into_iter().flatten().map(|file| file.rfilename).collect();
        Ok(Snapshot { commit, files })
    }

    /// Brings a file into the cache if it is not there, and returns its path.
    pub fn download(&self, file: &str, revision: &str) -> Result<PathBuf, HubError> {
        tracing::info!(file, revision, "fetching a model's file from the hub");
        Ok(self.0.download_file().filename(file).revision(revision).send()?)
    }
}

impl DataSetRepository {
    /// The paths of all the files of `revision`, in any folder.
    pub fn files(&self, revision: &str) -> Result<Vec<String>, HubError> {
        let entries = self.0.list_tree().revision(revision).recursive(true).send()?;
        let paths = entries.into_iter().filter_map(|entry| match entry {
            RepoTreeEntry::File { path, .. } => Some(path),
            _ => None,
        });
        Ok(paths.collect())
    }

    /// Brings a file into the cache if it is not there, and returns its path.
    pub fn download(&self, file: &str, revision: &str) -> Result<PathBuf, HubError> {
        tracing::info!(file, revision, "fetching a data set's file from the hub");
        Ok(self.0.download_file().filename(file).revision(revision).send()?)
    }
}

/// Whether `revision` is a commit's hash, and so can never come to mean other files.
pub fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Why the hub did not give what was asked for.
#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error("the hub has no such repository or revision")]
    NotFound(#[source] Box<HFError>),
    /// The hub answers alike for a repository that is hidden and one that does not exist.
    #[error("it does not exist, or it needs an HF_TOKEN with access to it")]
    Denied(#[source] Box<HFError>),
    #[error("the hub lacks its {file}")]
    MissingFile { file: String },
    #[error("HF_ENDPOINT is not a URL: {0}")]
    BadEndpoint(#[source] Box<HFError>),
    #[error(transparent)]
    BadParameter(Box<HFError>),
    #[error("the server did not answer as the hub does")]
    NotAHub(#[source] Box<HFError>),
    #[error("the hub cannot be reached ({0})")]
    Unreachable(#[source] Box<HFError>),
    #[error("the hub answered {status}")]
    Status { status: String, is_server_error: bool, source: Box<HFError> },
    #[error("the hub gave no answer in {0:?}")]
    Timeout(Duration),
    #[error("the hub named no commit")]
    NoCommit,
    #[error("cannot store the download: {0}. HF_HOME moves the cache")]
    Storage(#[source] io::Error),
    /// A rate limit, a cache that another process holds, or a transfer that broke off.
    #[error(transparent)]
    Interrupted(Box<HFError>),
    #[error(transparent)]
    Other(Box<HFError>),
}

impl HubError {
    /// Whether the fault is known to pass, so that the same request may succeed later.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Unreachable(_) | Self::Timeout(_) | Self::Interrupted(_) => true,
            Self::Status { is_server_error, .. } => *is_server_error,
            Self::Storage(cause) => is_out_of_space(cause),
            _ => false,
        }
    }

    /// Whether the fault is known to lie in the name, the token or the endpoint that the user gave.
    pub fn is_bad_request(&self) -> bool {
        matches!(
            self,
            Self::NotFound(_)
                | Self::Denied(_)
                | Self::MissingFile { .. }
                | Self::BadEndpoint(_)
                | Self::BadParameter(_)
        )
    }
}

impl From<HFError> for HubError {
    fn from(error: HFError) -> Self {
        match error {
            HFError::RepoNotFound { .. } | HFError::RevisionNotFound { .. } => {
                Self::NotFound(error.into())
            }
            HFError::AuthRequired { .. } | HFError::Forbidden { .. } => Self::Denied(error.into()),
            HFError::EntryNotFound { path, .. } => Self::MissingFile { file: path },
            HFError::Url(_) => Self::BadEndpoint(error.into()),
            HFError::InvalidParameter(_) => Self::BadParameter(error.into()),
            HFError::Json(_) => Self::NotAHub(error.into()),
            HFError::Request { ref source, .. } if source.is_decode() => {
                Self::NotAHub(error.into())
            }
            HFError::Request { .. } => Self::Unreachable(error.into()),
            HFError::Http { ref context } => Self::Status {
                status: context.status.to_string(),
                is_server_error: context.status.is_server_error(),
                source: error.into(),
            },
            HFError::Io(cause) => Self::Storage(cause),
            HFError::RateLimited { .. }
            | HFError::CacheLockTimeout { .. }
            | HFError::Xet { .. } => Self::Interrupted(error.into()),
            _ => Self::Other(error.into()),
        }
    }
}

/// Whether what was fetched from the hub before is used without asking it again.
fn is_offline() -> bool {
    let value = std::env::var("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
    matches!(value.as_str(), "1" | "on" | "yes" | "true")
}
