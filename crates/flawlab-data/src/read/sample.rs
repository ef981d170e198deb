//! One row as one sample.

use flawlab_core::Sample;
use flawlab_lang::{Clue, holds_code};

use super::language::{self, RowLanguage};
use super::row::Row;
use crate::error::RowError;
use crate::layout::{Field, Pairs};
use crate::options::Limits;
use crate::summary::{Dropped, Note};
use crate::value::code_cell::CodeCell;
use crate::value::date::{self, DateCell, Order};
use crate::value::{self, lines, names};

/// A sample, and what was odd about its row.
pub struct NotedSample {
    pub sample: Sample,
    pub language: RowLanguage,
    pub notes: Vec<Note>,
}

/// Why a row gives no sample.
pub enum Rejected {
    /// The row is counted, and reading goes on.
    Dropped(Dropped),
    /// A cell makes no sense, which ends the reading unless bad rows are skipped.
    Bad(RowError),
}

impl From<RowError> for Rejected {
    fn from(cause: RowError) -> Self {
        Self::Bad(cause)
    }
}

impl<'a> Row<'a> {
    /// Returns the sample, without an id, and with no lines but those that the row gives.
    pub fn sample(&self, limits: &Limits) -> Result<NotedSample, Rejected> {
        let layout = self.plan.mapping.layout;
        let file = self.text(Field::File);
        let in_column = names::language(self.get(Field::Language), layout.is_native());
        let stated = language::best([in_column, file.as_deref().and_then(Clue::from_file_name)]);
        let named = stated.or_else(|| self.hinted_language());
        let label = self.label()?.or(self.plan.label);
        // Published safe rows repeat their code as its own fix.
        let may_be_flawed = label != Some(false) || layout.is_native();
        let (cell, fixed) = self.code_and_fix(may_be_flawed, limits)?;
        // A prompt's template may put one tag on every fence, so the text counts for more.
        let clue = named.or_else(|| {
            let texts = [Some(&cell), fixed.as_ref()].into_iter().flatten();
            let shown = texts.map(|text| Clue::from_text(text.code()));
            language::best(shown.chain([cell.tagged, self.plan.language]))
        });
        // In flawlab's own layout, a file's name does not stand in for an empty `language`.
        let is_stated = !layout.is_native() || self.text(Field::Language).is_some();
        let language = language::stored(stated.filter(|_| is_stated), clue);
        let is_cut = |cell: &CodeCell| cell.is_cut(language.unwrap_or_default());
        if is_cut(&cell) || fixed.as_ref().is_some_and(is_cut) {
            return Err(Rejected::Dropped(Dropped::FunctionCut));
        }

        let mut notes = Vec::new();
        if !cell.is_bare() {
            notes.push(Note::CodeExtracted);
        }
        let lines = if may_be_flawed { self.lines(&cell, limits, &mut notes)? } else { Vec::new() };
        let cvss = self.parse(Field::Cvss, value::cvss)?;
        let is_v3 = self.parse(Field::CvssIsV3, value::label)?;
        let usual_version = is_v3.map(|is_v3| if is_v3 { 3 } else { 2 }).or(layout.cvss_version);
        let version = self.parse(Field::CvssVersion, value::cvss_version)?;
        // Some tables have the link where the hash belongs.
        let link = |field| self.text(field).and_then(|url| value::commit_url::split(&url));
        let (misplaced_repo, misplaced_commit) = link(Field::Commit).unzip();
        let (linked_repo, linked_commit) = link(Field::CommitUrl).unzip();
        let linked_repo = linked_repo.or(misplaced_repo);
        let mut commit = misplaced_commit.or(self.text(Field::Commit)).or(linked_commit);
        if !layout.is_native() {
            commit = commit.and_then(|commit| names::bare_commit(&commit));
        }
        let standard_name = |split: String| names::standard_split(&split).map_or(split, Into::into);
        let mut sample = Sample {
            code: cell.code().to_owned(),
            label,
            pair: self.text(Field::Pair),
            fixed: fixed.map(|fixed| fixed.code().to_owned()),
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
            commit,
            message: self.text(Field::Message),
            date: self.date(&mut notes),
            language,
            split: self.text(Field::Split).map(standard_name),
            tests: self.parse(Field::Tests, value::tests)?,
            label_rule: self.text(Field::LabelRule),
            related: self.parse(Field::Related, value::related)?.unwrap_or_default(),
            ..Sample::default()
        };
        let language = RowLanguage::of(&mut sample, named.is_some());
        Ok(NotedSample { sample, language, notes })
    }

    fn hinted_language(&self) -> Option<Clue> {
        let cells = self.plan.mapping.cells(Field::LanguageHint, self.cells);
        let mut hints = cells.filter_map(|(_, cell)| value::text(cell));
        hints.find_map(|hint| Clue::from_name(&hint).or_else(|| Clue::from_file_name(&hint)))
    }

    /// Returns the function's cell, and that of its fix if it has one.
    fn code_and_fix(
        &self,
        may_be_flawed: bool,
        limits: &Limits,
    ) -> Result<(CodeCell<'a>, Option<CodeCell<'a>>), Rejected> {
        let field =
            if !may_be_flawed && self.has(Field::SafeCode) { Field::SafeCode } else { Field::Code };
        let empty = || Rejected::Dropped(Dropped::EmptyFunction);
        let code = match self.code_cell(field)? {
            Some(code) => code,
            // Alpaca's rows may leave `input` empty, and have the code in the instruction.
            None if self.text(Field::Instruction).is_some_and(|text| holds_code(&text)) => {
                self.code_cell(Field::Instruction)?.ok_or_else(empty)?
            }
            None if self.has(field) => return Err(empty()),
            None => {
                let column = self.plan.column(field).unwrap_or(field.name());
                return Err(RowError::MissingCell { column: column.to_owned() }.into());
            }
        };
        let fixed = if may_be_flawed { self.code_cell(Field::Fixed)? } else { None };
        if fixed.is_none()
            && self.plan.mapping.layout.pairs == Pairs::InRow
            && self.has(Field::Fixed)
        {
            return Err(empty());
        }
        let is_too_large = |cell: &CodeCell| cell.code().len() as u64 > limits.function_bytes;
        if is_too_large(&code) || fixed.as_ref().is_some_and(is_too_large) {
            return Err(Rejected::Dropped(Dropped::FunctionTooLarge));
        }
        Ok((code, fixed))
    }

    /// Returns the flaw lines that the row gives, counted from the top of the code in `cell`.
    fn lines(
        &self,
        cell: &CodeCell,
        limits: &Limits,
        notes: &mut Vec<Note>,
    ) -> Result<Vec<u32>, RowError> {
        // Parsed, such a cell would take a hundred times its size.
        let max_bytes = limits.function_bytes.max(Limits::default().function_bytes);
        let is_huge =
            |field| self.get(field).as_str().is_some_and(|text| text.len() as u64 > max_bytes);
        if [Field::Lines, Field::LineIndices, Field::LineText].into_iter().any(is_huge) {
            return Err(RowError::LinesTooLong);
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
                if !numbers.is_empty() {
                    notes.push(Note::LinesRenumbered);
                }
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
            (DateCell::Certain { date, .. }, _)
            | (DateCell::Ambiguous { day_first: date, .. }, Some(Order::DayFirst))
            | (DateCell::Ambiguous { month_first: date, .. }, Some(Order::MonthFirst)) => {
                return Some(date);
            }
            (DateCell::Ambiguous { .. }, None) => notes.push(Note::AmbiguousDate),
            (DateCell::Unreadable, _) => notes.push(Note::UnreadableDate),
            (DateCell::Missing, _) => {}
        }
        None
    }
}
