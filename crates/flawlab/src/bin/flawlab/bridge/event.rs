//! What the caller is told.

use std::error::Error;
use std::path::PathBuf;

use flawlab::commands::{CommandError, ErrorKind, Message};
use flawlab_core::printable;
use serde::Serialize;

use super::call::CallError;
use super::error::BridgeError;
use crate::terminal;

/// One line on stdout.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event<'a> {
    Begin {
        work: String,
        reused: usize,
        to_do: usize,
    },
    Advance {
        from_cache: bool,
    },
    End,
    Message {
        text: String,
    },
    Warning {
        text: String,
    },
    /// The caller is to run its `function` on `code`, and to write a list with an item for each.
    Questions {
        function: &'a str,
        code: &'a [&'a str],
    },
    Result(Rendered),
    UnknownKey {
        key: &'a str,
        known: &'a [String],
    },
    Error {
        kind: &'static str,
        message: String,
        /// The cause of the error, then the cause of that, and so on.
        causes: Vec<String>,
    },
}

/// A command's result in each form that the caller offers. All are made at once, since a later call
/// may change the folders that they come from.
#[derive(Default, Serialize)]
pub struct Rendered {
    /// What `--json` prints.
    pub json: String,
    /// What people read in a terminal.
    pub text: String,
    /// The rest are set for a report only.
    pub html: String,
    pub samples: String,
    pub runs: Vec<PathBuf>,
}

impl<'a> Event<'a> {
    pub fn of_message(message: Message<'_>) -> Self {
        match message {
            Message::Warning(text) => Self::Warning { text: printable_lines(text) },
            _ => Self::Message { text: printable_lines(&message.to_string()) },
        }
    }

    pub fn of_error(error: &'a BridgeError) -> Self {
        let (kind, failures) = match error {
            BridgeError::Call(CallError::UnknownKey { key, known }) => {
                return Self::UnknownKey { key, known };
            }
            BridgeError::Call(_) | BridgeError::Render(_) => ("invalid", &[][..]),
            BridgeError::Command(cause) => (kind_of(cause), cause.model_failures()),
        };
        let mut lines = Vec::from_iter(failures.iter().map(ToString::to_string));
        lines.push(error.to_string());

        // An unfinished run has no cause but those of its models.
        let first_cause = failures.first().map(|failure| failure as &dyn Error).or(error.source());
        let causes = std::iter::successors(first_cause, |&cause| cause.source());
        let mut causes = Vec::from_iter(causes.map(|cause| printable_lines(&cause.to_string())));
        causes.dedup();
        Self::Error { kind, message: printable_lines(&lines.join("\n")), causes }
    }

    /// A caller that no longer reads has died, which is noticed elsewhere.
    pub fn send(&self) {
        let _ = terminal::print(|out| {
            serde_json::to_writer(&mut *out, self)?;
            writeln!(out)
        });
    }
}

fn kind_of(error: &CommandError) -> &'static str {
    match error.kind() {
        ErrorKind::Invalid => "invalid",
        ErrorKind::Unfinished => "unfinished",
        ErrorKind::NotAnalysed => "not_analysed",
    }
}

/// Text from files and servers must not steer the caller's terminal.
fn printable_lines(text: &str) -> String {
    Vec::from_iter(text.lines().map(printable)).join("\n")
}
