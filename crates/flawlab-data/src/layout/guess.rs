//! Code in columns that no layout names. It is read where both the name and the values leave no
//! doubt, and otherwise the user is told which `--map` to give.

use super::choice::LayoutChoice;
use super::field::Field;
use super::known::{BEFORE_AFTER, LAYOUTS, Layout};
use super::preview::Preview;
use crate::error::FileError;
use crate::text::{excerpt, has_word, shell_word};

const CODE_WORDS: &str = "code func function source src snippet method";
const FLAWED_WORDS: &str = "before vulnerable vuln vul bug buggy insecure unsafe flawed";
const FIXED_WORDS: &str = "after fixed fix patched secure safe repaired";
/// Columns of code that is not the function to judge.
const OTHER_CODE_WORDS: &str = "diff patch context caller callee test generated predicted";

impl LayoutChoice {
    /// Returns this choice, with what the first rows show beyond doubt.
    pub fn refined(&self, columns: &[String], preview: &Preview) -> Result<Self, FileError> {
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

    /// Returns the choice that reads the file as prompts in `layout`, if its replies hold labels.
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

    fn find_code(&self, columns: &[String], preview: &Preview) -> Result<Self, FileError> {
        let is_free = |column: &&String| !self.map.values().any(|taken| taken == *column);
        let mut found: Vec<_> =
            columns.iter().filter(is_free).filter(|column| preview.holds_code(column)).collect();
        // The likeliest comes first.
        found.sort_by_key(|column| {
            let has = |among| has_word(column, among);
            (has(OTHER_CODE_WORDS), has(FIXED_WORDS), !has(FLAWED_WORDS), !has(CODE_WORDS))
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
            _ => {
                let advice = advice(&found);
                return Err(FileError::UnknownLayout { columns: columns.to_vec(), advice });
            }
        }
        Ok(choice)
    }
}

fn advice(with_code: &[&String]) -> String {
    let map =
        |field: &str, column: &str| format!("--map {}", shell_word(&format!("{field}={column}")));
    match with_code {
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
    }
}
