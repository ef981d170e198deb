//! Counting a prompt's tokens, and reading the chat template, on servers that offer it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use flawlab_core::generator::{Message, Request, Role};
use flawlab_core::read::without_reasoning;
use flawlab_core::{Cancel, seed};
use serde_json::{Value, json};

use crate::listing::Software;
use crate::ollama::{self, Count};
use crate::{Endpoint, length, lock};

/// For what the request's other parameters add to the template, such as the reasoning effort.
const TEMPLATE_MARGIN: u64 = 8;

#[derive(Default)]
pub(crate) struct Tokenizer {
    /// By a hash of the messages, since fitting a prompt tries the same length several times.
    counts: Mutex<HashMap<String, u64>>,
    has_failed: AtomicBool,
}

impl Tokenizer {
    /// At least the prompt's length, and only just above it if it fits the window. `None` if the
    /// server does not count.
    pub fn count(&self, endpoint: &Endpoint, messages: &[Message], cancel: &Cancel) -> Option<u64> {
        let key = seed::hash(messages.iter().map(|message| message.content.as_str()));
        if let Some(count) = lock(&self.counts).get(&key) {
            return Some(*count);
        }
        if self.has_failed.load(Ordering::Relaxed) {
            return None;
        }
        let request = Request { messages: messages.to_vec(), ..Request::default() };
        let messages = &endpoint.as_sent(&request, cancel).messages;
        let Some(count) = ask(endpoint, messages, cancel)
            .or_else(|| ask(endpoint, &without_system_role(messages)?, cancel))
        else {
            self.has_failed.store(true, Ordering::Relaxed);
            if !lock(&self.counts).is_empty() {
                endpoint.record.warn(
                    "the server stopped counting tokens, so later prompts were fitted by estimate",
                );
            }
            return None;
        };
        let count = count.saturating_add(TEMPLATE_MARGIN);
        lock(&self.counts).insert(key, count);
        Some(count)
    }
}

fn ask(endpoint: &Endpoint, messages: &[Message], cancel: &Cancel) -> Option<u64> {
    let count = match endpoint.listing(cancel).software {
        Software::LlamaCpp => {
            let body =
                json!({"content": llama_prompt(endpoint, messages, cancel)?, "add_special": true});
            look_up(endpoint, "/tokenize", body, cancel)?["tokens"].as_array()?.len() as u64
        }
        Software::Vllm => vllm_tokens(endpoint, messages, cancel)?["count"].as_u64()?,
        Software::Ollama => return ollama_count(endpoint, messages, cancel),
        Software::Unknown => return None,
    };
    (count > 0).then_some(count)
}

fn ollama_count(endpoint: &Endpoint, messages: &[Message], cancel: &Cancel) -> Option<u64> {
    let Endpoint { address, name, .. } = endpoint;
    let window = u64::from(endpoint.ollama_window()?);
    let high = length::high_estimate(messages);
    match ollama::count(endpoint.http().ok()?, address, name, &turns(messages), cancel)? {
        Count::OverTheWindow => Some(high.max(window + 1)),
        // Older versions cut the prompt all the same, or leave out the tokens that they had cached.
        Count::Tokens(count) => (count >= length::pieces(messages)).then_some(count),
    }
}

/// Whether the chat template ends inside reasoning, so that replies begin there. `None` if the
/// server does not show its template.
pub(crate) fn template_opens_reasoning(endpoint: &Endpoint, cancel: &Cancel) -> Option<bool> {
    const QUESTION: &str = "Hello there";
    let messages = [Message::new(Role::User, QUESTION)];
    let prompt = match endpoint.listing(cancel).software {
        Software::LlamaCpp => llama_prompt(endpoint, &messages, cancel)?,
        Software::Vllm => {
            let body = json!({"tokens": vllm_tokens(endpoint, &messages, cancel)?["tokens"]});
            look_up(endpoint, "/detokenize", body, cancel)?["prompt"].as_str()?.to_owned()
        }
        Software::Ollama | Software::Unknown => return None,
    };
    let (_, after_question) = prompt.rsplit_once(QUESTION)?;
    Some(without_reasoning(after_question).is_none())
}

fn llama_prompt(endpoint: &Endpoint, messages: &[Message], cancel: &Cancel) -> Option<String> {
    let reply = look_up(endpoint, "/apply-template", json!({"messages": turns(messages)}), cancel)?;
    reply["prompt"].as_str().map(str::to_owned)
}

fn vllm_tokens(endpoint: &Endpoint, messages: &[Message], cancel: &Cancel) -> Option<Value> {
    look_up(endpoint, "/tokenize", json!({"messages": turns(messages)}), cancel)
}

fn look_up(endpoint: &Endpoint, route: &str, mut body: Value, cancel: &Cancel) -> Option<Value> {
    body["model"] = json!(endpoint.name);
    endpoint.http().ok()?.look_up_json(endpoint.address.root_route(route), Some(&body), cancel)
}

fn turns(messages: &[Message]) -> Value {
    messages
        .iter()
        .map(|message| json!({"role": message.role, "content": message.content}))
        .collect()
}

/// The messages as they go to a template that rejects a system turn, if they have one.
fn without_system_role(messages: &[Message]) -> Option<Vec<Message>> {
    let [Message { role: Role::System, content: system, .. }, first, rest @ ..] = messages else {
        return None;
    };
    let first = Message::new(first.role, format!("{system}\n\n{}", first.content));
    Some([&[first], rest].concat())
}
