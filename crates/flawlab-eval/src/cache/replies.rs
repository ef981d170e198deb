//! The cache, with what this process knows of the servers whose replies it holds.

use flawlab_core::generator::{Generator, Reply, Request};
use flawlab_core::{Cancel, ModelError, Task};
use flawlab_run::Cache;

use super::server::Servers;

/// The replies that runs share. Those of a server are reused only once it has shown that it is still
/// the same model. The default keeps nothing.
#[derive(Debug, Default)]
pub struct ReplyCache {
    files: Cache,
    servers: Servers,
}

impl ReplyCache {
    /// With `trusts_models`, the user vouches that no model has changed, and none is checked.
    pub fn new(files: Cache, trusts_models: bool) -> Self {
        Self { files, servers: Servers::new(trusts_models) }
    }

    /// The cache itself, for models whose identity says all that decides their replies.
    pub fn files(&self) -> &Cache {
        &self.files
    }

    pub(crate) fn servers(&self) -> &Servers {
        &self.servers
    }

    pub(crate) fn trusts_models(&self) -> bool {
        self.servers.are_trusted()
    }

    /// Takes each request with its repeat number, and passes `sink` its position, its reply, and
    /// whether that was cached. A server's replies are compared as answers to `task`.
    pub(crate) fn generate(
        &self,
        generator: &dyn Generator,
        task: Task,
        requests: Vec<(Request, u32)>,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Reply, bool) + Sync),
    ) -> Result<(), ModelError> {
        if !generator.is_local() {
            return self.servers.generate(&self.files, generator, task, requests, cancel, sink);
        }
        let send = |misses: &[Request], keep: &(dyn Fn(usize, Reply) + Sync)| {
            generator.generate(misses, cancel, keep)
        };
        self.files.get_or_send(&generator.identity(), requests, send, sink)
    }
}
