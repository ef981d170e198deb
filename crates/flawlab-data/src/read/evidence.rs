//! What the first pass counts to tell how a whole file is meant.

use serde_json::Value;

use crate::layout::{Field, LabelSearch, Mapping};
use crate::value::code_cell::CodeCell;
use crate::value::{self, Cells};

/// Whether a flaw line, counted from the top of its cell, would stand above the code, and so
/// cannot have been counted that way.
pub fn lines_miss_code(cells: &Cells, mapping: &Mapping) -> bool {
    let numbers = |field| value::lines::numbers(mapping.value(field, cells)).ok().flatten();
    let first = |field| numbers(field).into_iter().flatten().min();
    let index = || first(Field::LineIndices).map(|index| index.saturating_add(1));
    let Some(line) = first(Field::Lines).or_else(index) else { return false };
    let cell = CodeCell::read(mapping.value(Field::Code, cells), mapping.layout.has_prompts());
    cell.ok().flatten().is_some_and(|cell| (1..=cell.lines_above()).contains(&line))
}

/// Counts the rows that have a fix. In Big-Vul, the safe rows repeat their code in its place.
#[derive(Default, Clone, Copy)]
pub struct Fixes {
    changed: u64,
    unchanged: u64,
}

impl Fixes {
    pub fn add(&mut self, code: &Value, fixed: &Value) {
        let is_changed = value::code(fixed).is_ok_and(|fixed| fixed.is_some()) && code != fixed;
        if is_changed {
            self.changed += 1;
        } else {
            self.unchanged += 1;
        }
    }

    /// Whether every row seems to be a vulnerable function and its fix.
    pub fn are_pairs(&self, labels: &LabelSearch) -> bool {
        let may_have_safe_rows = self.unchanged > 0 && labels.advice().is_some();
        self.changed > 2 * self.unchanged && !may_have_safe_rows && !labels.has_likely()
    }
}

/// Counts how far rows run vulnerable, fixed, vulnerable, fixed.
#[derive(Default)]
pub struct Alternation {
    /// The name of a vulnerable function that waits for its fix.
    open: Option<String>,
    pairs: u64,
    same_name: u64,
    unpaired: u64,
}

impl Alternation {
    pub fn add(&mut self, label: value::Parsed<bool>, code: &Value) {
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
                self.unpaired += u64::from(open.is_some());
                self.open = Some(name());
            }
            (open, _) => self.unpaired += 1 + u64::from(open.is_some()),
        }
    }

    /// Whether the rows are pairs. Alternating labels alone prove little, since a balanced sample
    /// is often written that way.
    pub fn holds(&self, named_paired: bool) -> bool {
        let unpaired = self.unpaired + u64::from(self.open.is_some());
        let looks_paired = named_paired || self.same_name * 2 > self.pairs;
        self.pairs > 0 && unpaired * 20 <= self.pairs && looks_paired
    }
}
