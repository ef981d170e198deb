//! The program that has started this one, as the host of a command.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use flawlab::commands::Host;
use flawlab_core::{Cancel, Progress};
use flawlab_eval::BatchFunction;
use parking_lot::Mutex;
use serde_json::Value;

use super::call::Call;
use super::event::Event;
use crate::interrupts;

const POLL: Duration = Duration::from_millis(50);

/// Holds the lines that the caller writes.
#[derive(Clone)]
pub struct Caller {
    lines: Arc<Mutex<Receiver<String>>>,
}

impl Caller {
    /// Starts to read stdin. From here on, the process ends soon after its caller does.
    pub fn connect() -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            for line in io::stdin().lines().map_while(Result::ok) {
                // Nobody listens only once the command has ended.
                let _ = sender.send(line);
            }
            interrupts::stop_and_exit();
        });
        #[cfg(unix)]
        watch_parent();
        Self { lines: Arc::new(Mutex::new(lines)) }
    }

    pub fn first_line(&self) -> String {
        self.lines.lock().recv().unwrap_or_default()
    }

    pub fn host(&self, call: &Call) -> Host {
        let functions = call.functions.iter().map(|(name, &batch_size)| {
            let (caller, function) = (self.clone(), name.clone());
            let ask = move |code: &[&str], cancel: &Cancel| caller.ask(&function, code, cancel);
            (name.clone(), BatchFunction { call: Arc::new(ask), batch_size })
        });
        Host {
            cancel: interrupts::cancel(),
            progress: Box::new(ProgressEvents),
            on_message: Arc::new(|message| Event::of_message(message).send()),
            on_cancellable: Box::new(interrupts::defer),
            functions: functions.collect(),
            data_files: call.tables.clone(),
        }
    }

    /// Has the caller run one of its functions. A line that is no list counts as an empty one.
    fn ask(&self, function: &str, code: &[&str], cancel: &Cancel) -> Option<Vec<Value>> {
        // The lock keeps each line of answers with its questions.
        let lines = self.lines.lock();
        Event::Questions { function, code }.send();
        while !cancel.is_cancelled() {
            match lines.recv_timeout(POLL) {
                Ok(line) => return Some(serde_json::from_str(&line).unwrap_or_default()),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => cancel.cancel(),
            }
        }
        None
    }
}

/// Stdin stays open after the caller's death if it has forked, as a data loader's workers are.
#[cfg(unix)]
fn watch_parent() {
    use std::os::unix::process::parent_id;
    let parent = parent_id();
    std::thread::spawn(move || {
        while parent_id() == parent {
            std::thread::sleep(POLL);
        }
        interrupts::stop_and_exit();
    });
}

struct ProgressEvents;

impl Progress for ProgressEvents {
    fn begin(&self, work: &str, reused: usize, to_do: usize) {
        Event::Begin { work: flawlab_core::printable(work), reused, to_do }.send();
    }

    fn advance(&self, from_cache: bool) {
        Event::Advance { from_cache }.send();
    }

    fn end(&self) {
        Event::End.send();
    }
}
