//! The replies that runs share.

mod files;
mod format_1;
mod index;
mod merge;
mod store;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use flawlab_core::classifier::Classified;
use flawlab_core::fine_tuned::Prediction;
use flawlab_core::generator::{Reply, Stop};
use flawlab_core::{ModelError, Outcome, seed};
use flawlab_store::StoreError;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::store::ReplyStore;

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

/// The hash of a model's identity, a full request and a repeat number.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CacheKey(String);

/// The replies of models, by their keys. The default keeps nothing.
#[derive(Debug, Default)]
pub struct Cache {
    store: Option<ReplyStore>,
    failure: OnceLock<StoreError>,
}

impl Cache {
    pub fn in_folder(root: &Path) -> Self {
        Self { store: Some(ReplyStore::new(root)), ..Self::default() }
    }

    /// The folder that it was opened in, unless it keeps nothing.
    pub fn root(&self) -> Option<&Path> {
        Some(&self.store.as_ref()?.root)
    }

    /// Why a reply could not be kept. That costs no answer, so it stops no run.
    pub fn failure(&self) -> Option<&StoreError> {
        self.failure.get()
    }

    /// The key of the reply to `request`, or `None` if nothing is kept.
    pub fn key(
        &self,
        identity: &BTreeMap<String, String>,
        request: &impl Serialize,
        repeat: u32,
    ) -> Option<CacheKey> {
        self.store.as_ref()?;
        let request = serde_json::to_string(request).ok()?;
        Some(CacheKey(seed::hash([&*identity_hash(identity), &request, &repeat.to_string()])))
    }

    /// Lets later reads see all that any process has stored so far. It is called once for a batch.
    pub fn catch_up(&self) {
        self.store.iter().for_each(ReplyStore::catch_up);
    }

    /// The reply under a key, if it is there and whole.
    pub fn read<R: Cacheable>(&self, key: Option<&CacheKey>) -> Option<R> {
        serde_json::from_str(&self.store.as_ref()?.read(&key?.0)?).ok()
    }

    /// Keeps `reply` under a key, if it is worth keeping.
    pub fn write(&self, key: Option<&CacheKey>, reply: &impl Cacheable) {
        if let (Some(store), Some(CacheKey(key))) = (&self.store, key)
            && reply.is_repeatable()
            && let Err(error) = store.write(key, reply)
        {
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
        self.catch_up();
        let count = requests.len();
        let (mut misses, mut places) = (Vec::new(), Vec::new());
        for (position, (request, repeat)) in requests.into_iter().enumerate() {
            let key = self.key(identity, &request, repeat);
            match self.read(key.as_ref()) {
                Some(reply) => sink(position, reply, true),
                None => {
                    misses.push(request);
                    places.push((position, key));
                }
            }
        }
        tracing::debug!("the cache has {} of {count} replies", count - misses.len());
        if misses.is_empty() {
            return Ok(());
        }
        send(&misses, &|index, reply| {
            let Some((position, key)) = places.get(index) else { return };
            self.write(key.as_ref(), &reply);
            sink(*position, reply, false);
        })
    }
}

/// One hash of all that decides a model's replies.
pub fn identity_hash(identity: &BTreeMap<String, String>) -> String {
    seed::hash(identity.iter().flat_map(|(name, value)| [name.as_str(), value.as_str()]))
}
