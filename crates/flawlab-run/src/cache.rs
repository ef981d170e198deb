//! The replies that runs share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use flawlab_core::classifier::Classified;
use flawlab_core::fine_tuned::Prediction;
use flawlab_core::generator::{Reply, Stop};
use flawlab_core::{ModelError, Outcome, seed};
use flawlab_store::{Durability, SizeLimit, StoreError, read_bounded, write_atomically};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What a model gives, and the cache can keep.
pub trait Cacheable: Serialize + DeserializeOwned {
    /// Whether the same request would get the same reply another time. No other reply is kept.
    fn is_repeatable(&self) -> bool;
}

impl Cacheable for Reply {
    /// Whether a prompt fits depends on how the server was started, which is not in the key.
    fn is_repeatable(&self) -> bool {
        !matches!(self.stop, Stop::Failed(_) | Stop::TooLong(_)) && !self.probably_truncated
    }
}

impl Cacheable for Classified {
    fn is_repeatable(&self) -> bool {
        self.log_probs.iter().all(|log_prob| log_prob.is_finite())
    }
}

impl Cacheable for Prediction {
    fn is_repeatable(&self) -> bool {
        self.answer.outcome != Outcome::Error
    }
}

/// Replies by model identity, full request and repeat number, in one file each. The default keeps
/// nothing.
#[derive(Debug, Default)]
pub struct Cache {
    folder: Option<PathBuf>,
    failure: OnceLock<StoreError>,
}

impl Cache {
    pub fn in_folder(root: &Path) -> Self {
        Self { folder: Some(root.join("replies-v1")), ..Self::default() }
    }

    /// The folder that it was opened in, unless it keeps nothing.
    pub fn root(&self) -> Option<&Path> {
        self.folder.as_deref()?.parent()
    }

    /// Why a reply could not be kept. That costs no answer, so it stops no run.
    pub fn failure(&self) -> Option<&StoreError> {
        self.failure.get()
    }

    /// Where the reply to `request` is kept; `None` if nothing is kept.
    pub fn path(
        &self,
        identity: &BTreeMap<String, String>,
        request: &impl Serialize,
        repeat: u32,
    ) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let request = serde_json::to_string(request).ok()?;
        let key = seed::hash([&*identity_hash(identity), &request, &repeat.to_string()]);
        Some(folder.join(&key[..2]).join(format!("{}.json", &key[2..])))
    }

    /// The reply at a [`path`](Self::path), if it is there and whole.
    pub fn read<R: Cacheable>(path: Option<&Path>) -> Option<R> {
        serde_json::from_slice(&read_bounded(path?, SizeLimit::TABLE).ok()?).ok()
    }

    /// Keeps `reply` at a [`path`](Self::path), if it is worth keeping.
    pub fn write(&self, path: Option<&Path>, reply: &impl Cacheable) {
        let Some(path) = path.filter(|_| reply.is_repeatable()) else { return };
        let written = write_atomically(path, Durability::Buffered, |out| {
            Ok(serde_json::to_writer(out, reply)?)
        });
        if let Err(error) = written {
            self.failure.get_or_init(|| error);
        }
    }

    /// Takes each request with its repeat number, and passes `sink` its position, its reply, and
    /// whether that was already here. Only the other requests go to `send`.
    pub fn get_or_send<Q: Serialize, R: Cacheable>(
        &self,
        identity: &BTreeMap<String, String>,
        requests: Vec<(Q, u32)>,
        send: impl FnOnce(&[Q], &(dyn Fn(usize, R) + Sync)) -> Result<(), ModelError>,
        sink: &(dyn Fn(usize, R, bool) + Sync),
    ) -> Result<(), ModelError> {
        let count = requests.len();
        let (mut misses, mut places) = (Vec::new(), Vec::new());
        for (position, (request, repeat)) in requests.into_iter().enumerate() {
            let path = self.path(identity, &request, repeat);
            match Self::read(path.as_deref()) {
                Some(reply) => sink(position, reply, true),
                None => {
                    misses.push(request);
                    places.push((position, path));
                }
            }
        }
        tracing::debug!("the cache has {} of {count} replies", count - misses.len());
        if misses.is_empty() {
            return Ok(());
        }
        send(&misses, &|index, reply| {
            let Some((position, path)) = places.get(index) else { return };
            self.write(path.as_deref(), &reply);
            sink(*position, reply, false);
        })
    }
}

/// One hash of all that decides a model's replies.
pub fn identity_hash(identity: &BTreeMap<String, String>) -> String {
    seed::hash(identity.iter().flat_map(|(name, value)| [name.as_str(), value.as_str()]))
}
