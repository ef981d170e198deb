//! `--answer-map`: which column holds which field.

use std::collections::BTreeMap;

use flawlab_data::column_key;

use super::error::AnswerMapError;
use crate::error::EvalError;
use crate::models::external::Field;

/// The column of an answer file that holds each field.
#[derive(Debug, Clone, Default)]
pub struct AnswerMap {
    /// An empty name says that no column holds the field.
    columns: BTreeMap<Field, String>,
}

impl AnswerMap {
    /// Checks the pairs of a field's name and a column's name that the user gave.
    pub fn new(pairs: &[(String, String)]) -> Result<Self, EvalError> {
        let mut map = Self::default();
        for (name, column) in pairs {
            let field = Field::from_name(&column_key(name))
                .ok_or_else(|| AnswerMapError::UnknownField { name: name.clone() })?;
            if map.mentions(field) {
                return Err(AnswerMapError::RepeatedField { name: name.clone() }.into());
            }
            map.set(field, &column_key(column));
        }
        map.check_at_most_one_of(&[Field::Id, Field::Position])?;
        map.check_at_most_one_of(&Field::SCORES)?;
        Ok(map)
    }

    fn check_at_most_one_of(&self, fields: &[Field]) -> Result<(), AnswerMapError> {
        let mut given = fields.iter().copied().filter(|field| self.column(*field).is_some());
        match (given.next(), given.next()) {
            (Some(first), Some(second)) => Err(AnswerMapError::ExclusiveFields { first, second }),
            _ => Ok(()),
        }
    }

    /// Whether it says anything about `field`, even that no column holds it.
    pub(super) fn mentions(&self, field: Field) -> bool {
        self.columns.contains_key(&field)
    }

    pub(super) fn column(&self, field: Field) -> Option<&str> {
        self.columns.get(&field).map(String::as_str).filter(|column| !column.is_empty())
    }

    pub(super) fn set(&mut self, field: Field, column: &str) {
        self.columns.insert(field, column.to_owned());
    }

    /// Each field that has a column, with that column.
    pub(super) fn entries(&self) -> impl Iterator<Item = (Field, &str)> {
        self.columns.keys().filter_map(|&field| Some((field, self.column(field)?)))
    }

    /// Whether some field is mapped to `column`.
    pub(super) fn uses(&self, column: &str) -> bool {
        self.entries().any(|(_, used)| used == column)
    }
}
