//! A model with tool calls, in a loop under the written rules.

use std::path::Path;

use flawlab_core::generator::{
    Generator, Message, Observed, Reply, Request, Role, Stop, ToolCall, ToolUse,
};
use flawlab_core::{ModelError, seed};
use flawlab_store::{read_manifest, write_manifest};
use serde::{Deserialize, Serialize};

use crate::case::AuditCase;
use crate::error::{AuditError, RequestError, Result};
use crate::exec::Executor;
use crate::format::FORMAT;
use crate::operations::{Operation, rules_as_prompt, show};
use crate::reason::{Reason, ReasonCode};

/// This is added to the last message after a reply was cut off, so that the next one differs.
const BE_BRIEF: &str = "\n\nYour last reply reached the output limit, and nothing in it was carried \
                        out. Think less, and make one shorter tool call.";

/// A model that proposes plans through tool calls.
pub struct LlmController<'a> {
    /// The model's name, with no credentials in it.
    pub name: &'a str,
    pub model: &'a dyn Generator,
    /// The most tokens that one reply may have.
    pub max_output: u32,
}

/// The messages about one case. It is stored after every turn, so that a kill costs one request at
/// most.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Conversation {
    format: u32,
    model: String,
    tokens: u64,
    /// Why the model will say no more.
    ended: Option<String>,
    /// The output limit that cut off two replies in a row. A higher one lets the model go on.
    cut_off_at: Option<u32>,
    /// What was really sent, and what the server rejected.
    called: Observed,
    messages: Vec<Message>,
}

#[derive(PartialEq)]
enum Turn {
    Taken,
    OutgrewWindow,
}

impl Conversation {
    /// The first tool call of the last reply that has no result yet.
    fn unanswered(&self) -> Option<ToolCall> {
        let at = self.messages.iter().rposition(|message| message.role == Role::Assistant)?;
        let Some(ToolUse::Calls { calls, .. }) = &self.messages[at].tool_use else { return None };
        calls.get(self.messages.len() - at - 1).cloned()
    }
}

impl LlmController<'_> {
    /// Lets the model work on the case until that is decided, or the model or the budget is at an
    /// end.
    pub(crate) fn control(&self, case: &mut AuditCase, executor: &Executor) -> Result<()> {
        if !case.is_open() || case.rule_out(self.name)? {
            return Ok(());
        }
        // A conversation of an earlier format had other rules. It is kept, and not continued.
        let name = format!("conversation-{FORMAT}-{}.json", &seed::short_hash(self.name)[..8]);
        let path = case.path.join(name);
        let mut conversation = match read_manifest(&path, FORMAT)? {
            Some(stored) => stored,
            None => {
                let messages = vec![
                    Message::new(Role::System, rules_as_prompt()),
                    Message::new(Role::User, show(case)?),
                ];
                Conversation {
                    format: FORMAT,
                    model: self.name.into(),
                    messages,
                    ..Conversation::default()
                }
            }
        };
        let text = loop {
            if let Some(call) = conversation.unanswered() {
                let content = match self.carry_out(&call, case, executor) {
                    Err(why) if why.is_refusal() => format!("Refused: {why}"),
                    done => done?,
                };
                conversation.messages.push(Message {
                    role: Role::User,
                    content,
                    tool_use: Some(ToolUse::Result(call.id)),
                });
            } else if !case.is_open() {
                return Ok(());
            } else if let Some(why) = conversation.ended {
                break why;
            } else if conversation.tokens >= case.budget.tokens {
                break "the case's tokens are spent (--case-tokens)".into();
            } else if conversation.cut_off_at.is_some_and(|limit| self.max_output <= limit) {
                break "the model's reply ran out of tokens (--max-output)".into();
            } else if self.take_turn(&mut conversation, executor, &path)? == Turn::OutgrewWindow {
                // This is not stored, so that a server with a larger window can go on.
                break "the conversation outgrew the model's window".into();
            }
            write_manifest(&path, &conversation)?;
        };
        case.note(self.name, Reason::new(ReasonCode::ControllerStopped, text))
    }

    fn carry_out(
        &self,
        call: &ToolCall,
        case: &mut AuditCase,
        executor: &Executor,
    ) -> Result<String> {
        let text = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
        let arguments = serde_json::from_str(text).map_err(RequestError::ArgumentsNotJson)?;
        Operation::of_call(&call.name, arguments)?.apply(case, executor, self.name)
    }

    fn take_turn(
        &self,
        conversation: &mut Conversation,
        executor: &Executor,
        path: &Path,
    ) -> Result<Turn> {
        let request = Request {
            messages: conversation.messages.clone(),
            tools: Operation::tools(),
            max_output: self.max_output,
            ..Request::default()
        };
        let received = std::sync::OnceLock::new();
        self.model.generate(&[request], &executor.cancel, &|_, reply| drop(received.set(reply)))?;
        let Reply { text, stop, usage, tool_use, is_rejected, probably_truncated, .. } =
            received.into_inner().ok_or(AuditError::Cancelled)?;
        let is_cut_off = stop == Stop::Length;
        conversation.ended = match stop {
            Stop::Failed(why) if is_rejected => {
                return Err(ModelError::invalid(format!(
                    "the server rejects the request ({why}); it must take tool calls. To start \
                     this case's conversation afresh, delete {} if it is there",
                    path.display()
                ))
                .into());
            }
            Stop::Failed(why) => return Err(ModelError::unavailable(why).into()),
            Stop::TooLong(_) => return Ok(Turn::OutgrewWindow),
            _ if probably_truncated => return Ok(Turn::OutgrewWindow),
            Stop::Refused(why) => Some(format!("the model refused: {why}")),
            Stop::Finished if tool_use.is_none() => {
                Some("the model stopped with nothing shown".into())
            }
            Stop::Finished | Stop::Length => None,
        };
        conversation.called = self.model.observed();
        conversation.cut_off_at = None;
        if !is_cut_off {
            conversation.messages.push(Message { role: Role::Assistant, content: text, tool_use });
        } else if let Some(last) = conversation.messages.last_mut() {
            // The reply is not kept: half a tool call can be neither carried out nor sent back.
            if last.content.ends_with(BE_BRIEF) {
                conversation.cut_off_at = Some(self.max_output);
            } else {
                last.content.push_str(BE_BRIEF);
            }
        }
        conversation.tokens += match usage {
            Some(usage) => usage.total(),
            None => self.model.count_tokens(&conversation.messages)?.into(),
        };
        Ok(Turn::Taken)
    }
}
