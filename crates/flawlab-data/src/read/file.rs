//! The second pass over a file: its rows become samples.

use std::collections::HashSet;
use std::ops::ControlFlow;

use flawlab_code::changed_lines;
use flawlab_core::Sample;

use super::row::{Noted, Rejected, Row};
use super::survey::Plan;
use crate::container::{self, Record, Request};
use crate::error::Fault;
use crate::layout::{Choice, Pairs};
use crate::pairs::split_off_fix;
use crate::source::Input;
use crate::summary::{Dropped, Note, Tally};
use crate::value::names::split_in_path;
use crate::{ReadOptions, value};

pub struct FileReader<'a> {
    pub input: &'a Input,
    pub plan: &'a Plan,
    pub options: &'a ReadOptions,
    /// `FILE:`, when the data set has several files.
    pub prefix: String,
    /// The split that the file's name gives.
    pub split: Option<&'static str>,
}

impl FileReader<'_> {
    pub fn read(
        &self,
        choice: &Choice,
        tally: &mut Tally,
        take: &mut dyn FnMut(Sample),
    ) -> Result<(), Fault> {
        let columns = self.plan.mapping.wanted_columns();
        let is_header = |columns: &[String]| choice.recognises(columns);
        let request = Request { columns: Some(&columns), is_header: &is_header };
        // The survey has refused a repeated id, unless bad rows are to be skipped.
        let mut ids = self.options.skip_bad_rows.then(HashSet::new);
        // One sample is held back, since the next row may be its other half.
        let mut held: Option<(u64, Noted)> = None;

        container::scan(self.input, &request, &mut |record| {
            let place = record.place;
            let noted = self.sample(record).and_then(|noted| {
                match ids.as_mut().is_none_or(|ids| ids.insert(noted.sample.id.clone())) {
                    true => Ok(noted),
                    false => Err(Rejected::Bad("its id is that of an earlier row".into())),
                }
            });
            let at = || format!("{}{place}", self.prefix.replace(':', " "));
            match noted {
                Ok(mut next) => {
                    tally.keep_row();
                    if let Some((row, mut last)) = held.take() {
                        self.join(&mut last.sample, &mut next.sample, row + 1 == place.row);
                        self.emit(last, tally, take);
                    }
                    held = Some((place.row, next));
                }
                Err(Rejected::Dropped(reason)) => tally.drop_row(reason, at),
                Err(Rejected::Bad(cause)) if self.options.skip_bad_rows => {
                    tally.drop_row(Dropped::BadRow, || format!("{}: {cause}", at()));
                }
                Err(Rejected::Bad(cause)) => return Err(Fault::Row { place, cause }),
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if let Some((_, last)) = held {
            self.emit(last, tally, take);
        }
        Ok(())
    }

    fn sample(&self, record: Record<'_>) -> Result<Noted, Rejected> {
        let cells = record.cells.map_err(Rejected::Bad)?;
        let Noted { mut sample, mut notes } =
            Row { cells: &cells, plan: self.plan }.sample(&self.options.limits)?;
        let id = self.plan.mapping.id(&cells).filter(|_| self.plan.own_ids);
        sample.id =
            format!("{}{}", self.prefix, id.unwrap_or_else(|| record.place.row.to_string()));
        sample.pair = sample.pair.map(|pair| format!("{}{pair}", self.prefix));

        let heading = record.heading.unwrap_or_default();
        sample.split =
            sample.split.or_else(|| split_in_path(heading).or(self.split).map(Into::into));
        if sample.cwe.is_empty() && heading.to_lowercase().starts_with("cwe") {
            sample.cwe = value::cwes(&heading.into());
        }
        if let Some(fixed) = &sample.fixed
            && sample.label != Some(false)
            && self.plan.derives_lines()
        {
            sample.lines = changed_lines(&sample.code, fixed);
        }
        notes.extend(record.recoded.then_some(Note::NotUtf8));
        Ok(Noted { sample, notes })
    }

    /// Makes two neighbouring samples a pair if the layout says so, and finds the flawed half's
    /// lines if they are one.
    fn join(&self, last: &mut Sample, next: &mut Sample, is_next_row: bool) {
        let labels = (last.label, next.label);
        if self.plan.mapping.layout.pairs == Pairs::Alternate
            && is_next_row
            && labels == (Some(true), Some(false))
        {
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

    fn emit(&self, noted: Noted, tally: &mut Tally, take: &mut dyn FnMut(Sample)) {
        let Noted { mut sample, notes } = noted;
        let in_row = self.plan.mapping.layout.pairs == Pairs::InRow;
        let fix = if in_row { split_off_fix(&mut sample) } else { None };
        tally.add(&sample, &notes);
        take(sample);
        if let Some(fix) = fix {
            tally.add(&fix, &[]);
            take(fix);
        }
    }
}
