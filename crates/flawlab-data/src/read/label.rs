//! A row's label, which may be the reply to a prompt.

use flawlab_lang::holds_code;
use serde_json::Value;

use super::row::{Row, bad_cell};
use crate::error::{Expected, RowError};
use crate::layout::Field;
use crate::value::chat;
use crate::value::reply::{WrittenLabel, yes_means_safe};

impl Row<'_> {
    pub(super) fn label(&self) -> Result<Option<bool>, RowError> {
        let mapping = &self.plan.mapping;
        if !mapping.has_replies() {
            return self.parse(Field::Label, |cell| mapping.label(cell));
        }
        // A column of labels may stand beside the reply, and either may say more than a label.
        let (mut labels, mut unreadable) = (Vec::new(), None);
        for (column, cell) in mapping.cells(Field::Label, self.cells) {
            match WrittenLabel::of_reply(cell) {
                Ok(None) => {}
                Ok(Some(verdict)) => labels.push((column, self.says_vulnerable(column, verdict)?)),
                Err(_) => unreadable = unreadable.or(Some((column, cell))),
            }
        }
        let Some((column, label)) = labels.first() else {
            let Some((column, cell)) = unreadable else { return Ok(None) };
            let reply = chat::exchange(cell).and_then(|exchange| exchange.reply).map(Value::from);
            return Err(bad_cell(column, reply.as_ref().unwrap_or(cell), Expected::LabelOrReply));
        };
        match labels.iter().find(|(_, other_label)| other_label != label) {
            Some((other, _)) => Err(RowError::OppositeLabels {
                first: column.to_string(),
                second: other.to_string(),
            }),
            None => Ok(Some(*label)),
        }
    }

    /// Whether a verdict says vulnerable. A yes does not, if the prompt asks whether the code is safe.
    fn says_vulnerable(&self, column: &str, verdict: WrittenLabel) -> Result<bool, RowError> {
        if verdict.names_class || Field::Label.usual_columns().contains(&column) {
            return Ok(verdict.is_positive);
        }
        let (prompt, instruction) =
            (self.code_cell(Field::Code)?, self.code_cell(Field::Instruction));
        let mut asked = prompt.map(|prompt| prompt.prose()).unwrap_or_default();
        match (self.text(Field::Instruction), instruction) {
            (Some(text), Ok(Some(instruction))) if holds_code(&text) => {
                asked += &instruction.prose()
            }
            (text, _) => asked += &format!("\n{}", text.unwrap_or_default()),
        }
        match yes_means_safe(&asked) {
            Some(means_safe) => Ok(verdict.is_vulnerable(means_safe)),
            None => Err(RowError::AmbiguousPrompt { column: column.to_owned() }),
        }
    }
}
