//! Which column holds which field.

mod field;
mod guess;
mod known;
mod label_search;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

pub use field::Field;
pub use guess::Preview;
pub use known::{BEFORE_AFTER, Labels, Layout, PRIMEVUL_PAIRED, Pairs};
use known::{LAYOUTS, MAPPED, OWN};
pub use label_search::LabelSearch;

use crate::container::Cells;
use crate::error::{DataError, Fault};
use crate::text::{column_key, excerpt};
use crate::value::Parsed;
use crate::value::reply::Verdict;
use crate::{ReadOptions, value};

/// The name under which `--map` takes a label column in which 1 means safe.
const SAFE: &str = "safe";

/// The names that `--layout` takes.
pub fn layout_names() -> Vec<&'static str> {
    LAYOUTS.iter().map(|layout| layout.name).collect()
}

impl Layout {
    pub fn named(name: &str) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| layout.name == name)
    }

    pub fn is_own(&self) -> bool {
        self.name == OWN
    }

    pub fn has_prompts(&self) -> bool {
        self.labels == Labels::Sentence
    }

    fn fits(&self, columns: &[String]) -> bool {
        let has = |name: &&str| columns.iter().any(|column| column == name);
        self.signs.iter().all(|any| any.iter().any(has)) && !self.unless.iter().any(has)
    }
}

/// `--layout` and `--map`, checked.
#[derive(Clone, Default)]
pub struct Choice {
    layout: Option<&'static Layout>,
    map: BTreeMap<Field, String>,
    yes_means_safe: bool,
    /// Whether the columns of a function and its fix were found by their names and values.
    has_found_pairs: bool,
}

impl Choice {
    pub fn new(options: &ReadOptions) -> Result<Self, DataError> {
        let unknown = |flag: &str, name: &str, names: Vec<&str>| {
            DataError::Usage(format!("{flag} takes {}; not {}", names.join(", "), excerpt(name)))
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
                return Err(DataError::Usage(format!("--map gives {} twice", field.name())));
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

    pub fn mapping(&self, columns: &[String]) -> Result<Mapping, Fault> {
        if !self.recognises(columns) {
            let names = list_columns(columns);
            return Err(match (self.map.get(&Field::Code), self.layout) {
                (Some(code), _) => no_such_column(code, columns),
                (None, Some(Layout { name, .. })) => {
                    Fault::Unreadable(format!("it is not --layout {name}; the columns are {names}"))
                }
                (None, None) => Fault::UnknownLayout(format!("the columns are {names}")),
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
            self.is_forced() || (keeps(Field::Code) && (keeps(Field::Id) || !layout.is_own()))
        });
        let mapping = Mapping::new(layout.unwrap_or(&MAPPED), &self.map);
        Ok(Mapping { yes_means_safe: self.yes_means_safe, ..mapping })
    }

    /// Fails if `--map` names a column that no row has.
    pub fn check(&self, found: &[String], first_columns: &[String]) -> Result<(), Fault> {
        match self.map.values().find(|column| !column.is_empty() && !found.contains(column)) {
            Some(column) => Err(no_such_column(column, first_columns)),
            None => Ok(()),
        }
    }
}

fn no_such_column(column: &str, columns: &[String]) -> Fault {
    let (column, names) = (excerpt(column), list_columns(columns));
    Fault::Unreadable(format!("--map names the column {column}, and the columns are {names}"))
}

pub fn list_columns(columns: &[String]) -> String {
    let mut names: Vec<_> = columns.iter().take(50).map(|name| excerpt(name)).collect();
    if names.len() < columns.len() {
        names.push("…".into());
    }
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

/// A layout with the user's changes: the columns to try for each field.
pub struct Mapping {
    pub layout: &'static Layout,
    columns: Vec<Vec<String>>,
    /// Whether the label's column was chosen by `--map` or by its values, and not by the layout.
    is_label_chosen: bool,
    yes_means_safe: bool,
}

impl Mapping {
    fn new(layout: &'static Layout, map: &BTreeMap<Field, String>) -> Self {
        let maps_lines = Field::LINE_SOURCES.iter().any(|field| map.contains_key(field));
        let columns = |field: Field| match map.get(&field) {
            Some(column) => vec![column.clone()],
            None if maps_lines && Field::LINE_SOURCES.contains(&field) => Vec::new(),
            None => {
                let own = layout.columns.iter().filter(|(of, _)| *of == field);
                let names = own.flat_map(|(_, names)| *names).chain(field.usual_columns());
                // A conversation holds both the code and the label.
                let shares = |by: &Field| {
                    matches!(
                        (*by, field),
                        (Field::Code, Field::Label) | (Field::Label, Field::Code)
                    ) && layout.has_prompts()
                };
                let is_free =
                    |name: &String| !map.iter().any(|(by, taken)| taken == name && !shares(by));
                names.map(|name| (*name).to_owned()).filter(is_free).collect()
            }
        };
        let (columns, is_label_chosen) =
            (Field::all().map(columns).collect(), map.contains_key(&Field::Label));
        Self { layout, columns, is_label_chosen, yes_means_safe: false }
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
        match self.is_label_chosen {
            true => {
                Ok(Verdict::of_reply(cell)?.map(|found| found.is_vulnerable(self.yes_means_safe)))
            }
            false => value::label(cell),
        }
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

    /// The best of `field`'s columns among those `found`.
    pub fn column(&self, field: Field, found: &[String]) -> Option<&str> {
        self.columns[field as usize].iter().find(|name| found.contains(name)).map(String::as_str)
    }

    /// A row's value for `field`, and the column that it stands in.
    pub fn cell<'a>(&self, field: Field, cells: &'a Cells) -> Option<(&'a str, &'a Value)> {
        self.cells(field, cells).next()
    }

    /// A row's values in all of `field`'s columns, best first.
    pub fn cells<'a>(
        &self,
        field: Field,
        cells: &'a Cells,
    ) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let named = |name: &String| cells.iter().find(|(key, _)| **key == **name);
        self.columns[field as usize].iter().filter_map(named).map(|(name, value)| (&**name, value))
    }

    /// The row's own id. Published ids are integers, which a spreadsheet may save as `12.0`.
    pub fn id(&self, cells: &Cells) -> Option<String> {
        let id = value::id(self.value(Field::Id, cells))?;
        let is_integer = |digits: &&str| !self.layout.is_own() && digits.parse::<u64>().is_ok();
        Some(id.strip_suffix(".0").filter(is_integer).map(str::to_owned).unwrap_or(id))
    }

    pub fn value<'a>(&self, field: Field, cells: &'a Cells) -> &'a Value {
        self.cell(field, cells).map_or(&Value::Null, |(_, value)| value)
    }
}
