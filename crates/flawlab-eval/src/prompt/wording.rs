//! One template: its turns, and the placeholders that they must and may hold.

use flawlab_core::Task;
use flawlab_data::column_key;
use flawlab_lang::Language;
use flawlab_lang::c::Dialect;

use super::error::TemplateError;
use super::placeholders::{ANSWER, CODE, CONTEXT, ForeignPlaceholder, LANGUAGE, RELATED, Text};

/// What a template is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    System,
    Question { task: Task, has_context: bool },
    Judge,
}

/// The system message, a task's question or the judge's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Wording {
    pub key: &'static str,
    pub purpose: Purpose,
    /// The model replies to each, and its last reply is the answer. Only a question has several.
    pub turns: Vec<Text>,
    pub is_custom: bool,
}

impl Wording {
    pub fn built_in(key: &'static str, purpose: Purpose, text: &str) -> Self {
        let mut wording = Self { key, purpose, turns: Vec::new(), is_custom: false };
        wording
            .turns
            .push(Text::with_placeholders(text, &[wording.required(), &[LANGUAGE]].concat()));
        wording
    }

    pub fn task(&self) -> Option<Task> {
        match self.purpose {
            Purpose::Question { task, .. } => Some(task),
            Purpose::System | Purpose::Judge => None,
        }
    }

    /// The placeholders that it must hold.
    fn required(&self) -> &'static [&'static str] {
        match self.purpose {
            Purpose::Question { has_context: true, .. } => &[CODE, CONTEXT],
            Purpose::Question { .. } => &[CODE],
            Purpose::Judge => &[ANSWER],
            Purpose::System => &[],
        }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.turns.iter().flat_map(Text::names)
    }

    /// Whether flawlab fills this placeholder itself. Otherwise it names a column.
    pub fn is_built_in(&self, name: &str) -> bool {
        self.required().contains(&name)
            || name == LANGUAGE && self.purpose != Purpose::Judge
            || name == RELATED && self.task().is_some()
    }

    /// Whether it has a place of its own for related code.
    pub fn places_related_code(&self) -> bool {
        self.names().any(|name| name == RELATED)
    }

    /// The columns that it shows, in the form in which their names are compared.
    pub fn columns(&self) -> impl Iterator<Item = String> {
        self.names().filter(|name| !self.is_built_in(name)).map(column_key)
    }

    /// Takes the user's `turns` in place of its own.
    pub fn replace(&mut self, turns: &[&str]) -> Result<(), TemplateError> {
        let key = self.key;
        let is_blank = |turn: &&str| turn.trim().is_empty();
        if turns.len() > 1 && (self.task().is_none() || turns.iter().any(is_blank)) {
            return Err(TemplateError::Turns { key });
        }
        let foreign = |ForeignPlaceholder(placeholder)| TemplateError::ForeignPlaceholder {
            key,
            placeholder,
        };
        let turns = turns.iter().map(|turn| Text::parse(turn).map_err(foreign));
        let custom = Self { turns: turns.collect::<Result<_, _>>()?, is_custom: true, ..*self };

        let is_misplaced = |name: &&str| {
            !custom.is_built_in(name)
                && (self.purpose == Purpose::Judge || [CODE, RELATED].contains(&&*column_key(name)))
        };
        if let Some(name) = custom.names().find(is_misplaced) {
            return Err(TemplateError::MisplacedPlaceholder { key, name: name.to_owned() });
        }
        let is_missing = |&&wanted: &&&str| custom.names().all(|name| name != wanted);
        if let Some(name) = self.required().iter().find(is_missing) {
            return Err(TemplateError::MissingPlaceholder { key, name });
        }
        // A copy of the built-in template is no template of the user's, even if it spells out the
        // default language.
        if custom.written(Some(Language::default())) != self.written(Some(Language::default())) {
            *self = custom;
        }
        Ok(())
    }

    /// Its turns with their placeholders, but for the language if that is given.
    pub fn written(&self, language: Option<Language>) -> Vec<String> {
        let value = |name: &str| language.filter(|_| name == LANGUAGE).map(name_in_prompts);
        self.turns.iter().map(|turn| turn.fill(&value)).collect()
    }
}

/// A lone function seldom shows whether it is C or C++, so prompts do not claim to know.
pub fn name_in_prompts(language: Language) -> &'static str {
    match language {
        _ if Dialect::of(language).is_some() => "C or C++",
        // This fits before "function" and before "code".
        Language::Text => "source",
        _ => language.name(),
    }
}
