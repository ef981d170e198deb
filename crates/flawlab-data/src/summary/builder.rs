//! Builds a [`Summary`] as samples go by.

use std::collections::HashMap;

use flawlab_core::{Sample, Task, counted};
use flawlab_lang::Language;
use strum::VariantArray;

use super::notes::{Dropped, Note};
use super::{NoteSummary, Summary};
use crate::text::first_few;

/// At most this many ids or places are kept for one count.
const MAX_LISTED: usize = 1_000;

/// What has been seen of one pair.
#[derive(Default)]
struct Pair {
    /// The position of its vulnerable sample, or else of its first.
    position: u64,
    /// The id of that sample.
    id: String,
    safe_body: Option<u64>,
    vulnerable_body: Option<u64>,
    samples: u32,
}

/// Counts rows and samples as they are read.
pub struct SummaryBuilder {
    pub summary: Summary,
    pairs: HashMap<String, Pair>,
    /// How many samples hold the ground truth of each of [`Task::STANDARD`].
    tasks: Vec<u64>,
}

impl SummaryBuilder {
    pub fn new(source: &str) -> Self {
        let summary = Summary { source: source.to_owned(), ..Summary::default() };
        Self { summary, pairs: HashMap::new(), tasks: vec![0; Task::STANDARD.len()] }
    }

    pub fn keep_row(&mut self) {
        self.summary.rows += 1;
        self.summary.kept += 1;
    }

    /// Counts a dropped row. `place` is called only if the row is among those that are listed.
    pub fn drop_row(&mut self, reason: Dropped, place: impl FnOnce() -> String) {
        let key = reason.key();
        self.summary.rows += 1;
        *self.summary.dropped.entry(key.into()).or_default() += 1;
        let places = self.summary.dropped_rows.entry(key.into()).or_default();
        if places.len() < MAX_LISTED {
            places.push(place());
        }
    }

    /// Counts a row that `--language` leaves out.
    pub fn drop_language(&mut self, language: Language, place: impl FnOnce() -> String) {
        self.drop_row(Dropped::OtherLanguage, place);
        *self.summary.dropped_languages.entry(language).or_default() += 1;
    }

    pub fn add_transforms(&mut self, transforms: impl Iterator<Item = &'static str>) {
        for transform in transforms {
            if !self.summary.transforms.iter().any(|known| known == transform) {
                self.summary.transforms.push(transform.to_owned());
            }
        }
    }

    pub fn add(&mut self, sample: &Sample, language: Language, notes: &[Note]) {
        let summary = &mut self.summary;
        summary.samples += 1;
        *summary.languages.entry(language).or_default() += 1;
        match sample.label {
            Some(true) => summary.vulnerable += 1,
            Some(false) => summary.safe += 1,
            None => summary.unlabelled += 1,
        }
        if let Some(name) = &sample.split {
            let split = summary.splits.entry(name.clone()).or_default();
            split.samples += 1;
            split.vulnerable += u64::from(sample.label == Some(true));
        }
        for (count, &task) in self.tasks.iter_mut().zip(Task::STANDARD.iter()) {
            *count += u64::from(flawlab_tasks::spec(task).has_truth(sample));
        }

        if let Some(name) = &sample.pair {
            let pair = self.pairs.entry(name.clone()).or_default();
            if pair.samples == 0 || sample.label == Some(true) {
                pair.position = summary.samples;
                pair.id = sample.id.clone();
            }
            pair.samples = pair.samples.saturating_add(1);
            if let Some(label) = sample.label {
                let body = if label { &mut pair.vulnerable_body } else { &mut pair.safe_body };
                *body = Some(sample.source().body_hash() as u64);
            }
        } else if sample.fixed.is_some() && sample.label != Some(false) {
            summary.with_fix += 1;
        }
        for note in notes {
            self.note(*note, &sample.id);
        }
    }

    fn note(&mut self, note: Note, id: &str) {
        let noted = self.summary.notes.entry(note.key().into()).or_default();
        noted.count += 1;
        if noted.ids.len() < MAX_LISTED {
            noted.ids.push(id.to_owned());
        }
    }

    pub fn finish(mut self) -> Summary {
        let mut pairs: Vec<_> = std::mem::take(&mut self.pairs).into_values().collect();
        pairs.sort_unstable_by_key(|pair| pair.position);
        for Pair { id, safe_body, vulnerable_body, samples, .. } in pairs {
            let (Some(safe), Some(vulnerable), 2) = (safe_body, vulnerable_body, samples) else {
                self.note(Note::BrokenPair, &id);
                continue;
            };
            self.summary.pairs += 1;
            if safe == vulnerable {
                self.note(Note::WhitespaceOnlyFix, &id);
            }
        }

        let mut summary = self.summary;
        let names = Task::STANDARD.iter().map(|task| task.name().to_owned());
        summary.tasks = names.zip(self.tasks).collect();
        let mut layouts: Vec<_> = summary.files.iter().map(|file| file.layout.as_str()).collect();
        layouts.sort_unstable();
        layouts.dedup();
        summary.layout = layouts.join(", ");
        summary.warnings = losses(&summary);
        summary
    }
}

/// Returns a warning for each way in which rows, or parts of rows, were lost.
fn losses(summary: &Summary) -> Vec<String> {
    let mut warnings = Vec::new();
    for reason in Dropped::VARIANTS {
        if let Some(&count) = summary.dropped.get(reason.key())
            && let Some(places) = summary.dropped_rows.get(reason.key())
        {
            let (rows, places) = (counted(count, "row"), first_few(places, count));
            warnings.push(format!("dropped {rows}: {}: {places}", reason.explanation()));
        }
    }
    for note in Note::VARIANTS.iter().filter(|note| note.is_loss()) {
        if let Some(NoteSummary { count, ids }) = summary.notes.get(note.key()) {
            let (samples, ids) = (counted(count, "sample"), first_few(ids, *count));
            warnings.push(format!("in {samples}, {}: id {ids}", note.explanation()));
        }
    }
    warnings
}
