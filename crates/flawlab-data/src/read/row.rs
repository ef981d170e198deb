//! One row as one sample.

use flawlab_code::{Language, holds_code};
use flawlab_core::Sample;
use serde_json::Value;

use super::survey::Plan;
use crate::Limits;
use crate::container::Cells;
use crate::layout::{Field, Pairs};
use crate::summary::{Dropped, Note};
use crate::text::excerpt;
use crate::value::date::{self, Date, Order};
use crate::value::wrapped::Wrapped;
use crate::value::{self, Parsed, lines, names};

/// A sample, and what was odd about its row.
pub struct Noted {
    pub sample: Sample,
    pub notes: Vec<Note>,
}

pub enum Rejected {
    Dropped(Dropped),
    /// A cell makes no sense, which ends the reading unless bad rows are skipped.
    Bad(String),
}

pub struct Row<'a> {
    pub cells: &'a Cells,
    pub plan: &'a Plan,
}

impl<'a> Row<'a> {
    /// The sample, without an id, and with no lines but those that the row gives.
    pub fn sample(&self, limits: &Limits) -> Result<Noted, Rejected> {
        let layout = self.plan.mapping.layout;
        let file = self.text(Field::File);
        let language = names::language(self.get(Field::Language))
            .or_else(|| file.as_deref().and_then(Language::of_file));
        let stated = language.or_else(|| self.hinted_language());
        if stated == Some(Language::Other) {
            return Err(Rejected::Dropped(Dropped::OtherLanguage));
        }
        let label = self.label()?.or(self.plan.label);
        // Published safe rows repeat their code as its own fix.
        let may_be_flawed = label != Some(false) || layout.is_own();
        let (cell, fixed) = self.code_and_fix(may_be_flawed, limits)?;
        // A prompt's template may put one tag on every fence, so the text counts for more.
        if stated.or_else(|| Language::of_text(cell.code())).or(cell.tagged).or(self.plan.language)
            == Some(Language::Other)
        {
            return Err(Rejected::Dropped(Dropped::OtherLanguage));
        }

        let mut notes = Vec::from_iter((!cell.is_bare()).then_some(Note::CodeExtracted));
        let lines = if may_be_flawed { self.lines(&cell, limits, &mut notes)? } else { Vec::new() };
        let cvss = self.parse(Field::Cvss, value::cvss)?;
        let is_v3 = self.parse(Field::CvssIsV3, value::label)?;
        let usual_version = is_v3.map(|is_v3| if is_v3 { 3 } else { 2 }).or(layout.cvss_version);
        let version = self.parse(Field::CvssVersion, value::cvss_version)?;
        let link = self.text(Field::CommitUrl).and_then(|url| value::commit_url::split(&url));
        let (linked_repo, linked_commit) = link.unzip();
        let commit = self.text(Field::Commit).or(linked_commit);
        let is_language_given = !layout.is_own() || self.text(Field::Language).is_some();
        let sample = Sample {
            original_label: None,
            audit: None,
            id: String::new(),
            code: cell.code().to_owned(),
            label,
            pair: self.text(Field::Pair),
            fixed,
            lines,
            cwe: value::cwes(self.get(Field::Cwe)),
            cve: value::cve(self.get(Field::Cve)),
            cvss,
            cvss_version: version.or(cvss.and(usual_version)),
            severity: self.parse(Field::Severity, value::severity)?,
            description: value::description(self.get(Field::Description)),
            project: self.text(Field::Project),
            file,
            function: self.text(Field::Function),
            repo: self.text(Field::Repo).or(linked_repo),
            commit: if layout.is_own() {
                commit
            } else {
                commit.and_then(|c| names::bare_commit(&c))
            },
            message: self.text(Field::Message),
            date: self.date(&mut notes),
            language: language
                .and_then(Language::name)
                .filter(|_| is_language_given)
                .map(str::to_owned),
            split: self.text(Field::Split).map(|s| names::standard_split(&s).map_or(s, Into::into)),
        };
        Ok(Noted { sample, notes })
    }

    fn get(&self, field: Field) -> &Value {
        self.plan.mapping.value(field, self.cells)
    }

    pub(super) fn text(&self, field: Field) -> Option<String> {
        value::text(self.get(field))
    }

    pub(super) fn parse<T>(
        &self,
        field: Field,
        read: impl Fn(&'a Value) -> Parsed<T>,
    ) -> Result<Option<T>, Rejected> {
        let Some((column, cell)) = self.plan.mapping.cell(field, self.cells) else {
            return Ok(None);
        };
        read(cell).map_err(|expected| bad_cell(column, cell, expected))
    }

    fn hinted_language(&self) -> Option<Language> {
        let cells = self.plan.mapping.cells(Field::LanguageHint, self.cells);
        let mut hints = cells.filter_map(|(_, cell)| value::text(cell));
        hints.find_map(|hint| Language::named(&hint).or_else(|| Language::of_file(&hint)))
    }

    pub(super) fn wrapped(&self, field: Field) -> Result<Option<Wrapped<'a>>, Rejected> {
        self.parse(field, |cell| Wrapped::read(cell, self.plan.mapping.layout.has_prompts()))
    }

    fn code_and_fix(
        &self,
        may_be_flawed: bool,
        limits: &Limits,
    ) -> Result<(Wrapped<'a>, Option<String>), Rejected> {
        let has = |field| self.plan.mapping.cell(field, self.cells).is_some();
        let field =
            if !may_be_flawed && has(Field::SafeCode) { Field::SafeCode } else { Field::Code };
        let empty = || Rejected::Dropped(Dropped::EmptyFunction);
        let code = match self.wrapped(field)? {
            Some(code) => code,
            // Alpaca's rows may leave `input` empty, and have the code in the instruction.
            None if self.text(Field::Instruction).is_some_and(|text| holds_code(&text)) => {
                self.wrapped(Field::Instruction)?.ok_or_else(empty)?
            }
            None if has(field) => return Err(empty()),
            None => {
                let column = self.plan.column(field).unwrap_or(field.name());
                return Err(Rejected::Bad(format!("it has no {}", excerpt(column))));
            }
        };
        let fixed = if may_be_flawed { self.wrapped(Field::Fixed)? } else { None };
        if fixed.is_none() && self.plan.mapping.layout.pairs == Pairs::InRow && has(Field::Fixed) {
            return Err(empty());
        }
        let both = || std::iter::once(&code).chain(&fixed);
        if both().any(|cell| cell.code().len() as u64 > limits.function_bytes) {
            return Err(Rejected::Dropped(Dropped::FunctionTooLarge));
        }
        if both().any(Wrapped::is_cut) {
            return Err(Rejected::Dropped(Dropped::FunctionCut));
        }
        Ok((code, fixed.map(|fixed| fixed.code().to_owned())))
    }

    fn lines(
        &self,
        cell: &Wrapped,
        limits: &Limits,
        notes: &mut Vec<Note>,
    ) -> Result<Vec<u32>, Rejected> {
        // Parsed, such a cell would take a hundred times its size.
        let most = limits.function_bytes.max(Limits::default().function_bytes);
        let is_huge = |field| self.get(field).as_str().is_some_and(|text| text.len() as u64 > most);
        if [Field::Lines, Field::LineIndices, Field::LineText].into_iter().any(is_huge) {
            return Err(Rejected::Bad(
                "its flaw lines are longer than --max-function-bytes".into(),
            ));
        }
        let mut numbers = self.parse(Field::Lines, lines::numbers)?.unwrap_or_default();
        let indices = self.parse(Field::LineIndices, lines::numbers)?.unwrap_or_default();
        numbers.extend(indices.iter().map(|index| index.saturating_add(1)));
        if !self.plan.lines_count_from_code {
            let above = cell.lines_above();
            numbers.iter_mut().for_each(|number| *number = number.saturating_sub(above));
        }

        let code = cell.code();
        if let Some(marked) = self.parse(Field::MarkedCode, value::code)? {
            numbers = lines::marked(code, &marked);
        } else if let quoted @ [_, ..] = &lines::quoted(self.get(Field::LineText))[..]
            && (numbers.is_empty() || !lines::agree(code, &numbers, quoted))
        {
            // LineVul's results count only lines that are not blank, and stop at 512 tokens.
            let located = lines::locate(code, quoted);
            if located.len() < quoted.len() {
                notes.push(Note::LinesNotFound);
            }
            if !located.is_empty() && located != numbers {
                notes.extend((!numbers.is_empty()).then_some(Note::LinesRenumbered));
                numbers = located;
            }
        }
        if numbers.is_empty() {
            return Ok(Vec::new());
        }

        let last = crate::text::lines(code).count() as i64;
        let in_range = numbers.iter().filter(|number| (1..=last).contains(number));
        let mut lines: Vec<_> = in_range.filter_map(|number| u32::try_from(*number).ok()).collect();
        if lines.len() < numbers.len() {
            notes.push(Note::LinesOutOfRange);
        }
        lines.sort_unstable();
        lines.dedup();
        Ok(lines)
    }

    fn date(&self, notes: &mut Vec<Note>) -> Option<String> {
        match (date::parse(self.get(Field::Date)), self.plan.date_order) {
            (Date::Certain(date, _), _)
            | (Date::Either { day_first: date, .. }, Some(Order::DayFirst))
            | (Date::Either { month_first: date, .. }, Some(Order::MonthFirst)) => {
                return Some(date);
            }
            (Date::Either { .. }, None) => notes.push(Note::AmbiguousDate),
            (Date::Unreadable, _) => notes.push(Note::UnreadableDate),
            (Date::Missing, _) => {}
        }
        None
    }
}

pub(super) fn bad_cell(column: &str, cell: &Value, expected: &str) -> Rejected {
    let shown = excerpt(&cell.as_str().map_or_else(|| cell.to_string(), str::to_owned));
    Rejected::Bad(format!("{} is {shown}, and must be {expected}", excerpt(column)))
}
