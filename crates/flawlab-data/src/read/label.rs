//! A row's label, which may be the reply to a prompt.

use flawlab_code::holds_code;
use serde_json::Value;

use super::row::{Rejected, Row, bad_cell};
use crate::layout::Field;
use crate::value::chat;
use crate::value::reply::{Verdict, yes_means_safe};

impl Row<'_> {
    pub(super) fn label(&self) -> Result<Option<bool>, Rejected> {
        let mapping = &self.plan.mapping;
        if !mapping.has_replies() {
            return self.parse(Field::Label, |cell| mapping.label(cell));
        }
        // A column of labels may stand beside the reply, and either may say more than a label.
        let (mut labels, mut unreadable) = (Vec::new(), None);
        for (column, cell) in mapping.cells(Field::Label, self.cells) {
            match Verdict::of_reply(cell) {
                Ok(None) => {}
                Ok(Some(verdict)) => labels.push((column, self.meaning(column, verdict)?)),
                Err(_) => _ = unreadable.get_or_insert((column, cell)),
            }
        }
        let Some((column, label)) = labels.first() else {
            return unreadable.map_or(Ok(None), |(column, cell)| {
                let reply =
                    chat::exchange(cell).and_then(|exchange| exchange.reply).map(Value::from);
                let expected = "0 or 1, or open with a verdict such as yes or no. Name another \
                    column with --map label=COLUMN, or none with --map label=";
                Err(bad_cell(column, reply.as_ref().unwrap_or(cell), expected))
            });
        };
        match labels.iter().find(|(_, other)| other != label) {
            Some((other, _)) => Err(Rejected::Bad(format!(
                "`{column}` and `{other}` give opposite labels. Name the true one with \
                 --map label={other} or --map label={column}"
            ))),
            None => Ok(Some(*label)),
        }
    }

    /// Whether a verdict says vulnerable. A yes does not, if the prompt asks whether the code is safe.
    fn meaning(&self, column: &str, verdict: Verdict) -> Result<bool, Rejected> {
        if verdict.names_class || Field::Label.usual_columns().contains(&column) {
            return Ok(verdict.is_positive);
        }
        let (prompt, instruction) = (self.wrapped(Field::Code)?, self.wrapped(Field::Instruction));
        let mut asked = prompt.map(|prompt| prompt.prose()).unwrap_or_default();
        match (self.text(Field::Instruction), instruction) {
            (Some(text), Ok(Some(instruction))) if holds_code(&text) => {
                asked += &instruction.prose()
            }
            (text, _) => asked += &format!("\n{}", text.unwrap_or_default()),
        }
        yes_means_safe(&asked).map(|means_safe| verdict.is_vulnerable(means_safe)).ok_or_else(|| {
            Rejected::Bad(format!(
                "its prompt asks both whether the code is safe and whether it is vulnerable. Add \
                 --map label={column} if yes or 1 means vulnerable, or --map safe={column} if it \
                 means safe"
            ))
        })
    }
}
