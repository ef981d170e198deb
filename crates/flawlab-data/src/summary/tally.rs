//! Builds a [`Summary`] as samples go by.

use std::collections::HashMap;

use flawlab_code::body_hash;
use flawlab_core::{Sample, Task};

use super::Summary;

/// How many ids or places stand behind one count.
const MOST_LISTED: usize = 1_000;

#[derive(Debug, Clone, Copy)]
pub enum Dropped {
    EmptyFunction,
    FunctionTooLarge,
    FunctionCut,
    OtherLanguage,
    BadRow,
}

impl Dropped {
    pub(super) const ALL: [Self; 5] = [
        Self::EmptyFunction,
        Self::FunctionTooLarge,
        Self::FunctionCut,
        Self::OtherLanguage,
        Self::BadRow,
    ];

    /// The key in JSON, and the words for people.
    pub(super) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::EmptyFunction => ("empty_function", "the function is empty"),
            Self::FunctionTooLarge => {
                ("function_too_large", "the function is longer than --max-function-bytes")
            }
            Self::FunctionCut => {
                ("function_cut", "a spreadsheet cut the function at 32,767 characters")
            }
            Self::OtherLanguage => ("other_language", "the function is not C or C++"),
            Self::BadRow => ("bad_row", "--skip-bad-rows skipped it"),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Note {
    LinesOutOfRange,
    LinesRenumbered,
    LinesNotFound,
    AmbiguousDate,
    UnreadableDate,
    NotUtf8,
    CodeExtracted,
    WhitespaceOnlyFix,
    UnbalancedBraces,
    BrokenPair,
}

impl Note {
    /// Those that cost a sample some of what its row said, and so deserve a warning.
    const LOSSES: [Self; 4] =
        [Self::LinesOutOfRange, Self::LinesNotFound, Self::AmbiguousDate, Self::UnreadableDate];
    const OTHERS: [Self; 6] = [
        Self::LinesRenumbered,
        Self::NotUtf8,
        Self::CodeExtracted,
        Self::WhitespaceOnlyFix,
        Self::UnbalancedBraces,
        Self::BrokenPair,
    ];

    /// The key in JSON, and the words for people.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::LinesOutOfRange => {
                ("lines_out_of_range", "a flaw line lies outside the function, and is left out")
            }
            Self::LinesRenumbered => (
                "lines_renumbered",
                "flaw line numbers miss the quoted lines, which are used instead",
            ),
            Self::LinesNotFound => {
                ("lines_not_found", "a quoted flaw line is not in the function, and is left out")
            }
            Self::AmbiguousDate => (
                "ambiguous_date",
                "the date could be day-first or month-first, and is left out; write YYYY-MM-DD",
            ),
            Self::UnreadableDate => {
                ("unreadable_date", "the date cannot be read, and is left out; write YYYY-MM-DD")
            }
            Self::NotUtf8 => ("not_utf8", "the row is not UTF-8, and is read as Windows-1252"),
            Self::CodeExtracted => {
                ("code_extracted", "fences or sentences around the code are left out")
            }
            Self::WhitespaceOnlyFix => {
                ("whitespace_only_fix", "the fix changes nothing but whitespace or comments")
            }
            Self::UnbalancedBraces => {
                ("unbalanced_braces", "brackets do not match, so the function is malformed")
            }
            Self::BrokenPair => {
                ("broken_pair", "its pair is not one vulnerable and one safe sample")
            }
        }
    }

    /// The words for a key of [`Summary::notes`].
    pub fn explain(key: &str) -> &str {
        let mut names = Self::LOSSES.into_iter().chain(Self::OTHERS).map(Self::names);
        names.find(|(name, _)| *name == key).map_or(key, |(_, words)| words)
    }
}

#[derive(Default)]
struct Pair {
    /// The position and id of its first sample, or of its vulnerable one.
    first: (u64, String),
    /// Hashes of the bodies of its safe half and of its vulnerable half.
    bodies: [Option<u64>; 2],
    samples: u32,
}

pub struct Tally {
    pub summary: Summary,
    pairs: HashMap<String, Pair>,
    tasks: [u64; Task::ALL.len()],
}

impl Tally {
    pub fn new(source: &str) -> Self {
        let summary = Summary { source: source.to_owned(), ..Summary::default() };
        Self { summary, pairs: HashMap::new(), tasks: Default::default() }
    }

    pub fn keep_row(&mut self) {
        self.summary.rows += 1;
        self.summary.kept += 1;
    }

    pub fn drop_row(&mut self, reason: Dropped, place: impl FnOnce() -> String) {
        let (key, _) = reason.names();
        self.summary.rows += 1;
        *self.summary.dropped.entry(key.into()).or_default() += 1;
        let places = self.summary.dropped_rows.entry(key.into()).or_default();
        places.extend((places.len() < MOST_LISTED).then(place));
    }

    pub fn add_transforms(&mut self, transforms: impl Iterator<Item = &'static str>) {
        for transform in transforms {
            if !self.summary.transforms.iter().any(|known| known == transform) {
                self.summary.transforms.push(transform.to_owned());
            }
        }
    }

    pub fn add(&mut self, sample: &Sample, notes: &[Note]) {
        let summary = &mut self.summary;
        summary.samples += 1;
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
        for (count, task) in self.tasks.iter_mut().zip(Task::ALL) {
            *count += u64::from(sample.has_truth(task));
        }

        if let Some(name) = &sample.pair {
            let pair = self.pairs.entry(name.clone()).or_default();
            if pair.samples == 0 || sample.label == Some(true) {
                pair.first = (summary.samples, sample.id.clone());
            }
            pair.samples = pair.samples.saturating_add(1);
            if let Some(label) = sample.label {
                pair.bodies[usize::from(label)] = Some(body_hash(&sample.code) as u64);
            }
        } else if sample.fixed.is_some() && sample.label != Some(false) {
            summary.with_fix += 1;
        }
        for note in notes {
            self.note(*note, &sample.id);
        }
    }

    fn note(&mut self, note: Note, id: &str) {
        let noted = self.summary.notes.entry(note.names().0.into()).or_default();
        noted.count += 1;
        noted.ids.extend((noted.ids.len() < MOST_LISTED).then(|| id.to_owned()));
    }

    pub fn finish(mut self) -> Summary {
        let mut pairs: Vec<_> = std::mem::take(&mut self.pairs).into_values().collect();
        pairs.sort_unstable_by_key(|pair| pair.first.0);
        for Pair { first: (_, id), bodies, samples } in pairs {
            let ([Some(safe), Some(vulnerable)], 2) = (bodies, samples) else {
                self.note(Note::BrokenPair, &id);
                continue;
            };
            self.summary.pairs += 1;
            if safe == vulnerable {
                self.note(Note::WhitespaceOnlyFix, &id);
            }
        }

        let mut summary = self.summary;
        let names = Task::ALL.map(|task| task.name().to_owned());
        summary.tasks = names.into_iter().zip(self.tasks).collect();
        let mut layouts: Vec<_> = summary.files.iter().map(|file| file.layout.as_str()).collect();
        layouts.sort_unstable();
        layouts.dedup();
        summary.layout = layouts.join(", ");
        summary.warnings = losses(&summary);
        summary
    }
}

fn losses(summary: &Summary) -> Vec<String> {
    let dropped = Dropped::ALL.map(Dropped::names).into_iter().filter_map(|(key, words)| {
        let (count, places) = (*summary.dropped.get(key)?, summary.dropped_rows.get(key)?);
        Some(format!("dropped {}: {words}: {}", counted(count, "row"), first_few(places, count)))
    });
    let noted = Note::LOSSES.map(Note::names).into_iter().filter_map(|(key, words)| {
        let super::Noted { count, ids } = summary.notes.get(key)?;
        Some(format!("in {}, {words}: id {}", counted(*count, "sample"), first_few(ids, *count)))
    });
    dropped.chain(noted).collect()
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn first_few(items: &[String], count: u64) -> String {
    let shown = &items[..items.len().min(3)];
    match count.saturating_sub(shown.len() as u64) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
