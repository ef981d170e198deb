//! The parts of an answer that a column can hold.

use flawlab_core::Task;
use strum::IntoEnumIterator;

/// One part of an answer. Its name is a key of `--answer-map` and of a program's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[derive(strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Id,
    /// The sample's place in the data, counted from 0.
    Position,
    /// The model's reply in its own words.
    Text,
    Label,
    /// A number that is higher for more vulnerable code.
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
    /// The answer to a task whose field is none of the above. The task's reader reads the cell.
    #[strum(disabled)]
    TaskSpecific(Task),
    Task,
    Repeat,
    Variant,
    Outcome,
    Reason,
    FinishReason,
    Model,
}

impl Field {
    /// The three ways to give a score.
    pub const SCORES: [Self; 3] = [Self::Score, Self::Confidence, Self::Logit];

    /// Every field, with those that only one task knows at the end.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter().chain(Self::task_specific())
    }

    /// The fields that only one task knows.
    pub fn task_specific() -> impl Iterator<Item = Self> {
        Task::iter().map(Self::answering).filter(|field| field.is_task_specific())
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|field| field.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::TaskSpecific(task) => flawlab_tasks::spec(task).answer_field(),
            common => common.into(),
        }
    }

    /// The field that answers `task`, as opposed to a reply in which the answer must be found.
    pub fn answering(task: Task) -> Self {
        let name = flawlab_tasks::spec(task).answer_field();
        Self::iter().find(|field| field.name() == name).unwrap_or(Self::TaskSpecific(task))
    }

    pub fn is_task_specific(self) -> bool {
        matches!(self, Self::TaskSpecific(_))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_is_answered_by_a_field_with_the_name_that_it_gives() {
        for task in Task::iter() {
            let name = flawlab_tasks::spec(task).answer_field();
            assert_eq!(Field::from_name(name), Some(Field::answering(task)), "{task}");
        }
    }
}
