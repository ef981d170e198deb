//! Counting a prompt's tokens, and reading the chat template, on servers that add_optional it.

use std::collections::HashMap;

use std::sync::atomic::{AtomicBool, Ordering};

use flawlab_core::generator::{Message, Request, Role};
use flawlab_core::{Cancel, seed};
use flawlab_tasks::read::without_reasoning;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::length;
use crate::ollama::{self, Count};
use crate::server::Server;
use crate::server_info::Software;

/// This many tokens cover what the request's other parameters add to the template, such as the
/// reasoning effort.
const TEMPLATE_MARGIN: u64 = 8;

/// Has the server count prompts, and remembers the counts.
#[derive(Default)]
pub(crate) struct TokenCounter {
    /// The counts by a hash of the messages, since fitting a prompt tries the same length several
    /// times.
    counts: Mutex<HashMap<String, u64>>,
    has_failed: AtomicBool,
}

impl TokenCounter {
    /// Returns at least the prompt's length, and only just above it if it fits the window. It is
    /// `None` if the server does not count.
    pub fn count(&self, server: &Server, messages: &[Message], cancel: &Cancel) -> Option<u64> {
        let key = seed::hash(messages.iter().map(|message| message.content.as_str()));
        if let Some(count) = self.counts.lock().get(&key) {
            return Some(*count);
        }
        if self.has_failed.load(Ordering::Relaxed) {
            return None;
        }
        let request = Request { messages: messages.to_vec(), ..Request::default() };
        let messages = &server.as_sent(&request, cancel).messages;
        let Some(count) = ask(server, messages, cancel)
            .or_else(|| ask(server, &without_system_role(messages)?, cancel))
        else {
            self.has_failed.store(true, Ordering::Relaxed);
            if !self.counts.lock().is_empty() {
                server.state.warn(
                    "the server stopped counting tokens, so later prompts were fitted by estimate",
                );
            }
            return None;
        };
        let count = count.saturating_add(TEMPLATE_MARGIN);
        self.counts.lock().insert(key, count);
        Some(count)
    }
}

fn ask(server: &Server, messages: &[Message], cancel: &Cancel) -> Option<u64> {
    let count = match server.info(cancel).software {
        Software::LlamaCpp => {
            let body =
                json!({"content": llama_prompt(server, messages, cancel)?, "add_special": true});
            look_up(server, "/tokenize", body, cancel)?["tokens"].as_array()?.len() as u64
        }
        Software::Vllm => vllm_tokens(server, messages, cancel)?["count"].as_u64()?,
        Software::Ollama => return ollama_count(server, messages, cancel),
        Software::Unknown => return None,
    };
    (count > 0).then_some(count)
}

fn ollama_count(server: &Server, messages: &[Message], cancel: &Cancel) -> Option<u64> {
    let Server { address, name, .. } = server;
    let window = u64::from(server.ollama_window()?);
    let high = length::high_estimate(messages);
    match ollama::count(server.http().ok()?, address, name, &turns(messages), cancel)? {
        Count::OverTheWindow => Some(high.max(window + 1)),
        // Older versions cut the prompt all the same, or leave out the tokens that they had cached.
        Count::Tokens(count) => (count >= length::pieces(messages)).then_some(count),
    }
}

/// Whether the chat template ends inside reasoning, so that replies begin there. `None` if the
/// server does not show its template.
pub(crate) fn template_opens_reasoning(server: &Server, cancel: &Cancel) -> Option<bool> {
    const QUESTION: &str = "Hello there";
    let messages = [Message::new(Role::User, QUESTION)];
    let prompt = match server.info(cancel).software {
        Software::LlamaCpp => llama_prompt(server, &messages, cancel)?,
        Software::Vllm => {
            let body = json!({"tokens": vllm_tokens(server, &messages, cancel)?["tokens"]});
            look_up(server, "/detokenize", body, cancel)?["prompt"].as_str()?.to_owned()
        }
        Software::Ollama | Software::Unknown => return None,
    };
    let (_, after_question) = prompt.rsplit_once(QUESTION)?;
    Some(without_reasoning(after_question).is_none())
}

fn llama_prompt(server: &Server, messages: &[Message], cancel: &Cancel) -> Option<String> {
    let reply = look_up(server, "/apply-template", json!({"messages": turns(messages)}), cancel)?;
    reply["prompt"].as_str().map(str::to_owned)
}

fn vllm_tokens(server: &Server, messages: &[Message], cancel: &Cancel) -> Option<Value> {
    look_up(server, "/tokenize", json!({"messages": turns(messages)}), cancel)
}

fn look_up(server: &Server, route: &str, mut body: Value, cancel: &Cancel) -> Option<Value> {
    body["model"] = json!(server.name);
    server.http().ok()?.look_up_json(server.address.root_route(route), Some(&body), cancel)
}

fn turns(messages: &[Message]) -> Value {
    messages
        .iter()
        .map(|message| json!({"role": message.role, "content": message.content}))
        .collect()
}

/// Returns the messages as they go to a template that rejects a system turn, if they have one.
fn without_system_role(messages: &[Message]) -> Option<Vec<Message>> {
    let [Message { role: Role::System, content: system, .. }, first, rest @ ..] = messages else {
        return None;
    };
    let first = Message::new(first.role, format!("{system}\n\n{}", first.content));
    Some([&[first], rest].concat())
}
