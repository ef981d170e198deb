//! The columns that a sample keeps as they are, because the user named them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::plan::ReadPlan;
use crate::layout::Field;
use crate::text::column_key;
use crate::value::{self, Cells};

/// In flawlab's own layout, this column is an object with the columns that were kept before.
const KEPT_BEFORE: &str = "columns";

/// Which of a file's other columns its samples keep.
pub struct KeptColumns {
    names: Vec<String>,
    is_native: bool,
}

impl KeptColumns {
    pub fn new(wanted: &[String], plan: &ReadPlan) -> Self {
        // A sample holds these in its fields, and a second copy would double its size.
        let is_code = |name: &String| {
            [Field::Code, Field::Fixed].into_iter().any(|field| plan.column(field) == Some(name))
        };
        let names = wanted.iter().map(|name| column_key(name)).filter(|name| !is_code(name));
        Self { names: names.collect(), is_native: plan.mapping.layout.is_native() }
    }

    /// The columns that must be read for them.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        self.names.iter().cloned().chain(self.is_native.then(|| KEPT_BEFORE.to_owned()))
    }

    /// The text of each one that is not blank in this row.
    pub fn of(&self, cells: &Cells) -> BTreeMap<String, String> {
        let mut kept = BTreeMap::new();
        for (name, cell) in cells {
            match cell {
                Value::Object(earlier) if self.is_native && **name == *KEPT_BEFORE => {
                    let entry = |(name, cell): (&String, _)| Some((column_key(name), text(cell)?));
                    kept.extend(earlier.iter().filter_map(entry));
                }
                _ if self.names.iter().any(|wanted| **wanted == **name) => {
                    kept.extend(text(cell).map(|text| (name.to_string(), text)));
                }
                _ => {}
            }
        }
        kept
    }
}

/// A cell as a prompt shows it. A list is its items with commas between them.
fn text(cell: &Value) -> Option<String> {
    match cell {
        Value::Array(items) => {
            let items: Vec<_> = items.iter().filter_map(text).collect();
            (!items.is_empty()).then(|| items.join(", "))
        }
        Value::Object(members) => (!members.is_empty()).then(|| cell.to_string()),
        _ => value::text(cell),
    }
}
