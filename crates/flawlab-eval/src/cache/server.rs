//! Cached replies of servers, which can put other weights behind a name without saying so.
//!
//! Each reply carries the tag of its *origin*: the run, or the single command, that asked for it.
//! The replies of an origin are reused only after some of them have been asked for again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use flawlab_core::generator::{Generator, Reply, Request, Stop};
use flawlab_core::{Answer, Cancel, ModelError, Task, seed};
use flawlab_run::{Cache, Cacheable, identity_hash};
use flawlab_tasks::read_reply;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::drift::{self, Drift, SERVER_REQUESTS, are_all_new};

/// A reply as the cache keeps it.
#[derive(Serialize, Deserialize)]
struct Tagged {
    #[serde(flatten)]
    reply: Reply,
    #[serde(default)]
    origin: String,
}

impl Cacheable for Tagged {
    fn is_repeatable(&self) -> bool {
        // A gateway may pass on a failure behind it as a reply with nothing in it.
        let Reply { text, stop, tool_use, .. } = &self.reply;
        let is_empty = text.trim().is_empty() && *stop == Stop::Finished && tool_use.is_none();
        self.reply.is_repeatable() && !is_empty
    }
}

/// What this process knows of each model on a server, by its identity.
#[derive(Debug, Default)]
pub struct Servers {
    known: Mutex<HashMap<String, Server>>,
    /// Whether the user vouches that no model has changed.
    are_trusted: bool,
}

#[derive(Debug, Clone)]
struct Server {
    /// The tag that new replies get.
    origin: String,
    drift_of_origin: HashMap<String, Drift>,
    requests_left: usize,
}

impl Servers {
    pub fn new(are_trusted: bool) -> Self {
        Self { are_trusted, ..Self::default() }
    }

    pub fn are_trusted(&self) -> bool {
        self.are_trusted
    }

    fn with<T>(&self, generator: &dyn Generator, work: impl FnOnce(&mut Server) -> T) -> T {
        let mut servers = self.known.lock();
        work(servers.entry(identity_hash(&generator.identity())).or_insert_with(|| Server {
            origin: seed::short_hash(&format!("{} {:?}", std::process::id(), SystemTime::now())),
            drift_of_origin: HashMap::new(),
            requests_left: SERVER_REQUESTS,
        }))
    }

    /// Takes the tag of a run whose answers are known to be this model's.
    pub fn continue_run(&self, generator: &dyn Generator, origin: String) {
        self.with(generator, |server| server.origin = origin);
    }

    /// Counts `requests` against the few that one command may spend on checking this model.
    pub fn spend(&self, generator: &dyn Generator, requests: usize) {
        self.with(generator, |server| {
            server.requests_left = server.requests_left.saturating_sub(requests);
        });
    }

    /// The model has changed, so no earlier origin is worth a request.
    pub fn distrust(&self, generator: &dyn Generator) {
        self.spend(generator, SERVER_REQUESTS);
    }

    /// Passes `sink` the position of each request, its reply, and whether that was cached.
    pub fn generate(
        &self,
        cache: &Cache,
        generator: &dyn Generator,
        task: Task,
        requests: Vec<(Request, u32)>,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Reply, bool) + Sync),
    ) -> Result<(), ModelError> {
        let reported = cache.root().and_then(|_| generator.reported()).unwrap_or_default();
        let identity = with_reported(generator.identity(), reported);
        let keys: Vec<_> = requests
            .iter()
            .map(|(request, repeat)| cache.key(&identity, request, *repeat))
            .collect();
        cache.catch_up();
        let found: Vec<Option<Tagged>> = keys.iter().map(|key| cache.read(key.as_ref())).collect();

        let mut server = self.with(generator, |server| server.clone());
        if !self.are_trusted {
            let hits = requests
                .iter()
                .zip(&found)
                .filter_map(|((request, _), found)| Some((request, found.as_ref()?)));
            let checked = server.check(generator, task, hits, cancel);
            self.with(generator, |known| *known = server.clone());
            if cancel.is_cancelled() {
                return Ok(());
            }
            checked?;
        }

        let keep = |position: usize, reply: Reply| {
            let tagged = Tagged { reply, origin: server.origin.clone() };
            cache.write(keys[position].as_ref(), &tagged);
            tagged.reply
        };
        let (mut open, mut positions) = (Vec::new(), Vec::new());
        for (position, ((request, _), found)) in requests.into_iter().zip(found).enumerate() {
            match found {
                Some(Tagged { reply, origin }) if origin == server.origin || self.are_trusted => {
                    sink(position, reply, true);
                }
                // It joins this origin, so that a later check covers both with the same requests.
                Some(Tagged { reply, origin })
                    if server.drift_of_origin.get(&origin) == Some(&Drift::Same) =>
                {
                    sink(position, keep(position, reply), true);
                }
                _ => {
                    open.push(request);
                    positions.push(position);
                }
            }
        }
        tracing::debug!("{} of {} requests go to the server", open.len(), keys.len());
        generator.generate(&open, cancel, &|index, reply| {
            sink(positions[index], keep(positions[index], reply), false);
        })
    }
}

impl Server {
    /// Checks the origins among `hits` that are not yet known, the largest first, while requests last.
    fn check<'a>(
        &mut self,
        generator: &dyn Generator,
        task: Task,
        hits: impl Iterator<Item = (&'a Request, &'a Tagged)>,
        cancel: &Cancel,
    ) -> Result<(), ModelError> {
        let mut unknown = BTreeMap::<&str, Vec<_>>::new();
        for (request, Tagged { reply, origin }) in hits {
            if *origin != self.origin && !self.drift_of_origin.contains_key(origin) {
                unknown.entry(origin).or_default().push((request, reply));
            }
        }
        let mut unknown = Vec::from_iter(unknown);
        unknown.sort_by_key(|(_, hits)| Reverse(hits.len()));
        unknown.truncate(self.requests_left);
        for (nth, (origin, hits)) in unknown.iter().enumerate() {
            let for_later_origins = unknown.len() - nth - 1;
            let mut requests = self.requests_left - for_later_origins;
            let found = check_origin(generator, task, hits, &mut requests, cancel);
            self.requests_left = for_later_origins + requests;
            self.drift_of_origin.insert((*origin).to_owned(), found?);
        }
        Ok(())
    }
}

/// Whether the model that gave the `earlier` replies is the one that answers now.
fn check_origin(
    generator: &dyn Generator,
    task: Task,
    earlier: &[(&Request, &Reply)],
    requests: &mut usize,
    cancel: &Cancel,
) -> Result<Drift, ModelError> {
    let answers: Vec<_> =
        earlier.iter().map(|&(_, reply)| read_reply(task, reply.clone(), "")).collect();
    let is_sampled = || {
        generator.samples_regardless()
            || earlier.iter().any(|(request, _)| request.temperature > 0.0)
    };
    let ask = |position: usize| ask_once(generator, task, earlier[position].0, cancel);
    let found = drift::ask_server(&Vec::from_iter(&answers), requests, &is_sampled, &ask)?;
    let (now, replies) = (generator.observed(), || earlier.iter().map(|(_, reply)| reply));
    // To ask afresh loses nothing, so here a new fingerprint is reason enough.
    let is_other = are_all_new(replies().flat_map(|reply| &reply.served_by), &now.served_by)
        || are_all_new(replies().flat_map(|reply| &reply.fingerprint), &now.fingerprints);
    Ok(if is_other { Drift::Changed } else { found })
}

/// The identity under which a server's replies are kept, given what it says of its weights.
pub fn with_reported(
    mut identity: BTreeMap<String, String>,
    reported: BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    identity.extend(reported.into_iter().map(|(name, value)| (format!("reported {name}"), value)));
    identity
}

/// One request, past the cache. `None` if it was cancelled.
pub fn ask_once(
    generator: &dyn Generator,
    task: Task,
    request: &Request,
    cancel: &Cancel,
) -> Result<Option<Answer>, ModelError> {
    let fresh = std::sync::OnceLock::new();
    generator
        .generate(std::slice::from_ref(request), cancel, &|_, reply| drop(fresh.set(reply)))?;
    Ok(fresh.into_inner().map(|reply| read_reply(task, reply, "")))
}
