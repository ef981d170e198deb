//! The text of `flawlab data stats`.

use std::fmt;

use flawlab_core::{TEST, TRAIN, Task, VALIDATION, counted, printable};

use super::notes::Note;
use super::{Summary, counts_by_language};
use crate::text::first_few;

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dropped = self.dropped.iter().map(|(reason, count)| format!("{count} {reason}"));
        let count_of = |task: &Task| self.tasks.get(task.name()).copied().unwrap_or(0);
        let tasks: Vec<_> = Task::STANDARD
            .iter()
            .map(|task| format!("{} {}", task.name(), count_of(task)))
            .collect();
        let notes = self.notes.iter().map(|(key, noted)| {
            let (count, ids) = (counted(noted.count, "sample"), first_few(&noted.ids, noted.count));
            let explanation = key.parse().map_or(key.as_str(), |note: Note| note.explanation());
            format!("{count}: {explanation} (id {ids})")
        });
        let files = self.files.iter().map(|file| {
            format!("{}: {}, SHA-256 {}", file.name, counted(file.rows, "row"), file.sha256)
        });
        let lost: u64 = self.dropped.values().sum();
        let sections: [(&str, Vec<String>); 13] = [
            ("Data", vec![self.source.clone()]),
            ("Layout", vec![self.layout.clone()]),
            ("Files", files.collect()),
            ("Rows", vec![format!("{} read = {} kept + {lost} dropped", self.rows, self.kept)]),
            ("Dropped", dropped.collect()),
            ("Samples", vec![self.classes()]),
            ("Languages", vec![counts_by_language(&self.languages)]),
            ("Pairs", vec![self.pairs_and_fixes()]),
            ("Splits", self.split_lines()),
            ("Tasks", vec![tasks.join(", ")]),
            ("Transforms", self.transforms.clone()),
            ("Notes", notes.collect()),
            ("Warnings", self.warnings.clone()),
        ];
        for (heading, lines) in sections {
            for (index, line) in lines.iter().enumerate() {
                writeln!(out, "{:<12}{}", if index == 0 { heading } else { "" }, printable(line))?;
            }
        }
        Ok(())
    }
}

impl Summary {
    fn classes(&self) -> String {
        let Self { samples, vulnerable, safe, unlabelled, .. } = *self;
        if unlabelled == samples {
            return format!("{samples}, all unlabelled");
        }
        let share = 100.0 * vulnerable as f64 / (vulnerable + safe) as f64;
        let rest =
            if unlabelled > 0 { format!(", {unlabelled} unlabelled") } else { String::new() };
        format!("{samples}: {vulnerable} vulnerable ({share:.1}%), {safe} safe{rest}")
    }

    fn pairs_and_fixes(&self) -> String {
        match self.with_fix {
            0 => self.pairs.to_string(),
            more => format!("{}, and {more} more with --paired", self.pairs),
        }
    }

    fn split_lines(&self) -> Vec<String> {
        let mut splits: Vec<_> = self.splits.iter().collect();
        let standard = [TRAIN, VALIDATION, TEST];
        splits
            .sort_by_key(|(name, _)| standard.iter().position(|s| s == name).unwrap_or(usize::MAX));
        let line = |(name, split): (&String, &super::SplitSummary)| {
            format!("{name}: {}, {} vulnerable", counted(split.samples, "sample"), split.vulnerable)
        };
        splits.into_iter().map(line).collect()
    }
}
