//! Code in columns that no layout names. It is read where both the name and the values leave no
//! doubt, and otherwise the user is told which `--map` to give.

use flawlab_code::holds_code;
use serde_json::Value;

use super::known::{BEFORE_AFTER, LAYOUTS};
use super::{Choice, Field, Layout, list_columns};
use crate::container::Cells;
use crate::error::Fault;
use crate::text::{excerpt, shell_word, words};
use crate::value::chat;
use crate::value::reply::Verdict;

const CODE_WORDS: &str = "code func function source src snippet method";
const FLAWED_WORDS: &str = "before vulnerable vuln vul bug buggy insecure unsafe flawed";
const FIXED_WORDS: &str = "after fixed fix patched secure safe repaired";
/// Columns of code that is not the function to judge.
const OTHER_CODE_WORDS: &str = "diff patch context caller callee test generated predicted";

/// The first rows of a file.
#[derive(Default)]
pub struct Preview {
    pub rows: Vec<Cells>,
}

impl Preview {
    pub fn values(&self, column: &str) -> impl Iterator<Item = &Value> {
        let cells = self.rows.iter().flatten();
        cells.filter(move |(name, _)| **name == *column).map(|(_, value)| value)
    }

    /// Whether at least half of the column's texts hold code.
    pub fn holds_code(&self, column: &str) -> bool {
        let text = |cell: &Value| match chat::exchange(cell) {
            Some(exchange) => exchange.question,
            None => crate::value::text(cell).filter(|_| cell.is_string()),
        };
        let texts: Vec<_> = self.values(column).filter_map(text).collect();
        !texts.is_empty() && 2 * texts.iter().filter(|text| holds_code(text)).count() >= texts.len()
    }

    /// Another column that is named as the label, and that often says the opposite of `column`.
    pub fn rival_label(&self, column: &str) -> Option<&'static str> {
        let label = |row: &Cells, column: &str| {
            let (_, cell) = row.iter().find(|(name, _)| **name == *column)?;
            crate::value::label(cell).ok()?
        };
        ["label", "target", "label_name", "label_text", "class_name"].into_iter().find(|rival| {
            let both = self.rows.iter().filter_map(|row| label(row, column).zip(label(row, rival)));
            let (same, opposite): (Vec<_>, Vec<_>) = both.partition(|(one, other)| one == other);
            3 * opposite.len() > same.len()
        })
    }

    /// Whether most of the column's values are labels.
    pub fn holds_labels(&self, column: &str) -> bool {
        let verdicts = self.values(column).filter_map(|cell| Verdict::of_reply(cell).transpose());
        let (labels, others): (Vec<_>, Vec<_>) = verdicts.partition(Result::is_ok);
        labels.len() > others.len()
    }
}

pub fn has_word(column: &str, among: &str) -> bool {
    words(column).any(|word| among.split(' ').any(|known| known == word))
}

impl Choice {
    /// This choice, with what the first rows show beyond doubt.
    pub fn refined(&self, columns: &[String], preview: &Preview) -> Result<Self, Fault> {
        if self.is_forced() || self.map.contains_key(&Field::Code) {
            return Ok(self.clone());
        }
        let Ok(mapping) = self.mapping(columns) else { return self.find_code(columns, preview) };
        let Some(code) = mapping.column(Field::Code, columns) else { return Ok(self.clone()) };
        if mapping.layout.needs_code && !preview.holds_code(code) {
            return self.find_code(columns, preview);
        }
        if self.names_label() || mapping.column(Field::Label, columns).is_some() {
            return Ok(self.clone());
        }
        // A file of prompts and replies may keep a column of code beside them.
        let mut prompts = LAYOUTS.iter().filter(|layout| layout.has_prompts());
        let refined = prompts.find_map(|layout| self.as_prompts(layout, code, columns, preview));
        Ok(refined.unwrap_or_else(|| self.clone()))
    }

    fn as_prompts(
        &self,
        layout: &'static Layout,
        code: &str,
        columns: &[String],
        preview: &Preview,
    ) -> Option<Self> {
        let mut choice = Self { layout: Some(layout), ..self.clone() };
        let mapping = choice.mapping(columns).ok().filter(|_| layout.fits(columns))?;
        if !preview.holds_labels(mapping.column(Field::Label, columns)?) {
            return None;
        }
        // The label answers the prompt, whose code may be only a part of the other column's.
        if !preview.holds_code(mapping.column(Field::Code, columns)?) {
            choice.map.insert(Field::Code, code.to_owned());
        }
        Some(choice)
    }

    fn find_code(&self, columns: &[String], preview: &Preview) -> Result<Self, Fault> {
        let is_free = |column: &&String| !self.map.values().any(|taken| taken == *column);
        let mut found: Vec<_> =
            columns.iter().filter(is_free).filter(|column| preview.holds_code(column)).collect();
        // The likeliest comes first.
        found.sort_by_key(|column| {
            let [other, fixed, flawed, code] =
                [OTHER_CODE_WORDS, FIXED_WORDS, FLAWED_WORDS, CODE_WORDS]
                    .map(|among| has_word(column, among));
            (other, fixed, !flawed, !code)
        });
        let functions = found.iter().filter(|column| !has_word(column, OTHER_CODE_WORDS));
        let is_only =
            |column: &str, among, unless| has_word(column, among) && !has_word(column, unless);
        let mut choice = self.clone();
        match functions.collect::<Vec<_>>()[..] {
            [code] if is_only(code, CODE_WORDS, FIXED_WORDS) => {
                choice.map.insert(Field::Code, code.to_string());
            }
            [code, fixed]
                if is_only(code, FLAWED_WORDS, FIXED_WORDS)
                    && is_only(fixed, FIXED_WORDS, FLAWED_WORDS)
                    && !has_word(code, "non not") =>
            {
                choice.map.insert(Field::Code, code.to_string());
                choice.map.entry(Field::Fixed).or_insert(fixed.to_string());
                choice.has_found_pairs = true;
            }
            _ => return Err(Fault::UnknownLayout(advice(&found, columns))),
        }
        Ok(choice)
    }
}

fn advice(with_code: &[&String], columns: &[String]) -> String {
    let map =
        |field: &str, column: &str| format!("--map {}", shell_word(&format!("{field}={column}")));
    let advice = match with_code {
        [] => "Name the column with --map code=COLUMN".to_owned(),
        [code] => format!("{} seems to: read it with {}", excerpt(code), map("code", code)),
        [code, other, ..] => format!(
            "{} and {} both seem to. Choose one, as in {}. If each row is a function and its fix, \
             add {} --layout {BEFORE_AFTER}",
            excerpt(code),
            excerpt(other),
            map("code", code),
            map("fixed", other),
        ),
    };
    format!("the columns are {}. {advice}", list_columns(columns))
}
