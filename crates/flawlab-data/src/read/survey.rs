//! A first pass over a file, for what no single row can tell.
//!
//! Samples are streamed, so whether a file's ids are unique, whether its rows are pairs and how it
//! writes dates must all be known before the first sample is passed on.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::Value;

use crate::container::{self, Cells, NOT_AN_OBJECT, Record, Request};
use crate::error::Fault;
use crate::layout::{Choice, Field, Labels, Layout, Mapping, PRIMEVUL_PAIRED, Pairs};
use crate::source::{Input, base_name};
use crate::text::excerpt;
use crate::value::date::{self, Date, Order};
use crate::{ReadOptions, value};

/// The keys that pandas writes with `orient="split"`.
const PANDAS_SPLIT: [&str; 3] = ["columns", "data", "index"];

/// Everything needed to turn one file's rows into samples.
pub struct Plan {
    pub mapping: Mapping,
    /// The wanted columns that some row has.
    pub found: Vec<String>,
    /// Whether the file's own ids are used. If not, row numbers are.
    pub own_ids: bool,
    pub date_order: Option<Order>,
    /// The label of every row, in a file with no column for it.
    pub label: Option<bool>,
    /// The pairs that only one row names.
    pub lone_halves: HashSet<String>,
}

impl Plan {
    pub fn column(&self, field: Field) -> Option<&str> {
        self.mapping.column(field, &self.found)
    }

    /// Lines are derived for all of a file or for none of it: where a data set gives some, a row
    /// without them is a fix that only adds.
    pub fn derives_lines(&self) -> bool {
        Field::LINE_SOURCES.iter().all(|field| self.column(*field).is_none())
    }
}

pub fn plan(input: &Input, choice: &Choice, options: &ReadOptions) -> Result<Plan, Fault> {
    let is_header = |columns: &[String]| choice.recognises(columns);
    let first_columns = first_columns(input, &is_header)?;
    if first_columns == PANDAS_SPLIT {
        return Err(Fault::NotRows);
    }
    let mut mapping = choice.mapping(&first_columns)?;
    input.origin.start_hashing();

    let mut survey = Survey::default();
    let mut looked_at = vec![Field::Id, Field::Label, Field::Date, Field::Pair];
    looked_at.extend((mapping.layout.pairs == Pairs::MayAlternate).then_some(Field::Code));
    let (columns, values) = (mapping.columns_for(Field::all()), mapping.columns_for(looked_at));
    let request = Request { columns: Some(&columns), values: Some(&values), is_header: &is_header };
    container::scan(input, &request, &mut |Record { place, cells, .. }| match cells
        .and_then(|cells| survey.add(place.row, &cells, &mapping))
    {
        Err(cause) if !options.skip_bad_rows => Err(Fault::Row { place, cause }),
        _ => Ok(ControlFlow::Continue(())),
    })?;
    let found = Vec::from_iter(survey.columns);
    choice.check(&found, &first_columns)?;

    if let Some(field) = survey.label_holds {
        mapping.reassign(Field::Label, field);
    }
    let named_paired = input.shown.rsplit('/').take(2).any(names_pairs) || names_pairs(&input.name);
    if mapping.layout.pairs == Pairs::MayAlternate
        && !choice.is_forced()
        && mapping.column(Field::Pair, &found).is_none()
        && survey.alternation.holds(named_paired)
    {
        mapping.layout = Layout::named(PRIMEVUL_PAIRED).unwrap_or(mapping.layout);
    }
    let label = match mapping.column(Field::Label, &found) {
        Some(_) => None,
        None if mapping.layout.labels == Labels::Vulnerable => Some(true),
        None => label_in_name(&input.name),
    };
    let mut orders = survey.date_orders.into_iter();
    let date_order = orders.next().filter(|_| orders.next().is_none());
    let lone = survey.pair_rows.into_iter().filter(|(_, rows)| *rows == 1);
    let lone_halves = match mapping.layout.pairs {
        Pairs::InRow => HashSet::new(),
        _ => lone.map(|(pair, _)| pair).collect(),
    };
    mapping.narrow(&found);
    Ok(Plan { own_ids: !survey.ids_fail, mapping, found, date_order, label, lone_halves })
}

/// The columns of the first rows. JSON rows need not all have the same.
fn first_columns(
    input: &Input,
    is_header: &dyn Fn(&[String]) -> bool,
) -> Result<Vec<String>, Fault> {
    const ROWS: u64 = 20;
    let (mut columns, mut first_fault) = (None::<BTreeSet<String>>, None);
    let scanned = container::scan(
        input,
        &Request { columns: None, values: Some(&BTreeSet::new()), is_header },
        &mut |record| {
            let Record { place, cells, .. } = record;
            match cells {
                Ok(cells) => columns
                    .get_or_insert_default()
                    .extend(cells.into_iter().map(|(key, _)| key.to_string())),
                Err(cause) => _ = first_fault.get_or_insert(Fault::Row { place, cause }),
            }
            Ok(if place.row < ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        },
    );
    match (scanned, columns) {
        (Ok(()), Some(columns)) => Ok(columns.into_iter().collect()),
        (Ok(()), None) => Err(match first_fault {
            Some(Fault::Row { cause, .. }) if cause.ends_with(NOT_AN_OBJECT) => Fault::NotRows,
            fault => fault.unwrap_or(Fault::Empty),
        }),
        (Err(fault), _) => Err(first_fault.unwrap_or(fault)),
    }
}

fn names_pairs(name: &str) -> bool {
    name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| word == "paired")
}

/// ReVeal's labels are the names of its two files.
fn label_in_name(name: &str) -> Option<bool> {
    let name = base_name(name).to_lowercase().replace(['-', '_', ' '], "");
    name.contains("vulnerables").then(|| !name.contains("nonvulnerables"))
}

#[derive(Default)]
struct Survey {
    columns: BTreeSet<String>,
    /// Most rows have the columns of the row before.
    last_columns: Vec<Arc<str>>,
    /// The row of each id.
    ids: HashMap<String, u64>,
    /// For each row, whether it has no id and so takes its number. As keys of `ids`, those numbers
    /// would cost a hundred times the memory.
    numbered: Vec<bool>,
    ids_fail: bool,
    pair_rows: HashMap<String, u64>,
    date_orders: BTreeSet<Order>,
    alternation: Alternation,
    label_holds: Option<Field>,
}

impl Survey {
    fn add(&mut self, row: u64, cells: &Cells, mapping: &Mapping) -> Result<(), String> {
        let columns = cells.iter().map(|(column, _)| column);
        if !columns.clone().eq(&self.last_columns) {
            self.columns.extend(columns.clone().map(ToString::to_string));
            self.last_columns = columns.cloned().collect();
        }
        let get = |field| mapping.value(field, cells);
        if let Date::Certain(_, Some(order)) = date::parse(get(Field::Date)) {
            self.date_orders.insert(order);
        }
        if mapping.layout.pairs == Pairs::MayAlternate {
            self.alternation.add(get(Field::Label), get(Field::Code));
        }
        if mapping.layout.labels == Labels::AnyTask {
            self.label_holds = self.label_holds.or_else(|| other_truth(get(Field::Label)));
        }

        if let Some(pair) = value::text(get(Field::Pair)) {
            *self.pair_rows.entry(pair).or_default() += 1;
        }

        let id = mapping.id(cells);
        if mapping.layout.is_own() {
            self.claim(id, row)?;
        } else if !self.ids_fail && id.is_none_or(|id| self.ids.insert(id, row).is_some()) {
            self.ids_fail = true;
            self.ids = HashMap::new();
        }
        Ok(())
    }

    /// In our own layout, no two rows may have one id.
    fn claim(&mut self, own_id: Option<String>, row: u64) -> Result<(), String> {
        let repeated =
            |id: &str, first: u64| format!("the id {} is also that of row {first}", excerpt(id));
        let Some(id) = own_id else {
            if !self.ids.is_empty()
                && let Some((id, first)) = self.ids.get_key_value(&row.to_string())
            {
                return Err(repeated(id, *first));
            }
            self.numbered.resize(row as usize, false);
            self.numbered.push(true);
            return Ok(());
        };
        let is_numbered =
            |row: &u64| self.numbered.get(*row as usize) == Some(&true) && row.to_string() == id;
        if let Some(first) = self.ids.get(&id).copied().or(id.parse().ok().filter(is_numbered)) {
            return Err(repeated(&id, first));
        }
        self.ids.insert(id, row);
        Ok(())
    }
}

/// The field that a `label` cell is really for, if it cannot be a verdict.
fn other_truth(label: &Value) -> Option<Field> {
    match (&*value::unpacked(label), value::number(label)) {
        (Value::Array(items), _) if !items.is_empty() => Some(Field::LineIndices),
        (_, Ok(Some(score))) if score > 1.0 && score.fract() != 0.0 => Some(Field::Cvss),
        (Value::String(text), _) if text.split_whitespace().count() > 3 => Some(Field::Description),
        _ => None,
    }
}

/// Whether rows run vulnerable, fixed, vulnerable, fixed.
#[derive(Default)]
struct Alternation {
    /// The name of a vulnerable function that waits for its fix.
    open: Option<String>,
    pairs: u64,
    same_name: u64,
    strays: u64,
}

impl Alternation {
    fn add(&mut self, label: &Value, code: &Value) {
        let name = || {
            let head = code.as_str().unwrap_or_default().split('(').next().unwrap_or_default();
            head.split_whitespace().next_back().unwrap_or_default().to_owned()
        };
        match (self.open.take(), value::label(label)) {
            (Some(open), Ok(Some(false))) => {
                self.pairs += 1;
                self.same_name += u64::from(open == name());
            }
            (open, Ok(Some(true))) => {
                self.strays += u64::from(open.is_some());
                self.open = Some(name());
            }
            (open, _) => self.strays += 1 + u64::from(open.is_some()),
        }
    }

    /// Alternating labels alone prove little: a balanced sample is often written that way.
    fn holds(&self, named_paired: bool) -> bool {
        let strays = self.strays + u64::from(self.open.is_some());
        let looks_paired = named_paired || self.same_name * 2 > self.pairs;
        self.pairs > 0 && strays * 20 <= self.pairs && looks_paired
    }
}
