//! A first pass over a file, for what no single row can tell.
//!
//! Samples are streamed, so whether a file's ids are unique, whether its rows are pairs and how it
//! writes dates must all be known before the first sample is passed on.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use flawlab_code::Language;
use serde_json::Value;

use super::evidence::{Alternation, Fixes, Languages, lines_miss_code};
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
    /// Whether the first rows plainly hold code.
    pub shows_code: bool,
    /// The language of a function that shows none itself.
    pub language: Option<Language>,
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
    if let Some(label) = mapping.column(Field::Label, &first_columns)
        && !choice.names_label()
        && !mapping.has_replies()
        && let Some(rival) = preview.rival_label(label)
    {
        return Err(Fault::Unreadable(format!(
            "`{label}` and `{rival}` often give opposite labels. Name the true one with --map label={label} or --map label={rival}"
        )));
    }
    input.origin.start_hashing();

    let (mut survey, looked_at) = Survey::new(&choice, &mapping, &first_columns, &preview);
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
    let shows_code =
        mapping.column(Field::Code, &found).is_some_and(|code| preview.holds_code(code));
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
        shows_code,
        language: survey.languages.filter(Languages::are_other).map(|_| Language::Other),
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
    languages: Option<Languages>,
    lines_count_from_code: bool,
}

impl Survey {
    /// A survey of what the first rows leave open, and the fields whose values it needs.
    fn new(
        choice: &Choice,
        mapping: &Mapping,
        columns: &[String],
        preview: &Preview,
    ) -> (Self, Vec<Field>) {
        let has = |field| mapping.column(field, columns).is_some();
        let mut survey = Self::default();
        let mut looked_at = vec![Field::Id, Field::Label, Field::Date, Field::Pair];
        looked_at.extend((mapping.layout.pairs == Pairs::MayAlternate).then_some(Field::Code));
        if !choice.names_label() && (!has(Field::Label) || mapping.layout.needs_code) {
            survey.labels = LabelSearch::new(columns, preview, mapping);
        }
        if !has(Field::Label) && choice.may_be_pairs(mapping, columns) {
            survey.fixes = Some(Fixes::default());
            looked_at.extend([Field::Code, Field::Fixed]);
        }
        let code = mapping.column(Field::Code, columns).unwrap_or_default();
        let is_prompt = mapping.layout.has_prompts();
        let first_cells =
            || preview.values(code).filter_map(|cell| Wrapped::read(cell, is_prompt).ok()?);
        if first_cells().any(|cell| Language::of_text(cell.code()) == Some(Language::Other)) {
            survey.languages = Some(Languages::default());
            looked_at.push(Field::Code);
        }
        if first_cells().any(|cell| cell.lines_above() > 0) {
            looked_at.extend([Field::Code, Field::Lines, Field::LineIndices]);
        }
        (survey, looked_at)
    }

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
        if let Some(languages) = &mut self.languages
            && let Ok(Some(cell)) = Wrapped::read(get(Field::Code), mapping.layout.has_prompts())
        {
            languages.add(cell.code());
        }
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

/// The field that a `label` cell is really for, if it cannot be a verdict.
fn other_truth(label: &Value) -> Option<Field> {
    match (&*value::unpacked(label), value::number(label)) {
        (Value::Array(items), _) if !items.is_empty() => Some(Field::LineIndices),
        (_, Ok(Some(score))) if score > 1.0 && score.fract() != 0.0 => Some(Field::Cvss),
        (Value::String(text), _) if text.split_whitespace().count() > 3 => Some(Field::Description),
        _ => None,
    }
}
