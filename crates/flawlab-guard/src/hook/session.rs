//! What the hook remembers from one event of a conversation to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use flawlab_core::{Cancel, seed};
use flawlab_repo::{Revision, shared_folder};
use flawlab_store::{Durability, Lock, SizeLimit, StoreError, read_bounded, write_atomically};
use serde::{Deserialize, Serialize};

use super::event::{Attempt, Event, Occasion};
use crate::scan::ScanError;
use crate::scan::paths::repository_of;

/// The agent is sent back at most this many times in a row.
const MOST_ROUNDS: u32 = 3;

/// The stored state of one conversation. It lies in flawlab's cache, outside the agent's project.
pub(super) struct Session {
    path: PathBuf,
    /// A conversation with no id is told from the last one only by its start.
    starts_afresh: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct State {
    /// By the root of each repository that the agent has worked in.
    starts: BTreeMap<PathBuf, Start>,
    /// How many times in a row the agent has been sent back, and for what the last time.
    rounds: u32,
    digest: Option<String>,
}

/// Where the agent began in one repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Start {
    /// It is `None` if there was no commit yet.
    pub commit: Option<String>,
    /// The folder whose settings apply.
    pub folder: PathBuf,
    /// The files that its tools have edited since. The last check covers even hidden ones.
    pub edited: BTreeSet<PathBuf>,
}

impl State {
    /// A new worktree may hold the agent's commits already, so it begins where its clone did.
    fn start_of_same_clone(&self, root: &Path, cancel: &Cancel) -> Option<&Start> {
        let clone_of = |root: &Path| shared_folder(root, cancel).ok();
        let is_same = |known: &Path| clone_of(known).is_some_and(|it| Some(it) == clone_of(root));
        self.starts.iter().find(|(known, _)| is_same(known)).map(|(_, start)| start)
    }
}

impl Session {
    pub fn of(event: &Event, folders: &[PathBuf]) -> Self {
        let project = || {
            let folder = folders.first()?;
            Some(repository_of(folder).unwrap_or(folder).display().to_string())
        };
        let name = seed::short_hash(&event.session.clone().or_else(project).unwrap_or_default());
        Self {
            path: flawlab_store::cache_dir().join("hooks").join(name + ".json"),
            starts_afresh: event.session.is_none() && event.occasion == Occasion::Start,
        }
    }

    /// Notes the `HEAD` of each repository that is new to the conversation, and gives all starts.
    pub fn begin<'a>(
        &self,
        folders: impl Iterator<Item = &'a Path>,
        edited: Option<&'a Path>,
        cancel: &Cancel,
    ) -> Result<BTreeMap<PathBuf, Start>, ScanError> {
        self.update(|state| {
            if self.starts_afresh {
                *state = State::default();
            }
            // A repository that is gone, such as a worktree, has nothing left to check.
            state.starts.retain(|root, _| root.is_dir());
            // Worktrees that are open from the first event on each begin at their own commit.
            let earlier = state.clone();
            for folder in folders.chain(edited.and_then(repository_of)) {
                let Some(root) = repository_of(folder) else { continue };
                if !state.starts.contains_key(root) {
                    let commit = match earlier.start_of_same_clone(root, cancel) {
                        Some(start) => start.commit.clone(),
                        None => Revision::resolve(root, "HEAD", cancel)?,
                    };
                    let start = Start { commit, folder: folder.into(), edited: BTreeSet::new() };
                    state.starts.insert(root.to_owned(), start);
                }
            }
            for (root, start) in &mut state.starts {
                let own = edited.filter(|file| repository_of(file) == Some(root));
                start.edited.extend(own.map(Path::to_owned));
            }
            Ok(state.starts.clone())
        })
    }

    /// Whether an agent that wants to stop must go on. `digest` stands for the files that have new
    /// findings. It is sent back again only while it changes them, and only a few times.
    pub fn sends_back(&self, attempt: Attempt, digest: Option<String>) -> Result<bool, ScanError> {
        self.update(|state| {
            if attempt == Attempt::First {
                state.rounds = 0;
            }
            let has_tried = state.rounds > 0 && state.digest != digest;
            let may = match attempt {
                Attempt::First => true,
                Attempt::Again => has_tried,
                Attempt::After(count) => count < MOST_ROUNDS && (state.rounds == 0 || has_tried),
                Attempt::Forced => false,
            };
            let sends_back = may && digest.is_some() && state.rounds < MOST_ROUNDS;
            state.rounds = if sends_back { state.rounds + 1 } else { 0 };
            state.digest = digest;
            Ok(sends_back)
        })
    }

    /// An agent may run several tools at once, so the file is locked from reading to writing.
    fn update<T>(
        &self,
        change: impl FnOnce(&mut State) -> Result<T, ScanError>,
    ) -> Result<T, ScanError> {
        let folder = self.path.with_file_name("");
        std::fs::create_dir_all(&folder).map_err(StoreError::writing(&folder))?;
        let _lock = Lock::acquire(&folder.join("lock"))?;
        let before = match read_bounded(&self.path, SizeLimit::TEXT) {
            Err(cause) if cause.is_missing() => State::default(),
            read => serde_json::from_slice(&read?)
                .map_err(|cause| StoreError::damaged(&self.path, cause))?,
        };
        let mut state = before.clone();
        let result = change(&mut state)?;
        if state != before {
            write_atomically(&self.path, Durability::Buffered, |out| {
                Ok(serde_json::to_writer(out, &state)?)
            })?;
        }
        Ok(result)
    }
}
