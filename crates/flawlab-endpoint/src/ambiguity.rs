//! Replies that could mean two things, and what tells which.
//!
//! Such a reply is held back until the other replies settle the matter. Where they do not, the
//! server is asked a harmless control question.

use std::sync::OnceLock;

use flawlab_core::Cancel;
use flawlab_core::generator::{Message, Reply, Request, Role, Stop};
use flawlab_tasks::read::{Opening, opening_of};
use parking_lot::Mutex;

use crate::server::Server;
use crate::token_count::template_opens_reasoning;

const CONTROL_QUESTION: &str = "Reply with the word OK.";
/// This many tokens let a reasoning model finish the control question.
const CONTROL_OUTPUT: u32 = 1024;

/// The way in which a reply could mean two things.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ambiguity {
    /// A policy error, which may be about this prompt or about the whole account.
    Refusal,
    /// A reply was cut off with no mark of reasoning. If the chat template opened the reasoning,
    /// then all of it is reasoning.
    CutOff,
}

/// Returns the control question, asked in the same way as `request`.
pub(crate) fn control_request(server: &Server, request: &Request) -> Request {
    let room = server.known_window().map_or(CONTROL_OUTPUT, |window| window / 2);
    Request {
        messages: vec![Message::new(Role::User, CONTROL_QUESTION)],
        max_output: request.max_output.max(CONTROL_OUTPUT.min(room)),
        fills: false,
        ..request.clone()
    }
}

/// What is known about whether a model's replies begin inside its reasoning.
#[derive(Default)]
pub(crate) struct ReasoningStart {
    by_template: OnceLock<Option<bool>>,
    by_replies: Mutex<Option<Evidence>>,
}

/// What replies have shown, from the weakest evidence to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// Not even the control question got a whole reply.
    NeverFinishes,
    StartsOutside,
    StartsInside,
}

impl ReasoningStart {
    pub fn learn_from(&self, reply: &Reply, is_control: bool) {
        let evidence = match (opening_of(&reply.text), &reply.stop) {
            (Opening::InsideReasoning, _) => Some(Evidence::StartsInside),
            (Opening::OwnMark, _) => Some(Evidence::StartsOutside),
            // Some servers set reasoning apart only when they have seen its closing mark.
            (_, Stop::Finished) if reply.reasoning.is_some() => Some(Evidence::StartsInside),
            (_, Stop::Finished) => Some(Evidence::StartsOutside),
            _ => is_control.then_some(Evidence::NeverFinishes),
        };
        let mut known = self.by_replies.lock();
        *known = known.max(evidence);
    }

    /// Asks the server for its template, the first time.
    pub fn look_at_template(&self, server: &Server, cancel: &Cancel) {
        self.by_template.get_or_init(|| template_opens_reasoning(server, cancel));
    }

    /// Whether the cut-off `text` is reasoning. `None` while nothing tells.
    pub fn is_reasoning(&self, text: &str) -> Option<bool> {
        if let Some(Some(is_opened)) = self.by_template.get() {
            return Some(*is_opened);
        }
        match (opening_of(text), *self.by_replies.lock()) {
            (Opening::SelfTalk, _) | (_, Some(Evidence::StartsInside)) => Some(true),
            (opening, Some(Evidence::NeverFinishes)) => Some(opening != Opening::Answer),
            (_, Some(Evidence::StartsOutside)) => Some(false),
            (_, None) => None,
        }
    }
}

/// Whether `reply` to `request` has the ambiguity [`Ambiguity::CutOff`].
pub(crate) fn is_cut_off_unmarked(request: &Request, reply: &Reply) -> bool {
    reply.stop == Stop::Length
        && !request.fills
        && reply.reasoning.is_none()
        && reply.tool_use.is_none()
        && !reply.text.trim().is_empty()
        && !matches!(opening_of(&reply.text), Opening::OwnMark | Opening::InsideReasoning)
}

/// Returns `reply` with its text taken for reasoning, which is never read as an answer.
pub(crate) fn as_reasoning(reply: Reply) -> Reply {
    Reply { reasoning: Some(reply.text), text: String::new(), log_probs: Vec::new(), ..reply }
}
