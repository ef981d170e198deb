//! The replies that runs share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use flawlab_core::{ModelError, seed};
use flawlab_store::{Durability, SizeLimit, read_bounded, write_atomically};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::server_cache::Servers;

/// Requests are built and sent in batches of this size, so that memory does not grow with a run.
pub const BATCH: usize = 1024;

pub trait Cacheable: Serialize + DeserializeOwned {
    /// Whether the same request would get the same reply another time.
    fn is_lasting(&self) -> bool;
}

/// Replies by model identity, full request and repeat number: one file each.
#[derive(Debug, Default)]
pub struct Cache {
    folder: Option<PathBuf>,
    failure: OnceLock<String>,
    servers: Servers,
    trusts_models: bool,
}

impl Cache {
    /// The default `Cache` keeps nothing.
    pub fn in_folder(root: PathBuf) -> Self {
        Self { folder: Some(root.join("replies-v1")), ..Self::default() }
    }

    /// With `true`, the user vouches that no model has changed, and none is checked.
    pub fn trusting_models(self, trusts_models: bool) -> Self {
        Self { trusts_models, ..self }
    }

    pub(crate) fn trusts_models(&self) -> bool {
        self.trusts_models
    }

    pub(crate) fn servers(&self) -> &Servers {
        &self.servers
    }

    pub(crate) fn root(&self) -> Option<&Path> {
        self.folder.as_deref()?.parent()
    }

    /// Why a reply could not be kept. That costs no answer, so it stops no run.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    /// Where the reply to `request` is kept; `None` if nothing is kept.
    pub(crate) fn path(
        &self,
        identity: &BTreeMap<String, String>,
        request: &impl Serialize,
        repeat: u32,
    ) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let request = serde_json::to_string(request).ok()?;
        let key = seed::hash([&*hash_of(identity), &request, &repeat.to_string()]);
        Some(folder.join(&key[..2]).join(format!("{}.json", &key[2..])))
    }

    pub(crate) fn read<R: Cacheable>(path: Option<&Path>) -> Option<R> {
        serde_json::from_slice(&read_bounded(path?, SizeLimit::TABLE).ok()?).ok()
    }

    pub(crate) fn write(&self, path: Option<&Path>, reply: &impl Cacheable) {
        let Some(path) = path.filter(|_| reply.is_lasting()) else { return };
        let written = write_atomically(path, Durability::Buffered, |out| {
            Ok(serde_json::to_writer(out, reply)?)
        });
        if let Err(cause) = written {
            self.failure.get_or_init(|| cause.to_string());
        }
    }

    /// Passes `sink` the position of each request, its reply, and whether that was already here.
    /// Only the others go to `send`.
    pub(crate) fn ask<Q: Serialize, R: Cacheable>(
        &self,
        identity: &BTreeMap<String, String>,
        requests: Vec<(Q, u32)>,
        send: impl FnOnce(&[Q], &(dyn Fn(usize, R) + Sync)) -> Result<(), ModelError>,
        sink: &(dyn Fn(usize, R, bool) + Sync),
    ) -> Result<(), ModelError> {
        let (mut unanswered, mut places) = (Vec::new(), Vec::new());
        for (position, (request, repeat)) in requests.into_iter().enumerate() {
            let path = self.path(identity, &request, repeat);
            match Self::read(path.as_deref()) {
                Some(reply) => sink(position, reply, true),
                None => {
                    unanswered.push(request);
                    places.push((position, path));
                }
            }
        }
        if unanswered.is_empty() {
            return Ok(());
        }
        send(&unanswered, &|index, reply| {
            let Some((position, path)) = places.get(index) else { return };
            self.write(path.as_deref(), &reply);
            sink(*position, reply, false);
        })
    }
}

pub(crate) fn hash_of(identity: &BTreeMap<String, String>) -> String {
    seed::hash(identity.iter().flat_map(|(name, value)| [name.as_str(), value.as_str()]))
}
