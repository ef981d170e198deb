//! A first pass over a file, for what no single row can tell.
//!
//! Samples are streamed, so whether a file's ids are unique, whether its rows are pairs and how it
//! writes dates must all be known before the first sample is passed on.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use flawlab_lang::Clue;
use serde_json::Value;

use super::evidence::{Alternation, Fixes, lines_miss_code};
use super::language::{LanguageCounts, is_c_or_cpp};
use crate::error::RowError;
use crate::layout::{Field, LabelSearch, Labels, LayoutChoice, Mapping, Pairs, Preview};
use crate::value::code_cell::CodeCell;
use crate::value::date::{self, DateCell, Order};
use crate::value::reply::WrittenLabel;
use crate::value::{self, Cells};

/// What the rows of one file have shown so far.
#[derive(Default)]
pub struct FirstPass {
    pub columns: BTreeSet<String>,
    /// The columns of the row before, which most rows have too.
    last_columns: Vec<Arc<str>>,
    /// The row of each id.
    ids: HashMap<String, u64>,
    /// For each row, whether it has no id and so takes its number. As keys of `ids`, those numbers
    /// would cost a hundred times the memory.
    numbered: Vec<bool>,
    /// Whether some id is missing or repeated.
    pub has_unusable_ids: bool,
    /// How many rows name each pair.
    pub pair_rows: HashMap<String, u64>,
    pub date_orders: BTreeSet<Order>,
    pub alternation: Alternation,
    /// The field that the label's column turned out to hold, if it holds no labels.
    pub label_holds: Option<Field>,
    /// Whether any row has a value in the label's column.
    pub has_label: bool,
    pub labels: LabelSearch,
    /// Fixes are counted only in a file that may be pairs without labels.
    pub fixes: Option<Fixes>,
    /// Languages are counted only if the first rows are not all C or C++.
    pub languages: Option<LanguageCounts>,
    pub lines_count_from_code: bool,
}

impl FirstPass {
    /// Prepares to count what the first rows leave open. Also returns the fields whose values that
    /// needs.
    pub fn new(
        choice: &LayoutChoice,
        mapping: &Mapping,
        columns: &[String],
        preview: &Preview,
    ) -> (Self, Vec<Field>) {
        let has = |field| mapping.column(field, columns).is_some();
        let mut pass = Self::default();
        let mut needed = vec![Field::Id, Field::Label, Field::Date, Field::Pair];
        if mapping.layout.pairs == Pairs::MayAlternate {
            needed.push(Field::Code);
        }
        if !choice.names_label() && (!has(Field::Label) || mapping.layout.needs_code) {
            pass.labels = LabelSearch::new(columns, preview, mapping);
        }
        if !has(Field::Label) && choice.may_be_pairs(mapping, columns) {
            pass.fixes = Some(Fixes::default());
            needed.extend([Field::Code, Field::Fixed]);
        }
        let code = mapping.column(Field::Code, columns).unwrap_or_default();
        let is_prompt = mapping.layout.has_prompts();
        let first_cells =
            || preview.values(code).filter_map(|cell| CodeCell::read(cell, is_prompt).ok()?);
        if first_cells()
            .filter_map(|cell| Clue::from_text(cell.code()))
            .any(|clue| !is_c_or_cpp(clue))
        {
            pass.languages = Some(LanguageCounts::default());
            needed.push(Field::Code);
        }
        if first_cells().any(|cell| cell.lines_above() > 0) {
            needed.extend([Field::Code, Field::Lines, Field::LineIndices]);
        }
        (pass, needed)
    }

    pub fn add(&mut self, row: u64, cells: &Cells, mapping: &Mapping) -> Result<(), RowError> {
        let columns = cells.iter().map(|(column, _)| column);
        if !columns.clone().eq(&self.last_columns) {
            self.columns.extend(columns.clone().map(ToString::to_string));
            self.last_columns = columns.cloned().collect();
        }
        let get = |field| mapping.value(field, cells);
        if let DateCell::Certain { order: Some(order), .. } = date::parse(get(Field::Date)) {
            self.date_orders.insert(order);
        }
        if mapping.layout.pairs == Pairs::MayAlternate {
            self.alternation.add(mapping.label(get(Field::Label)), get(Field::Code));
        }
        self.has_label = self.has_label || WrittenLabel::of_reply(get(Field::Label)) != Ok(None);
        self.labels.add(cells);
        if let Some(languages) = &mut self.languages
            && let Ok(Some(cell)) = CodeCell::read(get(Field::Code), mapping.layout.has_prompts())
        {
            languages.add(Clue::from_text(cell.code()));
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
        if mapping.layout.is_native() {
            self.add_unique_id(id, row)?;
        } else if !self.has_unusable_ids && id.is_none_or(|id| self.ids.insert(id, row).is_some()) {
            self.has_unusable_ids = true;
            self.ids = HashMap::new();
        }
        Ok(())
    }

    /// Records a row's id. In flawlab's own layout, no two rows may have the same.
    fn add_unique_id(&mut self, given_id: Option<String>, row: u64) -> Result<(), RowError> {
        let repeated = |id: &str, first_row| RowError::RepeatedId { id: id.to_owned(), first_row };
        let Some(id) = given_id else {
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

/// Returns the field that a `label` cell is really for, if it cannot be a verdict.
fn other_truth(label: &Value) -> Option<Field> {
    match (&*value::unpacked(label), value::number(label)) {
        (Value::Array(items), _) if !items.is_empty() => Some(Field::LineIndices),
        (_, Ok(Some(score))) if score > 1.0 && score.fract() != 0.0 => Some(Field::Cvss),
        (Value::String(text), _) if text.split_whitespace().count() > 3 => Some(Field::Description),
        _ => None,
    }
}
