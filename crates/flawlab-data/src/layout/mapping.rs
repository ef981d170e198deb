//! Finding a field's value in a row.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::field::Field;
use super::known::Layout;
use crate::value::reply::WrittenLabel;
use crate::value::{self, Cells, Parsed};

/// A layout with the user's changes: the columns to try for each field.
pub struct Mapping {
    pub layout: &'static Layout,
    /// The columns to try for each field, in the order of [`Field::all`].
    columns: Vec<Vec<String>>,
    /// Whether the label's column was chosen by `--map` or by its values, and not by the layout.
    is_label_chosen: bool,
    pub(super) yes_means_safe: bool,
}

impl Mapping {
    pub(super) fn new(layout: &'static Layout, map: &BTreeMap<Field, String>) -> Self {
        let maps_lines = Field::LINE_SOURCES.iter().any(|field| map.contains_key(field));
        // A conversation holds both the code and the label.
        let may_share = |fields: (Field, Field)| {
            layout.has_prompts()
                && matches!(fields, (Field::Code, Field::Label) | (Field::Label, Field::Code))
        };
        let columns_of = |field: Field| {
            if let Some(column) = map.get(&field) {
                return vec![column.clone()];
            }
            if maps_lines && Field::LINE_SOURCES.contains(&field) {
                return Vec::new();
            }
            let is_taken = |name: &str| {
                map.iter().any(|(other, column)| column == name && !may_share((*other, field)))
            };
            let in_layout = layout.columns.iter().filter(|(other, _)| *other == field);
            let names = in_layout.flat_map(|(_, names)| *names).chain(field.usual_columns());
            names.filter(|name| !is_taken(name)).map(|name| (*name).to_owned()).collect()
        };
        Self {
            layout,
            columns: Field::all().map(columns_of).collect(),
            is_label_chosen: map.contains_key(&Field::Label),
            yes_means_safe: false,
        }
    }

    pub fn choose_label(&mut self, column: &str) {
        self.columns[Field::Label as usize] = vec![column.to_owned()];
        self.is_label_chosen = true;
    }

    /// Whether the label is the reply to a prompt, so that the prompt says what a yes means.
    pub fn has_replies(&self) -> bool {
        self.layout.has_prompts() && !self.is_label_chosen
    }

    /// Whether a cell of the label's column says vulnerable.
    pub fn label(&self, cell: &Value) -> Parsed<bool> {
        if !self.is_label_chosen {
            return value::label(cell);
        }
        Ok(WrittenLabel::of_reply(cell)?.map(|label| label.is_vulnerable(self.yes_means_safe)))
    }

    /// Reads the columns of `from` as `to`.
    pub fn reassign(&mut self, from: Field, to: Field) {
        self.columns[to as usize] = std::mem::take(&mut self.columns[from as usize]);
    }

    /// Forgets the columns that the file lacks, so that no row is searched for them.
    pub fn narrow(&mut self, found: &[String]) {
        self.columns.iter_mut().for_each(|names| names.retain(|name| found.contains(name)));
    }

    pub fn columns_for(&self, fields: impl IntoIterator<Item = Field>) -> BTreeSet<String> {
        fields.into_iter().flat_map(|field| &self.columns[field as usize]).cloned().collect()
    }

    /// Returns the best of `field`'s columns among those `found`.
    pub fn column(&self, field: Field, found: &[String]) -> Option<&str> {
        self.columns[field as usize].iter().find(|name| found.contains(name)).map(String::as_str)
    }

    /// Returns a row's value for `field`, and the column that it stands in.
    pub fn cell<'a>(&self, field: Field, cells: &'a Cells) -> Option<(&'a str, &'a Value)> {
        self.cells(field, cells).next()
    }

    /// Returns a row's values in all of `field`'s columns, best first.
    pub fn cells<'a>(
        &self,
        field: Field,
        cells: &'a Cells,
    ) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let named = |name: &String| cells.iter().find(|(key, _)| **key == **name);
        self.columns[field as usize].iter().filter_map(named).map(|(name, value)| (&**name, value))
    }

    /// Returns the id that the row gives. Published ids are integers, which a spreadsheet may save
    /// as `12.0`.
    pub fn id(&self, cells: &Cells) -> Option<String> {
        let id = value::id(self.value(Field::Id, cells))?;
        let is_integer = |digits: &&str| !self.layout.is_native() && digits.parse::<u64>().is_ok();
        Some(id.strip_suffix(".0").filter(is_integer).map(str::to_owned).unwrap_or(id))
    }

    /// Returns a row's value for `field`, which is null if the row has no such column.
    pub fn value<'a>(&self, field: Field, cells: &'a Cells) -> &'a Value {
        self.cell(field, cells).map_or(&Value::Null, |(_, value)| value)
    }
}
