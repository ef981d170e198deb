//! A conversation in one cell, as OpenAI, ShareGPT and Gemini write it.

use flawlab_lang::holds_code;
use serde_json::Value;

use super::unpacked;

#[derive(PartialEq)]
enum Role {
    System,
    User,
    Assistant,
}

/// The part of a conversation that is about one function.
pub struct Exchange {
    /// The last turn with code that is not the assistant's. Earlier ones are examples.
    pub question: Option<String>,
    /// The system's turns, and what else the user says before the reply.
    pub instructions: String,
    pub reply: Option<String>,
}

struct Turn {
    role: Role,
    text: String,
}

/// Returns `None` if the cell is not a list of turns.
pub fn exchange(cell: &Value) -> Option<Exchange> {
    let turns: Vec<_> = unpacked(cell).as_array()?.iter().map(turn).collect::<Option<_>>()?;
    let with_code =
        turns.iter().rposition(|turn| turn.role != Role::Assistant && holds_code(&turn.text));
    let asked = with_code.or_else(|| turns.iter().rposition(|turn| turn.role == Role::User));
    let replied = (asked.unwrap_or(0)..turns.len()).find(|&at| turns[at].role == Role::Assistant);
    let mut instructions = String::new();
    for (at, turn) in turns[..replied.unwrap_or(turns.len())].iter().enumerate() {
        let is_other_prose = || Some(at) != asked && !holds_code(&turn.text);
        if turn.role == Role::System || (turn.role == Role::User && is_other_prose()) {
            instructions.push_str(&turn.text);
            instructions.push('\n');
        }
    }
    let text_at = |at: usize| turns[at].text.clone();
    Some(Exchange { question: asked.map(text_at), instructions, reply: replied.map(text_at) })
}

fn turn(turn: &Value) -> Option<Turn> {
    let member = |names: &[&str]| names.iter().find_map(|name| turn.get(name));
    let role = match member(&["role", "from", "speaker"])?.as_str()?.to_lowercase().as_str() {
        "user" | "human" | "prompter" => Role::User,
        "assistant" | "gpt" | "chatgpt" | "model" | "bot" | "ai" => Role::Assistant,
        _ => Role::System,
    };
    let text = member(&["content", "value", "parts", "text"]).map(text).unwrap_or_default();
    Some(Turn { role, text })
}

/// Returns the text of a turn, which may come as a list of parts.
fn text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            let texts = parts.iter().map(text).filter(|text| !text.is_empty());
            texts.collect::<Vec<_>>().join("\n")
        }
        Value::Object(part) => part.get("text").map(text).unwrap_or_default(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
