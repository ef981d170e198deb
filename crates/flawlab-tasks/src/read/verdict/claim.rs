//! What a clause can claim about the code.

use super::clause::Subject;
use super::lexicon::FlawKinds;

/// How directly a claim gives a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Directness {
    /// "It is vulnerable", "there is no overflow".
    Direct,
    /// "This leads to an overflow", "the check prevents it".
    Implied,
    /// "To fix this vulnerability…"
    Presupposed,
}

impl Directness {
    pub fn direct_unless(implied: bool) -> Self {
        if implied { Self::Implied } else { Self::Direct }
    }
}

/// A finding, which says that something is vulnerable, or a denial, which says that it is not.
#[derive(Debug, Clone, Copy)]
pub struct Claim {
    pub vulnerable: bool,
    pub subject: Subject,
    /// The flaws that are meant. The set is empty for any flaw.
    pub kinds: FlawKinds,
    pub directness: Directness,
    /// It is hedged, or depends on a condition.
    pub tentative: bool,
}
