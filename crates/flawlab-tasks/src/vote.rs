//! Electing one answer from several to the same question.

use flawlab_core::Answer;

/// An answer, and how much it counts.
pub struct Ballot {
    pub answer: Answer,
    pub weight: f64,
}

/// The share of the weight whose answers pass `is_for`.
pub(crate) fn share(ballots: &[Ballot], is_for: impl Fn(&Answer) -> bool) -> f64 {
    let weight = |sum, ballot: &Ballot| sum + ballot.weight;
    let in_favour = ballots.iter().filter(|ballot| is_for(&ballot.answer)).fold(0.0, weight);
    in_favour / ballots.iter().fold(0.0, weight)
}

/// The first answer of the `choice` with the most weight. A tie goes to the earlier ballot, which
/// favours no answer.
pub(crate) fn plurality<C: PartialEq>(
    ballots: &[Ballot],
    choice: impl Fn(&Answer) -> C,
) -> Option<&Answer> {
    let choices = Vec::from_iter(ballots.iter().map(|ballot| choice(&ballot.answer)));
    let support = |position: usize| -> f64 {
        let agreeing =
            ballots.iter().zip(&choices).filter(|(_, other)| **other == choices[position]);
        agreeing.map(|(ballot, _)| ballot.weight).sum()
    };
    let supports = (0..ballots.len()).rev().map(|position| (position, support(position)));
    let (winner, _) = supports.max_by(|(_, one), (_, other)| one.total_cmp(other))?;
    Some(&ballots[winner].answer)
}

#[cfg(test)]
mod tests {
    use flawlab_core::Task;

    use super::*;
    use crate::spec;

    fn elect<const N: usize>(task: Task, answers: [Answer; N]) -> Answer {
        spec(task).vote(&answers.map(|answer| Ballot { answer, weight: 1.0 })).unwrap()
    }

    #[test]
    fn a_verdicts_score_is_the_share_that_flags() {
        let elected = elect(Task::Detect, [true, false, false, false].map(Answer::verdict));
        assert_eq!((elected.label, elected.score), (Some(false), Some(0.25)));
        for first in [true, false] {
            let tied = elect(Task::Detect, [first, !first].map(Answer::verdict));
            assert_eq!((tied.label, tied.score), (Some(first), Some(0.5)));
        }
    }

    #[test]
    fn each_line_is_voted_on_by_itself() {
        let elected =
            elect(Task::Locate, [vec![4, 2], vec![2, 9], vec![4, 2]].map(Answer::flagging));
        assert_eq!((elected.lines, elected.ranking), (Some(vec![2, 4]), Some(vec![2, 4, 9])));
    }

    #[test]
    fn the_commonest_class_wins() {
        let elected =
            elect(Task::Classify, ["CWE-1", "CWE-2", "CWE-3", "CWE-2"].map(Answer::naming_cwe));
        assert_eq!(elected.cwe.as_deref(), Some("CWE-2"));
    }
}
