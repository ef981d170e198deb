//! The cells of one record, looked up by the field that they hold.

use flawlab_core::Task;
use serde_json::Value;

use super::field::Field;
use super::value;

/// A cell whose content does not fit its field.
#[derive(Debug, thiserror::Error)]
#[error("`{column}` is {content:.60}, not {}", expected_content(*field))]
pub struct InvalidCell {
    pub column: String,
    /// The cell, written as JSON.
    pub content: String,
    pub field: Field,
}

fn expected_content(field: Field) -> String {
    let expected = match field {
        Field::Label => "1 or 0",
        Field::Score => "a finite number or the scores of two classes",
        Field::Confidence | Field::Logit => "a number",
        Field::Severity => "low, medium, high or a CVSS score",
        Field::Lines | Field::Ranking => "a list of line numbers from 1",
        Field::Repeat => "a whole number",
        Field::Outcome => "an outcome such as refused",
        Field::Task => {
            let mut names: Vec<_> = Task::iter().map(Task::name).collect();
            let last = names.pop().unwrap_or_default();
            return format!("{} or {last}", names.join(", "));
        }
        _ => "text",
    };
    expected.to_owned()
}

/// The cells of one record.
pub struct FieldCells<'a> {
    /// Gives the name of the column that holds a field, and the record's cell in that column.
    pub find: &'a dyn Fn(Field) -> Option<(&'a str, &'a Value)>,
}

impl<'a> FieldCells<'a> {
    pub fn cell(&self, field: Field) -> Option<&'a Value> {
        (self.find)(field).map(|(_, cell)| cell)
    }

    pub fn text(&self, field: Field) -> Option<String> {
        value::text(self.cell(field)?)
    }

    /// The value of `field`, or `None` if its cell is absent or holds nothing.
    pub fn parse<T>(
        &self,
        field: Field,
        parse: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, InvalidCell> {
        // In a field of text, "None" is a word and no placeholder.
        let is_text = matches!(field, Field::Text | Field::Description | Field::Variant);
        let is_absent = if is_text { value::is_blank } else { value::is_missing };
        let Some((column, cell)) = (self.find)(field).filter(|(_, cell)| !is_absent(cell)) else {
            return Ok(None);
        };
        match parse(cell) {
            Some(parsed) => Ok(Some(parsed)),
            None => {
                Err(InvalidCell { column: column.to_owned(), content: cell.to_string(), field })
            }
        }
    }
}
