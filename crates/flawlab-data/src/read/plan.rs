//! Deciding how a file is read, from its first rows and from a first pass over all of them.

use std::collections::HashSet;
use std::ops::ControlFlow;

use flawlab_lang::Clue;

use super::first_pass::FirstPass;
use super::first_rows::{first_columns, preview};
use crate::container::{self, RawRow, Selection};
use crate::error::FileError;
use crate::layout::{
    BEFORE_AFTER, Field, LabelSearch, Labels, Layout, LayoutChoice, Mapping, PRIMEVUL_PAIRED, Pairs,
};
use crate::options::ReadOptions;
use crate::source::DataFile;
use crate::text::{base_name, list_columns};
use crate::value::date::Order;

/// Everything needed to turn one file's rows into samples.
pub struct ReadPlan {
    /// What the user chose, and what the first rows added to it.
    pub choice: LayoutChoice,
    pub mapping: Mapping,
    /// Every column of the first row.
    pub header: Vec<String>,
    /// The wanted columns that some row has.
    pub found: Vec<String>,
    /// Whether the file's own ids are used. If not, row numbers are.
    pub uses_file_ids: bool,
    pub date_order: Option<Order>,
    /// The label of every row, in a file with no column for it.
    pub label: Option<bool>,
    /// Whether the first rows plainly hold code.
    pub shows_code: bool,
    /// The language of a function that shows none itself.
    pub language: Option<Clue>,
    /// How to get labels for a file that has none.
    pub label_hint: Option<LabelHint>,
    /// Whether flaw lines count from the top of the code, where a cell has more around it.
    pub lines_count_from_code: bool,
    /// The pairs that only one row names.
    pub single_row_pairs: HashSet<String>,
}

/// Advice on how to get labels from a file in which none were found.
pub struct LabelHint {
    pub advice: String,
    /// Whether it names a column that could be the label.
    pub names_column: bool,
}

impl ReadPlan {
    /// Returns the column that `field` is read from.
    pub fn column(&self, field: Field) -> Option<&str> {
        self.mapping.column(field, &self.found)
    }

    /// Lines are derived for all of a file or for none of it: where a data set gives some, a row
    /// without them is a fix that only adds.
    pub fn derives_lines(&self) -> bool {
        Field::LINE_SOURCES.iter().all(|field| self.column(*field).is_none())
    }
}

/// Reads the whole file once, to decide all that its rows cannot decide one by one.
pub fn plan(
    input: &DataFile,
    choice: &LayoutChoice,
    options: &ReadOptions,
) -> Result<ReadPlan, FileError> {
    let first_columns = first_columns(input, &|columns| choice.recognises(columns))?;
    let preview = preview(input, &|columns| choice.recognises(columns))?;
    let choice = choice.refined(&first_columns, &preview)?;
    let mut mapping = choice.mapping(&first_columns)?;
    if let Some(label) = mapping.column(Field::Label, &first_columns)
        && !choice.names_label()
        && !mapping.has_replies()
        && let Some(other_column) = preview.conflicting_label(label)
    {
        return Err(FileError::OppositeLabels { first: label.into(), second: other_column.into() });
    }
    input.origin.start_hashing();

    let (mut pass, needed) = FirstPass::new(&choice, &mapping, &first_columns, &preview);
    let (mut columns, mut values) =
        (mapping.columns_for(Field::all()), mapping.columns_for(needed));
    columns.extend(pass.labels.columns());
    values.extend(pass.labels.columns());
    let is_header = |columns: &[String]| choice.recognises(columns);
    let selection =
        Selection { columns: Some(&columns), values: Some(&values), is_header: &is_header };
    container::scan(input, &selection, &mut |RawRow { place, cells, .. }| match cells
        .and_then(|cells| pass.add(place.row, &cells, &mapping))
    {
        Err(cause) if !options.skip_bad_rows => Err(FileError::Row { place, cause }),
        _ => Ok(ControlFlow::Continue(())),
    })?;
    let found = Vec::from_iter(pass.columns);
    choice.check(&found, &first_columns)?;

    if let Some(field) = pass.label_holds {
        mapping.reassign(Field::Label, field);
    }
    if mapping.column(Field::Label, &found).is_none() && mapping.layout.labels != Labels::Vulnerable
    {
        if let Some(column) = pass.labels.certain() {
            mapping.choose_label(column);
        } else if pass.fixes.is_some_and(|fixes| fixes.are_pairs(&pass.labels)) {
            mapping.layout = Layout::named(BEFORE_AFTER).unwrap_or(mapping.layout);
        }
    }
    let named_paired = input.shown.rsplit('/').take(2).any(names_pairs) || names_pairs(&input.name);
    if mapping.layout.pairs == Pairs::MayAlternate
        && !choice.is_forced()
        && mapping.column(Field::Pair, &found).is_none()
        && pass.alternation.holds(named_paired)
    {
        mapping.layout = Layout::named(PRIMEVUL_PAIRED).unwrap_or(mapping.layout);
    }
    let label = match mapping.column(Field::Label, &found) {
        Some(_) => None,
        None if mapping.layout.labels == Labels::Vulnerable => Some(true),
        None => label_in_name(&input.name),
    };
    let has_labels = label.is_some()
        || pass.has_label
        || mapping
            .column(Field::Label, &found)
            .is_some_and(|column| Some(column) == pass.labels.certain());
    let has_fixes = mapping.column(Field::Fixed, &found).is_some();
    let label_hint = (!has_labels).then(|| label_hint(&pass.labels, &first_columns, has_fixes));
    let mut orders = pass.date_orders.into_iter();
    let date_order = orders.next().filter(|_| orders.next().is_none());
    let lone = pass.pair_rows.into_iter().filter(|(_, rows)| *rows == 1);
    let single_row_pairs = match mapping.layout.pairs {
        Pairs::InRow => HashSet::new(),
        _ => lone.map(|(pair, _)| pair).collect(),
    };
    let shows_code =
        mapping.column(Field::Code, &found).is_some_and(|code| preview.holds_code(code));
    mapping.narrow(&found);
    Ok(ReadPlan {
        uses_file_ids: !pass.has_unusable_ids,
        lines_count_from_code: pass.lines_count_from_code,
        choice,
        mapping,
        header: first_columns,
        found,
        date_order,
        label,
        label_hint,
        shows_code,
        language: pass.languages.and_then(|counts| counts.prevailing()),
        single_row_pairs,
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

fn names_pairs(name: &str) -> bool {
    name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| word == "paired")
}

/// Returns the label that a file's name gives, as the names of ReVeal's two files do.
fn label_in_name(name: &str) -> Option<bool> {
    let name = base_name(name).to_lowercase().replace(['-', '_', ' '], "");
    name.contains("vulnerables").then(|| !name.contains("nonvulnerables"))
}
