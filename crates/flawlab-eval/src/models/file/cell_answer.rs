//! Answers in a form that can be compared, and how often two columns of them agree.

use flawlab_core::{Answer, Outcome, Sample, Task};
use flawlab_tasks::read::Ending;
use flawlab_tasks::{read_text, spec};

use super::sample_index::without_whitespace;
use crate::models::external::Field;

/// The answer that one cell gives. Two spellings of the same answer are equal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CellAnswer {
    Blank,
    Unreadable,
    /// The model refused, or the reply did not end.
    Failed,
    /// A verdict, where `true` means vulnerable.
    Verdict(bool),
    /// Any other answer, in one fixed spelling.
    Other(String),
}

impl CellAnswer {
    pub fn of(task: Task, answer: &Answer) -> Self {
        if !matches!(answer.outcome, Outcome::Answered | Outcome::Unparsable) {
            return Self::Failed;
        }
        let spelling = match Field::answering(task) {
            Field::Label => {
                let verdict = answer.label.map(Self::Verdict);
                return verdict.or(answer.score.map(Self::of_score)).unwrap_or(Self::Unreadable);
            }
            Field::Lines => answer.lines.clone().map(|mut lines| {
                lines.sort_unstable();
                format!("{lines:?}")
            }),
            Field::Description => answer.description.as_deref().map(|text| {
                // A reference is often saved in lower case, or split into tokens.
                text.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
            }),
            Field::Code => {
                answer.code.as_deref().or(answer.text.as_deref()).map(without_whitespace)
            }
            _ => spec(task).reply_text(answer),
        };
        spelling.map_or(Self::Unreadable, Self::Other)
    }

    /// The verdict of a probability that is flagged from 0.5.
    pub fn of_score(score: f64) -> Self {
        Self::Verdict(score >= 0.5)
    }

    /// The answer that a cell would give if it held a copy of the truth about `sample`.
    pub fn truth(task: Task, sample: &Sample) -> Self {
        let Some(truth) = spec(task).truth(sample) else { return Self::Blank };
        match Self::of(task, &truth) {
            // A copy goes through the task's reader, which may keep only a part of it.
            Self::Other(text) if Field::answering(task).is_task_specific() => {
                Self::of(task, &read_text(task, &text, Ending::Finished, &sample.code))
            }
            truth => truth,
        }
    }

    fn is_given(&self) -> bool {
        matches!(self, Self::Verdict(_) | Self::Other(_))
    }
}

/// How a column compares with a reference, in the rows where the reference gives an answer and the
/// column is not blank.
#[derive(Debug, Clone, Copy, Default)]
pub struct Agreement {
    pub same: usize,
    pub different: usize,
    pub unreadable: usize,
}

impl Agreement {
    pub fn of(answers: &[CellAnswer], reference: &[CellAnswer]) -> Self {
        let mut counts = Self::default();
        let rows = answers.iter().zip(reference);
        for (answer, reference) in rows.filter(|(_, reference)| reference.is_given()) {
            match answer {
                CellAnswer::Blank => {}
                CellAnswer::Unreadable => counts.unreadable += 1,
                _ if answer == reference => counts.same += 1,
                _ => counts.different += 1,
            }
        }
        counts
    }

    pub fn rows(self) -> usize {
        self.same + self.different + self.unreadable
    }

    /// Whether the column is right in every row.
    pub fn is_exact(self) -> bool {
        self.same > 0 && self.same == self.rows()
    }

    /// Whether the column is right wherever it can be read.
    pub fn is_never_wrong(self) -> bool {
        self.same > 0 && self.different == 0
    }

    /// Whether at most a tenth differs. A copy of the truth stays this close when some of the
    /// data's labels were corrected since.
    pub fn is_close(self) -> bool {
        self.same > 0 && self.different * 10 <= self.same + self.different
    }
}
