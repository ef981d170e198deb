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
use crate::layout::{
    BEFORE_AFTER, Choice, Field, LabelSearch, Labels, Layout, Mapping, PRIMEVUL_PAIRED, Pairs,
    Preview, list_columns,
};
use crate::source::{Input, base_name};
use crate::text::excerpt;
use crate::value::date::{self, Date, Order};
use crate::value::reply::Verdict;
use crate::value::wrapped::Wrapped;
use crate::{ReadOptions, value};

/// How many rows show which columns a file has, and what they hold.
const FIRST_ROWS: u64 = 20;

/// Everything needed to turn one file's rows into samples.
pub struct Plan {
    /// What the user chose, and what the first rows added to it.
    pub choice: Choice,
    pub mapping: Mapping,
    /// The wanted columns that some row has.
    pub found: Vec<String>,
    /// Whether the file's own ids are used. If not, row numbers are.
    pub own_ids: bool,
    pub date_order: Option<Order>,
    /// The label of every row, in a file with no column for it.
    pub label: Option<bool>,
    /// How to get labels for a file that has none.
    pub label_hint: Option<LabelHint>,
    /// Whether flaw lines count from the top of the code, where a cell has more around it.
    pub lines_count_from_code: bool,
    /// The pairs that only one row names.
    pub lone_halves: HashSet<String>,
}

pub struct LabelHint {
    pub advice: String,
    /// Whether it names a column that could be the label.
    pub names_column: bool,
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
    let first_columns = first_columns(input, &|columns| choice.recognises(columns))?;
    let preview = preview(input, &|columns| choice.recognises(columns))?;
    let choice = choice.refined(&first_columns, &preview)?;
    let mut mapping = choice.mapping(&first_columns)?;
    input.origin.start_hashing();

    let has = |field| mapping.column(field, &first_columns).is_some();
    let mut survey = Survey::default();
    let mut looked_at = vec![Field::Id, Field::Label, Field::Date, Field::Pair];
    looked_at.extend((mapping.layout.pairs == Pairs::MayAlternate).then_some(Field::Code));
    if !choice.names_label() && (!has(Field::Label) || mapping.layout.needs_code) {
        survey.labels = LabelSearch::new(&first_columns, &preview, &mapping);
    }
    if !has(Field::Label) && choice.may_be_pairs(&mapping, &first_columns) {
        survey.fixes = Some(Fixes::default());
        looked_at.extend([Field::Code, Field::Fixed]);
    }
    let code = mapping.column(Field::Code, &first_columns);
    if code.is_some_and(|code| preview.has_headings(code, mapping.layout.has_prompts())) {
        looked_at.extend([Field::Code, Field::Lines, Field::LineIndices]);
    }
    let (mut columns, mut values) =
        (mapping.columns_for(Field::all()), mapping.columns_for(looked_at));
    columns.extend(survey.labels.columns());
    values.extend(survey.labels.columns());
    let is_header = |columns: &[String]| choice.recognises(columns);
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
    if mapping.column(Field::Label, &found).is_none() && mapping.layout.labels != Labels::Vulnerable
    {
        if let Some(column) = survey.labels.certain() {
            mapping.choose_label(column);
        } else if survey.fixes.is_some_and(|fixes| fixes.are_pairs(&survey.labels)) {
            mapping.layout = Layout::named(BEFORE_AFTER).unwrap_or(mapping.layout);
        }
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
    let has_labels = label.is_some()
        || survey.has_label
        || mapping
            .column(Field::Label, &found)
            .is_some_and(|column| Some(column) == survey.labels.certain());
    let has_fixes = mapping.column(Field::Fixed, &found).is_some();
    let label_hint = (!has_labels).then(|| label_hint(&survey.labels, &first_columns, has_fixes));
    let mut orders = survey.date_orders.into_iter();
    let date_order = orders.next().filter(|_| orders.next().is_none());
    let lone = survey.pair_rows.into_iter().filter(|(_, rows)| *rows == 1);
    let lone_halves = match mapping.layout.pairs {
        Pairs::InRow => HashSet::new(),
        _ => lone.map(|(pair, _)| pair).collect(),
    };
    mapping.narrow(&found);
    Ok(Plan {
        own_ids: !survey.ids_fail,
        lines_count_from_code: survey.lines_count_from_code,
        choice,
        mapping,
        found,
        date_order,
        label,
        label_hint,
        lone_halves,
    })
}

fn label_hint(labels: &LabelSearch, columns: &[String], has_fixes: bool) -> LabelHint {
    let named = labels.advice();
    let names_column = named.is_some();
    let mut advice = named.unwrap_or_else(|| {
        let columns = list_columns(columns);
        format!("The columns are {columns}. Name one of 1 and 0 with --map label=COLUMN")
    });
    if has_fixes {
        advice.push_str(". If every row is a vulnerable function and its fix, add --paired");
    }
    LabelHint { advice, names_column }
}

/// The values of the first rows, as far as they can be read.
fn preview(input: &Input, is_header: &dyn Fn(&[String]) -> bool) -> Result<Preview, Fault> {
    const MOST_BYTES: usize = 16 << 20;
    let (mut preview, mut bytes) = (Preview::default(), 0);
    container::scan(input, &Request { columns: None, values: None, is_header }, &mut |record| {
        bytes += record.approximate_bytes();
        preview.rows.extend(record.cells);
        let is_enough = record.place.row >= FIRST_ROWS || bytes > MOST_BYTES;
        Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(preview)
}

/// The columns of the first rows. JSON rows need not all have the same.
fn first_columns(
    input: &Input,
    is_header: &dyn Fn(&[String]) -> bool,
) -> Result<Vec<String>, Fault> {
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
            Ok(if place.row < FIRST_ROWS {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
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
    /// Whether any row has a value in the label's column.
    has_label: bool,
    labels: LabelSearch,
    fixes: Option<Fixes>,
    lines_count_from_code: bool,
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
            self.alternation.add(mapping.label(get(Field::Label)), get(Field::Code));
        }
        self.has_label = self.has_label || Verdict::of_reply(get(Field::Label)) != Ok(None);
        self.labels.add(cells);
        if let Some(fixes) = &mut self.fixes {
            fixes.add(get(Field::Code), get(Field::Fixed));
        }
        self.lines_count_from_code = self.lines_count_from_code || lines_miss_code(cells, mapping);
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

/// Whether a flaw line, counted from the top of its cell, would stand above the code, and so
/// cannot have been counted that way.
fn lines_miss_code(cells: &Cells, mapping: &Mapping) -> bool {
    let numbers = |field| value::lines::numbers(mapping.value(field, cells)).ok().flatten();
    let first = |field| numbers(field).into_iter().flatten().min();
    let index = || first(Field::LineIndices).map(|index| index.saturating_add(1));
    let Some(line) = first(Field::Lines).or_else(index) else { return false };
    let cell = Wrapped::read(mapping.value(Field::Code, cells), mapping.layout.has_prompts());
    cell.ok().flatten().is_some_and(|cell| (1..=cell.lines_above()).contains(&line))
}

/// Whether every row has a fix. In Big-Vul, the safe rows repeat their code in its place.
#[derive(Default, Clone, Copy)]
struct Fixes {
    changed: u64,
    unchanged: u64,
}

impl Fixes {
    fn add(&mut self, code: &Value, fixed: &Value) {
        let is_changed = value::code(fixed).is_ok_and(|fixed| fixed.is_some()) && code != fixed;
        *(if is_changed { &mut self.changed } else { &mut self.unchanged }) += 1;
    }

    fn are_pairs(&self, labels: &LabelSearch) -> bool {
        let may_have_safe_rows = self.unchanged > 0 && labels.advice().is_some();
        self.changed > 2 * self.unchanged && !may_have_safe_rows && !labels.has_likely()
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
    fn add(&mut self, label: value::Parsed<bool>, code: &Value) {
        let name = || {
            let head = code.as_str().unwrap_or_default().split('(').next().unwrap_or_default();
            head.split_whitespace().next_back().unwrap_or_default().to_owned()
        };
        match (self.open.take(), label) {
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
