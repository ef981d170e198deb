//! Sending requests to a generator, through the cache that runs share.

use std::path::PathBuf;
use std::sync::OnceLock;

use flawlab_core::generator::{Generator, Reply, Request, Stop};
use flawlab_core::read::{self, Ending};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, seed};
use flawlab_store::{Durability, write_atomically};

/// Requests are built and sent in batches of this size, so that memory does not grow with a run.
pub const BATCH: usize = 1024;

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

    /// Why a reply could not be kept. That costs no answer, so it stops no run.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    fn path(&self, identity: &str, request: &Request, repeat: u32) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let key =
            seed::hash([identity, &serde_json::to_string(request).ok()?, &repeat.to_string()]);
        Some(folder.join(&key[..2]).join(format!("{}.json", &key[2..])))
    }

    /// Passes `sink` the position of each request, its reply, and whether that came from the cache.
    pub(crate) fn ask(
        &self,
        generator: &dyn Generator,
        requests: Vec<(Request, u32)>,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Reply, bool) + Sync),
    ) -> Result<(), ModelError> {
        let identity = generator.identity();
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
        generator.generate(&unanswered, cancel, &|index, reply| {
            let Some((position, path)) = places.get(index) else { return };
            // Whether a prompt fits depends on how the server was started, which is not in the key.
            let is_lasting = !matches!(reply.stop, Stop::Failed(_) | Stop::TooLong(_))
                && !reply.probably_truncated;
            if let Some(path) = path.as_ref().filter(|_| is_lasting) {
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

/// Reads a reply to a question about `code`. Lines are one-based in `code`.
pub fn answer_from(reply: Reply, cached: bool, task: Task, code: &str) -> Answer {
    let mut answer = match reply.stop {
        Stop::Finished => read::answer(task, &reply.text, Ending::Finished, code),
        Stop::Length => read::answer(task, &reply.text, Ending::CutOff, code),
        Stop::Refused(reason) => Answer::failed(Outcome::Refused, reason),
        Stop::TooLong(reason) => Answer::failed(Outcome::TooLong, reason),
        Stop::Failed(reason) => Answer::failed(Outcome::Error, reason),
    };
    match (task, &reply.log_probs[..]) {
        (Task::Detect, [yes, no]) => {
            answer.score = Some(1.0 / (1.0 + (no - yes).exp())).filter(|score| score.is_finite())
        }
        (Task::Locate, first @ [_, ..]) => {
            let mut ranking = answer.lines.clone().unwrap_or_default();
            let mut others: Vec<_> =
                (1..).zip(first).filter(|(line, _)| !ranking.contains(line)).collect();
            others.sort_by(|a, b| b.1.total_cmp(a.1));
            ranking.extend(others.into_iter().map(|(line, _)| line));
            answer.ranking = Some(ranking);
        }
        _ => {}
    }
    Answer {
        text: Some(reply.text).filter(|text| !text.is_empty()),
        reasoning: reply.reasoning,
        probably_truncated: reply.probably_truncated,
        usage: reply.usage,
        seconds: Some(reply.seconds),
        cached,
        ..answer
    }
}
