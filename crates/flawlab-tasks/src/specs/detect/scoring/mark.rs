//! The mark of one verdict, and the outcome of a pair.

/// Holds a model's verdict on one function beside the function's label.
#[derive(Debug, Clone, Copy)]
pub struct DetectionMark {
    pub vulnerable: bool,
    pub flagged: bool,
    /// The score is infinite in the mark of a missing answer.
    pub score: Option<f64>,
    /// There was no answer. `flagged` is then the wrong verdict, but it is no flag and no half of a
    /// correct or reversed pair.
    pub abstained: bool,
}

impl DetectionMark {
    pub fn is_real_flag(&self) -> bool {
        self.flagged && !self.abstained
    }
}

/// Says what a model made of a vulnerable function and its fix.
#[derive(Debug, Clone, Copy)]
pub enum PairOutcome {
    Correct,
    Reversed,
    BothFlagged,
    BothCleared,
    Unanswered,
}

impl PairOutcome {
    pub const COUNT: usize = 5;

    pub fn of(flawed: &DetectionMark, fixed: &DetectionMark) -> Self {
        if flawed.abstained || fixed.abstained {
            return Self::Unanswered;
        }
        match (flawed.flagged, fixed.flagged) {
            (true, false) => Self::Correct,
            (false, true) => Self::Reversed,
            (true, true) => Self::BothFlagged,
            (false, false) => Self::BothCleared,
        }
    }
}
