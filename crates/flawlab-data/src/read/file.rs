//! The second pass over a file: its rows become samples.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::thread;

use flawlab_code::{changed_lines, is_balanced, same_body};
use flawlab_core::Sample;

use super::pipeline::Pipeline;
use super::row::{Noted, Rejected, Row};
use super::survey::Plan;
use crate::container::{self, Record, Request};
use crate::error::{Fault, Place};
use crate::layout::{Field, Pairs};
use crate::pairs::split_off_fix;
use crate::source::Input;
use crate::summary::{Dropped, Note, Tally};
use crate::value::names::split_in_path;
use crate::{ReadOptions, value};

pub struct FileReader<'a> {
    pub plan: &'a Plan,
    pub options: &'a ReadOptions,
    /// The file's name, when the data set has several files.
    pub name: Option<&'a str>,
    /// The split that the file's name gives.
    pub split: Option<&'static str>,
}

type Converted = (Place, Result<Noted, Rejected>);

impl FileReader<'_> {
    pub fn read(
        &self,
        input: &Input,
        tally: &mut Tally,
        take: &mut dyn FnMut(Sample),
    ) -> Result<(), Fault> {
        let columns = self.plan.mapping.columns_for(Field::all());
        let is_header = |columns: &[String]| self.plan.choice.recognises(columns);
        let request = Request { columns: Some(&columns), values: None, is_header: &is_header };
        let convert = |record: &Record| (record.place, self.sample(record));
        let mut output = Output { reader: self, tally, take, ids: HashSet::new(), held: None };
        thread::scope(|scope| {
            let mut pipeline = Pipeline::new(scope, &convert);
            container::scan(input, &request, &mut |record| {
                let bytes = record.approximate_bytes();
                pipeline.push(record, bytes)?.into_iter().try_for_each(|row| output.add(row))?;
                Ok(ControlFlow::Continue(()))
            })?;
            pipeline.finish().try_for_each(|row| output.add(row))
        })?;
        output.emit_held();
        Ok(())
    }

    /// All the work that needs no other row.
    fn sample(&self, record: &Record) -> Result<Noted, Rejected> {
        let cells = record.cells.as_ref().map_err(|cause| Rejected::Bad(cause.clone()))?;
        let Noted { mut sample, mut notes } =
            Row { cells, plan: self.plan }.sample(&self.options.limits)?;
        let in_file = |id| if let Some(name) = self.name { format!("{name}:{id}") } else { id };
        let id = self.plan.mapping.id(cells).filter(|_| self.plan.own_ids);
        sample.id = in_file(id.unwrap_or_else(|| record.place.row.to_string()));
        // Files number their pairs alike. But a half that is alone here may meet its other there.
        let is_alone = |pair: &String| self.plan.lone_halves.contains(pair);
        sample.pair = sample.pair.map(|pair| if is_alone(&pair) { pair } else { in_file(pair) });

        let heading = record.heading.as_deref().unwrap_or_default();
        let split = split_in_path(heading).or(self.split);
        sample.split = sample.split.or_else(|| split.map(Into::into));
        if sample.cwe.is_empty() && heading.to_lowercase().starts_with("cwe") {
            sample.cwe = value::cwes(&heading.into());
        }
        if let Some(fixed) = sample.fixed.as_ref().filter(|_| sample.label != Some(false)) {
            if self.plan.derives_lines() {
                sample.lines = changed_lines(&sample.code, fixed);
            }
            // The tally compares the halves of a pair.
            let is_unpaired = sample.pair.is_none() && self.pairs() != Pairs::InRow;
            if is_unpaired && same_body(fixed, &sample.code) {
                notes.push(Note::WhitespaceOnlyFix);
            }
        }
        notes.extend(malformed(&sample));
        notes.extend(record.recoded.then_some(Note::NotUtf8));
        Ok(Noted { sample, notes })
    }

    fn pairs(&self) -> Pairs {
        self.plan.mapping.layout.pairs
    }

    /// Makes two neighbouring samples a pair if the layout says so, and finds the flawed half's
    /// lines if they are one.
    fn join(&self, last: &mut Sample, next: &mut Sample, is_next_row: bool) {
        let labels = (last.label, next.label);
        if self.pairs() == Pairs::Alternate && is_next_row && labels == (Some(true), Some(false)) {
            last.pair = Some(last.id.clone());
            next.pair = Some(last.id.clone());
        }
        let (flawed, fixed) = match labels {
            (Some(true), Some(false)) => (last, next),
            (Some(false), Some(true)) => (next, last),
            _ => return,
        };
        if flawed.pair.is_some() && flawed.pair == fixed.pair && self.plan.derives_lines() {
            flawed.lines = changed_lines(&flawed.code, &fixed.code);
        }
    }
}

fn malformed(sample: &Sample) -> Option<Note> {
    (!is_balanced(&sample.code)).then_some(Note::UnbalancedBraces)
}

/// Counts converted rows and passes their samples on.
struct Output<'a> {
    reader: &'a FileReader<'a>,
    tally: &'a mut Tally,
    take: &'a mut dyn FnMut(Sample),
    /// Only kept when bad rows are skipped. Otherwise the survey has refused a repeated id.
    ids: HashSet<String>,
    /// The last row and its sample, held back since the next row may be its other half.
    held: Option<(u64, Noted)>,
}

impl Output<'_> {
    fn add(&mut self, (place, mut converted): Converted) -> Result<(), Fault> {
        let FileReader { name, options, .. } = self.reader;
        if let Ok(noted) = &converted
            && options.skip_bad_rows
            && !self.ids.insert(noted.sample.id.clone())
        {
            converted = Err(Rejected::Bad("its id is that of an earlier row".into()));
        }
        let at = || name.map_or_else(|| place.to_string(), |name| format!("{name} {place}"));
        match converted {
            Ok(mut next) => {
                self.tally.keep_row();
                if let Some((row, last)) = &mut self.held {
                    self.reader.join(&mut last.sample, &mut next.sample, *row + 1 == place.row);
                }
                self.emit_held();
                self.held = Some((place.row, next));
            }
            Err(Rejected::Dropped(reason)) => self.tally.drop_row(reason, at),
            Err(Rejected::Bad(cause)) if options.skip_bad_rows => {
                self.tally.drop_row(Dropped::BadRow, || format!("{}: {cause}", at()));
            }
            Err(Rejected::Bad(cause)) => return Err(Fault::Row { place, cause }),
        }
        Ok(())
    }

    fn emit_held(&mut self) {
        let Some((_, Noted { mut sample, notes })) = self.held.take() else { return };
        let in_row = self.reader.pairs() == Pairs::InRow;
        let fix = if in_row { split_off_fix(&mut sample) } else { None };
        self.tally.add(&sample, &notes);
        (self.take)(sample);
        if let Some(fix) = fix {
            self.tally.add(&fix, malformed(&fix).as_slice());
            (self.take)(fix);
        }
    }
}
