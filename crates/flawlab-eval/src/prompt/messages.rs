//! Filling the templates of one task, for an example or for the function under test.

use std::collections::BTreeMap;

use flawlab_core::generator::{Message, Role};
use flawlab_core::predictor::FixContext;
use flawlab_core::{Task, Variant};
use flawlab_data::column_key;
use flawlab_lang::Language;
use flawlab_tasks::spec;

use super::placeholders::{CODE, CONTEXT, LANGUAGE, RELATED, Text};
use super::template::Templates;
use super::wording::{Wording, name_in_prompts};

/// What a prompt shows for a sample that has nothing in a column.
pub const MISSING_CELL: &str = "unknown";
/// Each field of the context is cut here: some commit messages hold whole crash logs.
pub(super) const CONTEXT_BYTES: usize = 1500;

/// What a prompt says of one function.
#[derive(Clone, Copy, Default)]
pub(super) struct Subject<'a> {
    pub language: Language,
    pub code: &'a str,
    pub context: Option<&'a FixContext>,
    pub columns: Option<&'a BTreeMap<String, String>>,
    /// The related code as it is written, or nothing.
    pub related: &'a str,
    /// The most bytes of each column and of each field of the context.
    pub field_bytes: usize,
}

/// Writes the messages of one task in one variant.
pub(super) struct MessageWriter<'a> {
    system: &'a Wording,
    question: Option<&'a Wording>,
    numbers_lines: bool,
}

impl<'a> MessageWriter<'a> {
    pub fn new(templates: &'a Templates, task: Task, variant: &Variant) -> Self {
        Self {
            system: templates.system_wording(),
            question: templates.question_wording(task, variant),
            numbers_lines: spec(task).answers_with_lines(),
        }
    }

    /// How many turns the user has in a question.
    pub fn turn_count(&self) -> usize {
        self.question.map_or(1, |question| question.turns.len())
    }

    pub fn shows_columns(&self) -> bool {
        self.question.into_iter().chain([self.system]).flat_map(Wording::columns).next().is_some()
    }

    pub fn system(&self, subject: Subject<'_>) -> Option<Message> {
        let text = self.fill(self.system, subject).concat();
        (!text.is_empty()).then(|| Message::new(Role::System, text))
    }

    /// The user's turns about `subject`. There is at least one.
    pub fn turns(&self, subject: Subject<'_>) -> Vec<Message> {
        let mut texts =
            self.question.map_or(vec![String::new()], |question| self.fill(question, subject));
        if let Some(first) =
            texts.first_mut().filter(|_| !self.question.is_some_and(Wording::places_related_code))
        {
            first.insert_str(0, subject.related);
        }
        texts.into_iter().map(|text| Message::new(Role::User, text)).collect()
    }

    /// An example has no replies but its answer, so its turns are one message.
    pub fn example(&self, subject: Subject<'_>) -> Message {
        let texts = Vec::from_iter(self.turns(subject).into_iter().map(|turn| turn.content));
        Message::new(Role::User, texts.join("\n"))
    }

    fn fill(&self, wording: &Wording, subject: Subject<'_>) -> Vec<String> {
        let Subject { language, code, context, columns, related, field_bytes } = subject;
        let numbered = self.numbers_lines.then(|| number_lines(code));
        let context = context_text(context, field_bytes.min(CONTEXT_BYTES));
        let cell = |name: &str| {
            let cell = columns.and_then(|columns| columns.get(&column_key(name)));
            cell.map_or(MISSING_CELL, |cell| &cell[..cell.floor_char_boundary(field_bytes)])
        };
        let value = |name: &str| match name {
            _ if !wording.is_built_in(name) => Some(cell(name)),
            CODE => Some(numbered.as_deref().unwrap_or(code)),
            CONTEXT => Some(context.as_str()),
            RELATED => Some(related.trim_end()),
            LANGUAGE => Some(name_in_prompts(language)),
            _ => None,
        };
        wording.turns.iter().map(|turn: &Text| turn.fill(&value)).collect()
    }
}

fn number_lines(code: &str) -> String {
    let lines = (1_u32..).zip(code.lines()).map(|(number, line)| format!("{number}: {line}"));
    lines.collect::<Vec<_>>().join("\n")
}

/// One line for each field of the context, with at most `field_bytes` of its value.
fn context_text(context: Option<&FixContext>, field_bytes: usize) -> String {
    let Some(context) = context.filter(|_| field_bytes > 0) else { return String::new() };
    let fields = [
        ("Project", &context.project),
        ("File", &context.file),
        ("CVE description", &context.description),
        ("Commit message", &context.message),
    ];
    let line = |(name, value): (&str, &Option<String>)| {
        let value = value.as_deref()?;
        let words: Vec<_> =
            value[..value.floor_char_boundary(field_bytes)].split_whitespace().collect();
        Some(format!("{name}: {}", words.join(" ")))
    };
    fields.into_iter().filter_map(line).collect::<Vec<_>>().join("\n")
}
