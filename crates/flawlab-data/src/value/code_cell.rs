//! The code in a cell, apart from the conversation, the fences and the sentences around it.

use std::borrow::Cow;
use std::ops::Range;

use flawlab_lang::{Clue, Language, Source, between_sentences, fenced_blocks};
use serde_json::Value;

use super::{Parsed, chat};
use crate::error::Expected;
use crate::text::unify_line_ends;

/// A cell that holds one function, perhaps among other text.
pub struct CodeCell<'a> {
    text: Cow<'a, str>,
    code: Range<usize>,
    /// What a conversation's other turns ask.
    instructions: String,
    /// The language that the fence names.
    pub tagged: Option<Clue>,
}

impl<'a> CodeCell<'a> {
    /// Finds the code in `cell`. Sentences around code without fences are looked for only where the
    /// cell `is_prompt`.
    pub fn read(cell: &'a Value, mut is_prompt: bool) -> Parsed<Self> {
        let (text, instructions) = match chat::exchange(cell) {
            Some(exchange) => {
                is_prompt = true;
                let question = exchange.question.map(|text| unify_line_ends(&text).into_owned());
                (question.map(Cow::Owned), exchange.instructions)
            }
            None => (super::code(cell)?, String::new()),
        };
        let Some(text) = text else { return Ok(None) };
        let (code, tagged) = match &fenced_blocks(&text)[..] {
            [] if is_prompt => (between_sentences(&text), None),
            [] => (0..text.len(), None),
            [block] => (block.bytes.clone(), Clue::from_name(block.tag)),
            _ => return Err(Expected::OneFunction),
        };
        let is_empty = text[code.clone()].trim().is_empty();
        Ok((!is_empty).then_some(Self { text, code, instructions, tagged }))
    }

    pub fn code(&self) -> &str {
        &self.text[self.code.clone()]
    }

    /// Whether the cell holds nothing but the code.
    pub fn is_bare(&self) -> bool {
        self.code.len() == self.text.len()
    }

    /// Counts the cell's lines that stand above the code.
    pub fn lines_above(&self) -> i64 {
        self.text[..self.code.start].matches('\n').count() as i64
    }

    /// Returns all that is said around the code.
    pub fn prose(&self) -> String {
        let (before, after) = (&self.text[..self.code.start], &self.text[self.code.end..]);
        format!("{}\n{before}\n{after}", self.instructions)
    }

    /// Whether the cell is as long as a spreadsheet allows, and its function may not be whole.
    pub fn is_cut(&self, language: Language) -> bool {
        const LONGEST_CELL: usize = 32_767;
        let has_length = |length: usize| {
            // Each line end was two characters if the function came from Windows.
            length == LONGEST_CELL
                || (length + self.text.matches('\n').count()).abs_diff(LONGEST_CELL) <= 1
        };
        // Only where a function ends with a brace do its brackets show that it is whole.
        let is_whole = || {
            matches!(language, Language::C | Language::Cpp | Language::Java)
                && Source::new(self.code(), language).is_balanced()
        };
        (LONGEST_CELL / 2..=4 * LONGEST_CELL).contains(&self.text.len())
            && (has_length(self.text.chars().count())
                || has_length(self.text.encode_utf16().count()))
            && !is_whole()
    }
}
