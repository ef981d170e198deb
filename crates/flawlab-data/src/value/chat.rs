//! A conversation in one cell, as OpenAI, ShareGPT and Gemini write it.

use flawlab_code::holds_code;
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

/// `None` if the cell is not a list of turns.
pub fn exchange(cell: &Value) -> Option<Exchange> {
    let turns: Vec<_> = unpacked(cell).as_array()?.iter().map(turn).collect::<Option<_>>()?;
    let asks = |(role, _): &(Role, String)| *role != Role::Assistant;
    let with_code = turns.iter().rposition(|turn| asks(turn) && holds_code(&turn.1));
    let asked = with_code.or_else(|| turns.iter().rposition(|(role, _)| *role == Role::User));
    let replied = (asked.unwrap_or(0)..turns.len()).find(|at| !asks(&turns[*at]));
    let is_instruction = |at: &usize| {
        turns[*at].0 == Role::System
            || (asks(&turns[*at]) && Some(*at) != asked && !holds_code(&turns[*at].1))
    };
    let instructions = (0..replied.unwrap_or(turns.len())).filter(is_instruction);
    Some(Exchange {
        question: asked.map(|at| turns[at].1.clone()),
        instructions: instructions.map(|at| format!("{}\n", turns[at].1)).collect(),
        reply: replied.map(|at| turns[at].1.clone()),
    })
}

fn turn(turn: &Value) -> Option<(Role, String)> {
    let member = |names: &[&str]| names.iter().find_map(|name| turn.get(name));
    let role = match member(&["role", "from", "speaker"])?.as_str()?.to_lowercase().as_str() {
        "user" | "human" | "prompter" => Role::User,
        "assistant" | "gpt" | "chatgpt" | "model" | "bot" | "ai" => Role::Assistant,
        _ => Role::System,
    };
    Some((role, member(&["content", "value", "parts", "text"]).map(text).unwrap_or_default()))
}

/// The text of a turn, which may come as a list of parts.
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
