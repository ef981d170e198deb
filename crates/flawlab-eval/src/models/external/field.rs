//! The parts of an answer that a column can hold.

use flawlab_core::Task;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Id,
    /// The sample's place in the data, counted from 0.
    Position,
    Text,
    Label,
    /// Higher for more vulnerable.
    Score,
    /// How sure the model is of its own verdict, whichever that is.
    Confidence,
    /// The log-odds of being vulnerable.
    Logit,
    Severity,
    Lines,
    Ranking,
    Description,
    Code,
    Task,
    Repeat,
    Variant,
    Outcome,
    Reason,
    FinishReason,
    Model,
}

impl Field {
    pub const NAMED: [(Self, &str); 19] = [
        (Self::Id, "id"),
        (Self::Position, "position"),
        (Self::Text, "text"),
        (Self::Label, "label"),
        (Self::Score, "score"),
        (Self::Confidence, "confidence"),
        (Self::Logit, "logit"),
        (Self::Severity, "severity"),
        (Self::Lines, "lines"),
        (Self::Ranking, "ranking"),
        (Self::Description, "description"),
        (Self::Code, "code"),
        (Self::Task, "task"),
        (Self::Repeat, "repeat"),
        (Self::Variant, "variant"),
        (Self::Outcome, "outcome"),
        (Self::Reason, "reason"),
        (Self::FinishReason, "finish_reason"),
        (Self::Model, "model"),
    ];

    /// The three ways to give a score.
    pub const SCORES: [Self; 3] = [Self::Score, Self::Confidence, Self::Logit];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].1
    }

    /// The field that answers `task` with no text to read.
    pub fn answering(task: Task) -> Self {
        match task {
            Task::Detect => Self::Label,
            Task::Assess => Self::Severity,
            Task::Locate => Self::Lines,
            Task::Describe => Self::Description,
            Task::Complete => Self::Code,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_are_in_the_order_of_the_enum() {
        assert!(Field::NAMED.iter().enumerate().all(|(at, (field, _))| *field as usize == at));
    }
}
