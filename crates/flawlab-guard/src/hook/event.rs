//! The events of Claude Code and of Cursor, and the answers that each understands.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Reply;

/// These tools name a file too, and change none.
const READING_TOOLS: [&str; 4] = ["Read", "Grep", "Glob", "LS"];

/// Why a text is no event.
#[derive(Debug, thiserror::Error)]
#[error("the input is no event of Claude Code or Cursor: {0}")]
pub struct EventError(#[source] serde_json::Error);

/// One event of a coding agent.
#[derive(Debug)]
pub struct Event {
    agent: Agent,
    name: String,
    /// What the agent calls its conversation.
    pub(super) session: Option<String>,
    /// The folders that it works in. There is at least one.
    pub(super) folders: Vec<PathBuf>,
    pub(super) occasion: Occasion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Agent {
    ClaudeCode,
    Cursor,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Occasion {
    Start,
    /// Cursor's `afterFileEdit` takes no answer, so there the file is only noted for later.
    Edit {
        file: PathBuf,
        is_heard: bool,
    },
    Stop(Attempt),
    Other,
}

/// What the agent says about its attempts to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    /// No hook has sent it back since the user last spoke.
    First,
    /// A hook has.
    Again,
    /// Hooks have sent it back this often, perhaps over a whole conversation.
    After(u32),
    /// The user or an error has stopped it, and it is not to go on.
    Forced,
}

/// What there is to say, in no agent's format yet.
#[derive(Debug, Default)]
pub(super) struct Answer {
    pub to_agent: Option<String>,
    pub to_user: Option<String>,
}

/// The keys of both formats. All others are ignored, since the agents keep adding some.
#[derive(Deserialize)]
struct Fields {
    hook_event_name: String,
    session_id: Option<String>,
    conversation_id: Option<String>,
    cwd: Option<PathBuf>,
    workspace_roots: Option<Vec<PathBuf>>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    file_path: Option<PathBuf>,
    stop_hook_active: Option<bool>,
    loop_count: Option<u32>,
    status: Option<Value>,
}

impl Fields {
    fn edited_file(&self) -> Option<PathBuf> {
        if self.tool_name.as_deref().is_some_and(|tool| READING_TOOLS.contains(&tool)) {
            return None;
        }
        let named = ["file_path", "path"].iter().find_map(|key| self.tool_input[key].as_str());
        named.map(PathBuf::from).or_else(|| self.file_path.clone())
    }

    fn attempt(&self) -> Attempt {
        match (self.stop_hook_active, self.loop_count) {
            _ if self.status.as_ref().is_some_and(|it| it == "aborted" || it == "error") => {
                Attempt::Forced
            }
            (Some(true), _) => Attempt::Again,
            (_, Some(0)) | (Some(false), None) => Attempt::First,
            (_, count) => Attempt::After(count.unwrap_or(0)),
        }
    }
}

impl Event {
    pub fn parse(text: &str) -> Result<Self, EventError> {
        let fields: Fields = serde_json::from_str(text).map_err(EventError)?;
        let name = fields.hook_event_name.clone();
        let agent =
            if name.starts_with(char::is_lowercase) { Agent::Cursor } else { Agent::ClaudeCode };
        let named = fields.cwd.iter().chain(fields.workspace_roots.iter().flatten());
        let mut folders = Vec::from_iter(named.filter(|it| !it.as_os_str().is_empty()).cloned());
        if folders.is_empty() {
            folders.push(".".into());
        }
        let edit = |is_heard| {
            let file = fields.edited_file().map(|file| folders[0].join(file));
            file.map_or(Occasion::Other, |file| Occasion::Edit { file, is_heard })
        };
        let occasion = match &*name {
            "SessionStart" | "sessionStart" => Occasion::Start,
            "PostToolUse" | "postToolUse" => edit(true),
            "afterFileEdit" => edit(false),
            "Stop" | "stop" => Occasion::Stop(fields.attempt()),
            _ => Occasion::Other,
        };
        let session = fields.conversation_id.or(fields.session_id).filter(|id| !id.is_empty());
        Ok(Self { agent, name, session, folders, occasion })
    }

    pub(super) fn reply(&self, Answer { to_agent, to_user }: Answer) -> Reply {
        let mut json = match (self.agent, to_agent) {
            (Agent::ClaudeCode, Some(text)) => json!({"decision": "block", "reason": text}),
            (Agent::Cursor, Some(text)) if self.name == "stop" => json!({"followup_message": text}),
            (Agent::Cursor, Some(text)) => json!({"additional_context": text}),
            (_, None) if self.name == "beforeSubmitPrompt" => json!({"continue": true}),
            (_, None) => json!({}),
        };
        match (self.agent, to_user) {
            (Agent::ClaudeCode, Some(text)) => {
                json["systemMessage"] = text.into();
                Reply { json, warning: None }
            }
            (_, warning) => Reply { json, warning },
        }
    }
}
