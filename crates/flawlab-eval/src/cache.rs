//! The replies that runs share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use flawlab_core::{ModelError, seed};
use flawlab_store::{Durability, write_atomically};
use serde::Serialize;
use serde::de::DeserializeOwned;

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
}

impl Cache {
    /// The default `Cache` keeps nothing.
    pub fn in_folder(root: PathBuf) -> Self {
        Self { folder: Some(root.join("replies-v1")), failure: OnceLock::new() }
    }

    pub(crate) fn root(&self) -> Option<&Path> {
        self.folder.as_deref()?.parent()
    }

    /// Why a reply could not be kept. That costs no answer, so it stops no run.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    fn path(&self, identity: &str, request: &impl Serialize, repeat: u32) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let key =
            seed::hash([identity, &serde_json::to_string(request).ok()?, &repeat.to_string()]);
        Some(folder.join(&key[..2]).join(format!("{}.json", &key[2..])))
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
        let identity =
            seed::hash(identity.iter().flat_map(|(name, value)| [name.as_str(), value.as_str()]));
        let (mut unanswered, mut places) = (Vec::new(), Vec::new());
        for (position, (request, repeat)) in requests.into_iter().enumerate() {
            let path = self.path(&identity, &request, repeat);
            let stored = path.as_ref().and_then(|path| std::fs::read(path).ok());
            match stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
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
            if let Some(path) = path.as_ref().filter(|_| reply.is_lasting()) {
                let written = write_atomically(path, Durability::Buffered, |out| {
                    Ok(serde_json::to_writer(out, &reply)?)
                });
                if let Err(cause) = written {
                    self.failure.get_or_init(|| cause.to_string());
                }
            }
            sink(*position, reply, false);
        })
    }
}
