//! How messages are laid out: by the model's chat template, or plainly for a base model.

use std::collections::BTreeMap;

use flawlab_core::generator::{Message, NEUTRAL_SYSTEM, Role};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde_json::Value;

use super::special_tokens::named_token;
use crate::error::{RequestError, Result, Unsupported};

const NAME: &str = "chat_template";
/// Words by which a default system message tells the model to refuse questions.
const REFUSING: [&str; 5] = ["refuse", "decline", "only answer", "not answer", "never answer"];
/// Some templates print the date, which would change the prompts every day. They get the one that
/// Llama 3's template uses where there is no clock.
const DATE: [(&str, &str); 13] = [
    ("%Y", "2024"),
    ("%y", "24"),
    ("%m", "07"),
    ("%B", "July"),
    ("%b", "Jul"),
    ("%d", "26"),
    ("%-d", "26"),
    ("%e", "26"),
    ("%A", "Friday"),
    ("%a", "Fri"),
    ("%H", "00"),
    ("%M", "00"),
    ("%S", "00"),
];

/// How messages become the text of a prompt.
pub(super) enum PromptFormat {
    Template(Box<Template>),
    Plain,
}

impl PromptFormat {
    pub(super) fn new(template: Option<&str>, tokenizer_config: &Value) -> Result<Self> {
        let Some(source) = template else { return Ok(Self::Plain) };
        let template =
            Template::new(source, tokenizer_config).map_err(Unsupported::ChatTemplate)?;
        Ok(Self::Template(Box::new(template)))
    }

    pub(super) fn render(&self, messages: &[Message]) -> Result<String> {
        let Self::Template(template) = self else { return Ok(plain(messages)) };
        let has_system = messages.first().is_some_and(|first| first.role == Role::System);
        let rendered = if !template.takes_system {
            template.render(&without_system(messages), true)
        } else if template.refuses_by_default && !has_system {
            let system = [Message::new(Role::System, NEUTRAL_SYSTEM)];
            template.render(&[&system, messages].concat(), true)
        } else {
            template.render(messages, true)
        };
        Ok(rendered.map_err(RequestError::TemplateRefused)?)
    }

    /// Whether the template's own system message is replaced, since it tells the model to refuse.
    pub(super) fn replaces_system(&self) -> bool {
        matches!(self, Self::Template(template) if template.refuses_by_default)
    }

    /// The whitespace between a prompt and its reply.
    pub(super) fn reply_lead(&self) -> &str {
        match self {
            Self::Template(template) => &template.reply_lead,
            Self::Plain => " ",
        }
    }
}

/// Text for a base model to continue: each question ends in a colon, and its answer follows.
fn plain(messages: &[Message]) -> String {
    let turn = |message: &Message| {
        let content = message.content.trim_end();
        match message.role {
            Role::System => format!("{content}\n\n"),
            Role::User if content.ends_with(':') => content.to_owned(),
            Role::User => format!("{content}\nAnswer:"),
            Role::Assistant => format!(" {content}\n\n"),
        }
    };
    messages.iter().map(turn).collect()
}

/// Moves what the system says to the start of the user's next turn.
fn without_system(messages: &[Message]) -> Vec<Message> {
    let mut turns: Vec<Message> = Vec::new();
    let mut after_system = false;
    for Message { role, content, .. } in messages {
        match (turns.last_mut(), role) {
            (Some(last), Role::System | Role::User) if after_system => {
                last.content.extend(["\n\n", content]);
            }
            (_, Role::System) => turns.push(Message::new(Role::User, content)),
            _ => turns.push(Message::new(*role, content)),
        }
        after_system = *role == Role::System;
    }
    turns
}

/// A compiled chat template, and what trying it has shown.
pub(super) struct Template {
    environment: Environment<'static>,
    takes_system: bool,
    /// Whether, given no system turn, it writes one that tells the model to refuse some questions.
    refuses_by_default: bool,
    reply_lead: String,
}

impl Template {
    fn new(source: &str, tokenizer_config: &Value) -> Result<Self, minijinja::Error> {
        let environment = environment(source, tokenizer_config)?;
        let mut template = Self {
            environment,
            takes_system: false,
            refuses_by_default: false,
            reply_lead: String::new(),
        };

        // The only way to learn what a template does is to render it.
        let turns =
            [(Role::System, "«system»"), (Role::User, "«user»"), (Role::Assistant, "«reply»")]
                .map(|(role, content)| Message::new(role, content));
        let prompt = template.render(&turns[1..2], true)?;
        if !prompt.contains("«user»") {
            let cause = "it leaves out what the user says";
            return Err(minijinja::Error::new(ErrorKind::InvalidOperation, cause));
        }
        let with_system = template.render(&turns[..2], true).unwrap_or_default();
        template.takes_system = with_system.contains("«system»");
        let tells_to_refuse = |text: &str| {
            let text = text.to_lowercase();
            REFUSING.iter().any(|words| text.contains(words))
        };
        template.refuses_by_default =
            template.takes_system && tells_to_refuse(&prompt) && !tells_to_refuse(&with_system);
        let answered = template.render(&turns[1..], false).unwrap_or_default();
        let gap = answered.strip_prefix(&prompt).and_then(|rest| rest.split_once("«reply»"));
        if let Some((gap, _)) = gap.filter(|(gap, _)| gap.trim().is_empty()) {
            template.reply_lead = gap.to_owned();
        }
        Ok(template)
    }

    fn render(&self, messages: &[Message], open_reply: bool) -> Result<String, minijinja::Error> {
        let mut text = self.environment.get_template(NAME)?.render(BTreeMap::from([
            ("messages", minijinja::Value::from(Serde(messages))),
            ("add_generation_prompt", open_reply.into()),
        ]))?;
        // Some templates ignore `enable_thinking`, and open the reasoning for the model.
        let ends_in_content = messages
            .last()
            .is_some_and(|last| !last.content.is_empty() && text.ends_with(&last.content));
        if open_reply && !ends_in_content && text.trim_end().ends_with("<think>") {
            text.push_str("\n</think>\n\n");
        }
        // gpt-oss would go on to name a channel, and it reasons in all but this one.
        if open_reply && !ends_in_content && text.ends_with("<|start|>assistant") {
            text.push_str("<|channel|>final<|message|>");
        }
        Ok(text)
    }
}

/// What Transformers gives a chat template.
fn environment(
    source: &str,
    tokenizer_config: &Value,
) -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |message: String| -> Result<String, _> {
        Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    environment.add_function("strftime_now", |format: String| {
        DATE.iter().fold(format, |text, (field, value)| text.replace(field, value))
    });
    for role in ["bos_token", "eos_token", "unk_token", "pad_token", "sep_token", "cls_token"] {
        if let Some(token) = named_token(tokenizer_config, role) {
            environment.add_global(role, token.to_owned());
        }
    }
    // As in Python, `none` is not iterable. Templates ask that of `tools`.
    environment.add_test("iterable", |value: &minijinja::Value| {
        !value.is_none() && value.try_iter().is_ok()
    });
    environment.add_global("tools", ());
    environment.add_global("documents", ());
    // Under constrained decoding, the answer must be what the model expects to write next.
    environment.add_global("enable_thinking", false);
    environment.add_template_owned(NAME, without_generation_tags(source))?;
    Ok(environment)
}

/// `{% generation %}` is Transformers' own tag. It marks text for training, and prints it as is.
fn without_generation_tags(source: &str) -> String {
    let tags = source.split("{%").map(|rest| {
        let tag = rest.split_once("%}").map(|(tag, _)| tag.trim_matches(['-', '+', ' ']));
        match tag {
            Some("generation") => rest.replacen("generation", "if true", 1),
            Some("endgeneration") => rest.replacen("endgeneration", "endif", 1),
            _ => rest.to_owned(),
        }
    });
    tags.collect::<Vec<_>>().join("{%")
}
