//! The second pass over a file: its rows become samples.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::thread;

use flawlab_core::Sample;

use super::kept::KeptColumns;
use super::language::PairLanguages;
use super::pipeline::Pipeline;
use super::plan::ReadPlan;
use super::row::Row;
use super::sample::{NotedSample, Rejected};
use crate::container::{self, RawRow, Selection};
use crate::error::{FileError, Place, RowError};
use crate::layout::{Field, Pairs};
use crate::pairs::split_off_fix;
use crate::source::DataFile;
use crate::summary::{Dropped, Note, SummaryBuilder};
use crate::value::names::split_in_path;
use crate::{ReadOptions, value};

/// Reads one file's samples as its plan says.
pub struct FileReader<'a> {
    pub plan: &'a ReadPlan,
    pub options: &'a ReadOptions,
    /// The file's name, when the data set has several files.
    pub name: Option<&'a str>,
    /// The split that the file's name gives.
    pub split: Option<&'static str>,
}

/// A row's place, and its sample or why it has none.
type Converted = (Place, Result<NotedSample, Rejected>);

impl FileReader<'_> {
    pub fn read(
        &self,
        input: &DataFile,
        summary: &mut SummaryBuilder,
        pair_languages: &mut PairLanguages,
        take: &mut dyn FnMut(Sample),
    ) -> Result<(), FileError> {
        let kept = KeptColumns::new(&self.options.keep, self.plan);
        let mut columns = self.plan.mapping.columns_for(Field::all());
        columns.extend(kept.sources());
        let is_header = |columns: &[String]| self.plan.choice.recognises(columns);
        let selection = Selection { columns: Some(&columns), values: None, is_header: &is_header };
        let convert = |record: &RawRow| (record.place, self.sample(record, &kept));
        let mut emitter = Emitter {
            reader: self,
            summary,
            pair_languages,
            take,
            ids: HashSet::new(),
            held: None,
        };
        thread::scope(|scope| {
            let mut pipeline = Pipeline::new(scope, &convert);
            container::scan(input, &selection, &mut |record| {
                let bytes = record.approximate_bytes();
                pipeline.push(record, bytes)?.into_iter().try_for_each(|row| emitter.add(row))?;
                Ok(ControlFlow::Continue(()))
            })?;
            pipeline.finish().try_for_each(|row| emitter.add(row))
        })?;
        emitter.emit_held();
        Ok(())
    }

    /// Does all the work on a row that needs no other row.
    fn sample(&self, record: &RawRow, kept: &KeptColumns) -> Result<NotedSample, Rejected> {
        let cells = record.cells.as_ref().map_err(|cause| Rejected::Bad(cause.clone()))?;
        let NotedSample { mut sample, language, mut notes } =
            Row { cells, plan: self.plan }.sample(&self.options.limits)?;
        sample.columns = kept.of(cells);
        let in_file = |id| if let Some(name) = self.name { format!("{name}:{id}") } else { id };
        let id = self.plan.mapping.id(cells).filter(|_| self.plan.uses_file_ids);
        sample.id = in_file(id.unwrap_or_else(|| record.place.row.to_string()));
        // Files number their pairs alike. But a half that is alone here may meet its other there.
        let is_alone = |pair: &String| self.plan.single_row_pairs.contains(pair);
        sample.pair = sample.pair.map(|pair| if is_alone(&pair) { pair } else { in_file(pair) });

        let heading = record.heading.as_deref().unwrap_or_default();
        let split = split_in_path(heading).or(self.split);
        sample.split = sample.split.or_else(|| split.map(Into::into));
        if sample.cwe.is_empty() && heading.to_lowercase().starts_with("cwe") {
            sample.cwe = value::cwes(&heading.into());
        }
        self.inspect_code(&mut sample, &mut notes);
        if record.is_not_utf8 {
            notes.push(Note::NotUtf8);
        }
        Ok(NotedSample { sample, language, notes })
    }

    /// Derives the lines and the notes that depend on the sample's language.
    fn inspect_code(&self, sample: &mut Sample, notes: &mut Vec<Note>) {
        notes.retain(|note| !matches!(note, Note::WhitespaceOnlyFix | Note::UnbalancedBraces));
        if let Some(fixed) = sample.fixed.as_ref().filter(|_| sample.label != Some(false)) {
            if self.plan.derives_lines() {
                sample.lines = sample.source().changed_lines(fixed);
            }
            // The summary compares the halves of a pair.
            let is_unpaired = sample.pair.is_none() && self.pairs() != Pairs::InRow;
            if is_unpaired && sample.source().same_body(fixed) {
                notes.push(Note::WhitespaceOnlyFix);
            }
        }
        notes.extend(malformed(sample));
    }

    fn pairs(&self) -> Pairs {
        self.plan.mapping.layout.pairs
    }

    /// Makes two neighbouring samples a pair if the layout says so.
    fn pair_up(&self, last: &mut Sample, next: &mut Sample) {
        if self.pairs() == Pairs::Alternate && (last.label, next.label) == (Some(true), Some(false))
        {
            last.pair = Some(last.id.clone());
            next.pair = Some(last.id.clone());
        }
    }

    /// Finds the lines of the flawed half of a pair, given both halves in either order.
    fn derive_lines(&self, last: &mut Sample, next: &mut Sample) {
        let (flawed, fixed) = match (last.label, next.label) {
            (Some(true), Some(false)) => (last, next),
            (Some(false), Some(true)) => (next, last),
            _ => return,
        };
        if self.plan.derives_lines() {
            flawed.lines = flawed.source().changed_lines(&fixed.code);
        }
    }

    fn locate(&self, place: Place) -> String {
        self.name.map_or_else(|| place.to_string(), |name| format!("{name} {place}"))
    }
}

fn malformed(sample: &Sample) -> Option<Note> {
    // A task with tests is a prompt, which leaves its function open.
    (sample.tests.is_none() && !sample.source().is_balanced()).then_some(Note::UnbalancedBraces)
}

/// Counts converted rows and passes their samples on.
struct Emitter<'a> {
    reader: &'a FileReader<'a>,
    summary: &'a mut SummaryBuilder,
    pair_languages: &'a mut PairLanguages,
    take: &'a mut dyn FnMut(Sample),
    /// The ids so far, if bad rows are skipped. Otherwise the first pass has refused a repeated id.
    ids: HashSet<String>,
    /// The last row and its sample, held back since the next row may be its other half.
    held: Option<(Place, NotedSample)>,
}

impl Emitter<'_> {
    fn add(&mut self, (place, mut converted): Converted) -> Result<(), FileError> {
        let options = self.reader.options;
        if let Ok(noted) = &converted
            && options.skip_bad_rows
            && !self.ids.insert(noted.sample.id.clone())
        {
            converted = Err(Rejected::Bad(RowError::IdTaken));
        }
        let reader = self.reader;
        let at = || reader.locate(place);
        match converted {
            Ok(mut next) => {
                self.join(place, &mut next);
                self.emit_held();
                self.held = Some((place, next));
            }
            Err(Rejected::Dropped(reason)) => self.summary.drop_row(reason, at),
            Err(Rejected::Bad(cause)) if options.skip_bad_rows => {
                self.summary.drop_row(Dropped::BadRow, || format!("{}: {cause}", at()));
            }
            Err(Rejected::Bad(cause)) => return Err(FileError::Row { place, cause }),
        }
        Ok(())
    }

    /// Relates `next` to the other half of its pair. Both get one language: the surer of the two if
    /// they are neighbours, and else that of the earlier, which has been passed on already.
    fn join(&mut self, place: Place, next: &mut NotedSample) {
        let reader = self.reader;
        if let Some((last_place, last)) = &mut self.held
            && last_place.row + 1 == place.row
        {
            reader.pair_up(&mut last.sample, &mut next.sample);
        }
        // A row that holds both halves lends its id to their pair.
        let own_id = (reader.pairs() == Pairs::InRow).then_some(&next.sample.id);
        let Some(pair) = next.sample.pair.as_ref().or(own_id).cloned() else { return };
        let held = self.held.as_mut().map(|(_, last)| last);
        let mut other_half = held.filter(|last| last.sample.pair.as_ref() == Some(&pair));
        let language = match &other_half {
            Some(last) => last.language.or_surer(next.language),
            None => self.pair_languages.get(&pair).copied().unwrap_or(next.language),
        };
        self.pair_languages.insert(pair, language);
        for half in other_half.as_deref_mut().into_iter().chain([&mut *next]) {
            if half.language.follow(language, &mut half.sample) {
                reader.inspect_code(&mut half.sample, &mut half.notes);
            }
        }
        if let Some(last) = other_half {
            reader.derive_lines(&mut last.sample, &mut next.sample);
        }
    }

    fn emit_held(&mut self) {
        let Some((place, NotedSample { mut sample, language, notes })) = self.held.take() else {
            return;
        };
        let (reader, language) = (self.reader, language.language);
        let wanted = &reader.options.languages;
        if !wanted.is_empty() && !wanted.contains(&language) {
            self.summary.drop_language(language, || reader.locate(place));
            return;
        }
        self.summary.keep_row();
        let fix = if reader.pairs() == Pairs::InRow { split_off_fix(&mut sample) } else { None };
        self.summary.add(&sample, language, &notes);
        (self.take)(sample);
        if let Some(fix) = fix {
            self.summary.add(&fix, language, malformed(&fix).as_slice());
            (self.take)(fix);
        }
    }
}
