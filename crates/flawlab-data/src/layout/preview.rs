//! What the values of a file's first rows say about its columns.

use flawlab_lang::holds_code;
use serde_json::Value;

use crate::value::reply::WrittenLabel;
use crate::value::{Cells, chat};

/// The first rows of a file.
#[derive(Default)]
pub struct Preview {
    pub rows: Vec<Cells>,
}

impl Preview {
    pub fn values(&self, column: &str) -> impl Iterator<Item = &Value> {
        let cells = self.rows.iter().flatten();
        cells.filter(move |(name, _)| **name == *column).map(|(_, value)| value)
    }

    /// Whether at least half of the column's texts hold code.
    pub fn holds_code(&self, column: &str) -> bool {
        let text = |cell: &Value| match chat::exchange(cell) {
            Some(exchange) => exchange.question,
            None => crate::value::text(cell).filter(|_| cell.is_string()),
        };
        let texts: Vec<_> = self.values(column).filter_map(text).collect();
        !texts.is_empty() && 2 * texts.iter().filter(|text| holds_code(text)).count() >= texts.len()
    }

    /// Finds another column that is named as the label, and that often says the opposite of
    /// `column`.
    pub fn conflicting_label(&self, column: &str) -> Option<&'static str> {
        let label = |row: &Cells, column: &str| {
            let (_, cell) = row.iter().find(|(name, _)| **name == *column)?;
            crate::value::label(cell).ok()?
        };
        ["label", "target", "label_name", "label_text", "class_name"].into_iter().find(
            |other_column| {
                let both = self
                    .rows
                    .iter()
                    .filter_map(|row| label(row, column).zip(label(row, other_column)));
                let (same, opposite): (Vec<_>, Vec<_>) =
                    both.partition(|(one, other)| one == other);
                3 * opposite.len() > same.len()
            },
        )
    }

    /// Whether most of the column's values are labels.
    pub fn holds_labels(&self, column: &str) -> bool {
        let verdicts =
            self.values(column).filter_map(|cell| WrittenLabel::of_reply(cell).transpose());
        let (labels, others): (Vec<_>, Vec<_>) = verdicts.partition(Result::is_ok);
        labels.len() > others.len()
    }
}
