//! Guarding a coding agent: each of its events is answered with the findings that it has added.
//!
//! - `event` reads an event and writes the answer, in the format of Claude Code or of Cursor.
//! - `session` remembers the commit at which the agent began, and how often it was sent back.
//! - `rules` holds that commit's settings, baseline and ignore files. Those on disk are never
//!   read, since the agent can edit them.
//! - `check` scans one edited file or the whole working tree, and `feedback` puts that into words.

mod check;
mod event;
mod feedback;
mod rules;
mod session;

use std::path::PathBuf;

use flawlab_core::Cancel;
use serde_json::Value;

use self::check::Scope;
use self::event::{Answer, Occasion};
pub use self::event::{Event, EventError};
use self::feedback::Feedback;
use self::session::{Session, Start};
use crate::scan::paths::{is_source, real_path, repository_of};
use crate::scan::{AnalyzerChoice, Cache, ScanError};

/// Answers the events of coding agents.
pub struct Hook<'a> {
    pub analyzers: AnalyzerChoice<'a>,
    /// A compiler's flags, which come after the project's.
    pub flags: &'a [String],
    pub cache: Option<&'a Cache>,
    pub cancel: &'a Cancel,
}

/// What a hook says about one event.
pub struct Reply {
    /// The answer in the agent's format.
    pub json: Value,
    /// Something for the user, where that format has no place for it.
    pub warning: Option<String>,
}

impl Hook<'_> {
    /// Nothing that goes wrong here holds the agent up. The user is told instead.
    pub fn reply(&self, event: &Event) -> Reply {
        let answer = self.answer(event).unwrap_or_else(|cause| Answer {
            to_agent: None,
            to_user: Some(format!("flawlab could not check the agent's changes: {cause}")),
        });
        event.reply(answer)
    }

    fn answer(&self, event: &Event) -> Result<Answer, ScanError> {
        let folders = Vec::from_iter(event.folders.iter().map(|folder| real_path(folder)));
        let edited = match &event.occasion {
            Occasion::Edit { file, .. } => Some(real_path(file)).filter(|file| is_source(file)),
            _ => None,
        };
        let session = Session::of(event, &folders);
        let places = folders.iter().map(PathBuf::as_path);
        let starts = session.begin(places, edited.as_deref(), self.cancel)?;
        let mut feedback = Feedback::default();
        let mut check = |root: &PathBuf, start: &Start, scope| match self.check(root, start, scope)
        {
            Ok(report) => feedback.add(root, report),
            Err(cause) => feedback.add_failure(root, &cause),
        };
        match (&event.occasion, &edited) {
            (Occasion::Edit { is_heard: true, .. }, Some(file)) if file.is_file() => {
                if let Some((root, start)) =
                    repository_of(file).and_then(|it| starts.get_key_value(it))
                {
                    check(root, start, Scope::Edited(file));
                }
                Ok(feedback.after_edit())
            }
            (Occasion::Stop(_), _) if starts.is_empty() => Ok(Answer {
                to_agent: None,
                to_user: Some(
                    "flawlab checked nothing: it needs a git repository to tell what is new."
                        .into(),
                ),
            }),
            (Occasion::Stop(attempt), _) => {
                for (root, start) in &starts {
                    check(root, start, Scope::All);
                }
                let sends_back = session.sends_back(*attempt, feedback.digest())?;
                Ok(feedback.at_stop(sends_back))
            }
            _ => Ok(Answer::default()),
        }
    }
}
