//! Whether a program's scores are the probability of "vulnerable", or its confidence in each verdict.

use flawlab_core::Answer;
use flawlab_core::generator::Observed;

/// What a program's scores mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// Higher means more vulnerable, whatever the verdict is.
    Probability,
    /// Higher means surer of the verdict, so the score of a "safe" must be turned round.
    Confidence,
}

impl Scale {
    /// What a run records about it. The usual scale needs no record.
    pub fn observed(self) -> Option<Observed> {
        (self == Self::Confidence)
            .then(|| Observed { scores_are_confidences: true, ..Observed::default() })
    }
}

/// What the scores of one series have shown so far, over all attempts at it.
#[derive(Debug, Clone, Copy, Default)]
pub struct ScaleEvidence {
    /// It is set once the scores leave no doubt.
    pub known: Option<Scale>,
    lowest_flag: Option<f64>,
    /// The highest score that the program has just given to a "safe".
    highest_safe: Option<f64>,
    /// Whether an earlier attempt has stored a "safe" with its score.
    has_stored_safe: bool,
}

impl ScaleEvidence {
    /// `were_confidences` is what the run has recorded about its `stored` answers.
    pub fn from_stored<'a>(
        stored: impl Iterator<Item = &'a Answer>,
        were_confidences: bool,
    ) -> Self {
        let mut evidence = Self::default();
        for answer in stored {
            match (answer.label, answer.score) {
                // It may have been turned round, so it shows neither scale.
                (Some(false), Some(0.0..=0.5)) => evidence.has_stored_safe = true,
                (Some(false), Some(_)) => evidence.known = Some(Scale::Probability),
                _ => evidence.note(answer),
            }
        }
        if were_confidences {
            evidence.known = Some(Scale::Confidence);
        }
        evidence
    }

    /// Takes an answer as the program gave it.
    pub fn note(&mut self, answer: &Answer) {
        let Some(score) = answer.score else { return };
        // A confidence is never below one half.
        if !(0.5..=1.0).contains(&score) {
            self.known = Some(Scale::Probability);
        }
        match answer.label {
            Some(true) => {
                self.lowest_flag = Some(self.lowest_flag.map_or(score, |low| low.min(score)))
            }
            Some(false) => {
                self.highest_safe = Some(self.highest_safe.map_or(score, |high| high.max(score)))
            }
            None => {}
        }
    }

    /// The scale, once the program has ended. It is `None` if no score depends on it, or if the
    /// program ended early and its answers so far could be on either.
    pub fn conclude(&self, has_finished: bool) -> Option<Scale> {
        if self.known.is_some() {
            return self.known;
        }
        let highest_safe = self.highest_safe?;
        if self.lowest_flag.is_some_and(|lowest_flag| lowest_flag <= highest_safe) {
            // No threshold on probabilities would give these verdicts.
            Some(Scale::Confidence)
        } else if self.has_stored_safe {
            Some(Scale::Probability)
        } else {
            has_finished.then_some(Scale::Confidence)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Scores<'a> = &'a [(bool, f64)];

    fn scale(
        stored: Scores<'_>,
        were_confidences: bool,
        fresh: Scores<'_>,
        has_finished: bool,
    ) -> Option<Scale> {
        let answer =
            |&(label, score): &(bool, f64)| Answer { score: Some(score), ..Answer::verdict(label) };
        let stored: Vec<_> = stored.iter().map(answer).collect();
        let mut evidence = ScaleEvidence::from_stored(stored.iter(), were_confidences);
        for fresh in fresh {
            evidence.note(&answer(fresh));
        }
        evidence.conclude(has_finished)
    }

    #[test]
    fn scores_that_are_never_below_one_half_are_confidences() {
        assert_eq!(scale(&[], false, &[(false, 0.6), (true, 0.8)], true), Some(Scale::Confidence));
        assert_eq!(
            scale(&[], false, &[(false, 0.6), (false, 0.2)], true),
            Some(Scale::Probability)
        );
    }

    #[test]
    fn a_program_that_ends_early_settles_only_what_no_threshold_explains() {
        assert_eq!(scale(&[], false, &[(false, 0.6), (true, 0.8)], false), None);
        assert_eq!(scale(&[], false, &[(false, 0.9), (true, 0.8)], false), Some(Scale::Confidence));
    }

    #[test]
    fn a_short_resume_goes_by_the_stored_answers_too() {
        let last = [(false, 0.6)];
        for stored in [[(false, 0.2), (true, 0.8)], [(false, 0.65), (true, 0.8)]] {
            assert_eq!(scale(&stored, false, &last, true), Some(Scale::Probability));
        }
        assert_eq!(scale(&[(false, 0.2), (true, 0.8)], true, &last, true), Some(Scale::Confidence));
        assert_eq!(
            scale(&[(false, 0.2), (true, 0.55)], false, &last, true),
            Some(Scale::Confidence)
        );
    }
}
