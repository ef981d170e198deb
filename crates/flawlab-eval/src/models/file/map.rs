//! `--answer-map`, and the columns that were chosen in the same form.

use std::collections::BTreeMap;
use std::fmt;

use flawlab_data::column_key;

use crate::EvalError;
use crate::models::external::Field;

/// The column of each field. An empty name says that no column holds the field.
#[derive(Debug, Clone, Default)]
pub struct AnswerMap(BTreeMap<Field, String>);

impl AnswerMap {
    pub fn new(pairs: &[(String, String)]) -> Result<Self, EvalError> {
        let usage = |cause: String| EvalError::Usage(format!("--answer-map {cause}"));
        let mut map = Self::default();
        for (name, column) in pairs {
            let found = Field::NAMED.into_iter().find(|(_, known)| *known == column_key(name));
            let (field, _) = found.ok_or_else(|| {
                usage(format!(
                    "takes {}; not `{name}`",
                    Field::NAMED.map(|(_, name)| name).join(", ")
                ))
            })?;
            if map.0.insert(field, column_key(column)).is_some() {
                return Err(usage(format!("gives {name} twice")));
            }
        }
        for rivals in [&[Field::Id, Field::Position][..], &Field::SCORES] {
            let given = rivals.iter().filter(|field| map.column(**field).is_some());
            if let [first, second, ..] = given.collect::<Vec<_>>()[..] {
                return Err(usage(format!(
                    "takes {} or {}, not both",
                    first.name(),
                    second.name()
                )));
            }
        }
        Ok(map)
    }

    /// Whether it says anything about `field`, even that no column holds it.
    pub(super) fn settles(&self, field: Field) -> bool {
        self.0.contains_key(&field)
    }

    pub(super) fn column(&self, field: Field) -> Option<&str> {
        self.0.get(&field).map(String::as_str).filter(|column| !column.is_empty())
    }

    pub(super) fn set(&mut self, field: Field, column: &str) {
        self.0.insert(field, column.to_owned());
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = (Field, &str)> {
        self.0.keys().filter_map(|&field| Some((field, self.column(field)?)))
    }

    pub(super) fn uses(&self, column: &str) -> bool {
        self.pairs().any(|(_, used)| used == column)
    }
}

/// A field and its column, as `--answer-map` takes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pair<'a>(pub Field, pub &'a str);

impl fmt::Display for Pair<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}={}", self.0.name(), self.1)
    }
}

/// The end of a refusal: each flag that would settle it.
pub fn choose_from<'a>(choices: impl IntoIterator<Item = Pair<'a>>) -> String {
    let flags: Vec<_> = choices.into_iter().map(|pair| format!("--answer-map {pair}")).collect();
    format!("Say which it is with {}", flags.join(" or "))
}

pub fn quoted<'a>(columns: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = columns.into_iter().take(50).map(|name| format!("`{name:.40}`")).collect();
    names.join(", ")
}
