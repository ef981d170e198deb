//! The user's `--layout` and `--map`, applied to a file's columns.

use std::collections::BTreeMap;

use super::field::Field;
use super::known::{BEFORE_AFTER, LAYOUTS, Layout, MAPPED, layout_names};
use super::mapping::Mapping;
use crate::error::{DataError, FileError};
use crate::options::ReadOptions;
use crate::text::column_key;

/// The name under which `--map` takes a label column in which 1 means safe.
const SAFE: &str = "safe";

/// What `--layout` and `--map` say, once their names are checked.
#[derive(Clone, Default)]
pub struct LayoutChoice {
    pub(super) layout: Option<&'static Layout>,
    pub(super) map: BTreeMap<Field, String>,
    pub(super) yes_means_safe: bool,
    /// Whether the columns of a function and its fix were found by their names and values.
    pub(super) has_found_pairs: bool,
}

impl LayoutChoice {
    pub fn new(options: &ReadOptions) -> Result<Self, DataError> {
        let unknown = |flag, given: &str, known| DataError::UnknownName {
            flag,
            given: given.to_owned(),
            known,
        };
        let layout = options.layout.as_ref().map(|name| {
            Layout::named(&name.to_lowercase())
                .ok_or_else(|| unknown("--layout", name, layout_names()))
        });
        let mut choice = Self { layout: layout.transpose()?, ..Self::default() };
        for (name, column) in &options.map {
            let is_safe = column_key(name) == SAFE;
            choice.yes_means_safe |= is_safe;
            let field = Field::all().find(|field| field.name() == column_key(name));
            let names = || Field::all().map(Field::name).chain([SAFE]).collect();
            let field = field.or(is_safe.then_some(Field::Label));
            let field = field.ok_or_else(|| unknown("--map", name, names()))?;
            if choice.map.insert(field, column_key(column)).is_some() {
                return Err(DataError::MappedTwice { field: field.name() });
            }
        }
        Ok(choice)
    }

    /// Whether the user has named the label's column, or said that there is none.
    pub fn names_label(&self) -> bool {
        self.map.contains_key(&Field::Label)
    }

    /// Whether the rows would be functions and their fixes, if they turn out to have no label.
    pub fn may_be_pairs(&self, mapping: &Mapping, columns: &[String]) -> bool {
        let is_before_after = Layout::named(BEFORE_AFTER)
            .is_some_and(|layout| layout.fits(columns))
            && mapping.column(Field::Code, columns) == Some("func_before")
            && mapping.column(Field::Fixed, columns) == Some("func_after");
        !self.is_forced() && !self.names_label() && (is_before_after || self.has_found_pairs)
    }

    /// Whether the layout is given, and so is not to be recognised.
    pub fn is_forced(&self) -> bool {
        self.layout.is_some()
    }

    /// Whether these columns include one for the code.
    pub fn recognises(&self, columns: &[String]) -> bool {
        match self.map.get(&Field::Code) {
            Some(code) => columns.contains(code),
            None => self.fitting(columns).is_some(),
        }
    }

    fn fitting(&self, columns: &[String]) -> Option<&'static Layout> {
        match self.layout {
            Some(layout) => Some(layout).filter(|layout| {
                let mapping = Mapping::new(layout, &self.map);
                [Field::Code, Field::SafeCode].iter().any(|f| mapping.column(*f, columns).is_some())
            }),
            None => LAYOUTS.iter().find(|layout| layout.fits(columns)),
        }
    }

    /// Returns the mapping for a file with these columns.
    pub fn mapping(&self, columns: &[String]) -> Result<Mapping, FileError> {
        if !self.recognises(columns) {
            return Err(match (self.map.get(&Field::Code), self.layout) {
                (Some(code), _) => no_such_column(code, columns),
                (None, Some(layout)) => {
                    FileError::WrongLayout { layout: layout.name, columns: columns.to_vec() }
                }
                (None, None) => FileError::UnknownLayout {
                    columns: columns.to_vec(),
                    advice: "Name the column with --map code=COLUMN".into(),
                },
            });
        }
        // Another column's ids need not be unique, and a layout's line numbers and fixes do not
        // describe another column's code.
        let layout = self.fitting(columns).filter(|layout| {
            let unmapped = Mapping::new(layout, &BTreeMap::new());
            let keeps = |field| {
                let usual = unmapped.column(field, columns);
                self.map.get(&field).is_none_or(|column| Some(column.as_str()) == usual)
            };
            self.is_forced() || (keeps(Field::Code) && (keeps(Field::Id) || !layout.is_native()))
        });
        let mut mapping = Mapping::new(layout.unwrap_or(&MAPPED), &self.map);
        mapping.yes_means_safe = self.yes_means_safe;
        Ok(mapping)
    }

    /// Fails if `--map` names a column that no row has.
    pub fn check(&self, found: &[String], first_columns: &[String]) -> Result<(), FileError> {
        match self.map.values().find(|column| !column.is_empty() && !found.contains(column)) {
            Some(column) => Err(no_such_column(column, first_columns)),
            None => Ok(()),
        }
    }
}

fn no_such_column(column: &str, columns: &[String]) -> FileError {
    FileError::NoSuchColumn { column: column.to_owned(), columns: columns.to_vec() }
}
