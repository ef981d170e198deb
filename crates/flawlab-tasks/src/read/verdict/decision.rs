//! Weighing the claims of a reply against each other.
//!
//! A finding anywhere makes the code vulnerable. Only a claim about the whole code takes it back,
//! and a conclusion outranks what led up to it.

use super::claim::Directness;
use super::clause::Subject;
use super::context::{self, PlacedClaim, Role};
use super::implied;
use super::lexicon::FlawKinds;
use crate::read::choice::{Evidence, Rank};
use crate::read::prose::Sentence;

/// The evidence that each sentence gives, where it gives any that counts.
pub fn weigh(sentences: &[Sentence]) -> Vec<Option<Evidence<bool>>> {
    let mut claims = context::claims(sentences);
    keep_claims_about_code(&mut claims);

    let mut evidence: Vec<Option<Evidence<bool>>> = vec![None; sentences.len()];
    let mut note = |sentence: usize, value, rank| {
        if evidence[sentence].is_none_or(|earlier| earlier.rank <= rank) {
            evidence[sentence] = Some(Evidence::new(value, rank));
        }
    };
    let mut argument = Argument::default();
    let mut has_finding = false;
    let last_concern =
        claims.iter().rfind(|placed| is_concern(placed)).map(|placed| placed.sentence);
    for (index, placed) in claims.iter().enumerate() {
        // "This leads to an overflow. Bound it. That makes the code safe."
        let praises_fix = has_finding && !placed.claim.vulnerable && placed.may_be_about_fix;
        has_finding |= placed.claim.vulnerable && !placed.claim.tentative;
        if placed.claim.directness != Directness::Direct
            || praises_fix
            || is_undercut(placed, claims.get(index + 1), last_concern)
        {
            continue;
        }
        if placed.claim.tentative {
            note(placed.sentence, None, Rank::Doubt);
        } else if let Some(rank) = argument.add(placed) {
            note(placed.sentence, Some(placed.claim.vulnerable), rank);
        }
    }
    if let Some(placed) = implied::claim(&claims) {
        note(placed.sentence, Some(placed.claim.vulnerable), Rank::Implied);
    }
    evidence
}

/// Drops what is said of code in general, and what is called safe once a flaw has been fixed.
fn keep_claims_about_code(claims: &mut Vec<PlacedClaim>) {
    let mut was_fixed = false;
    claims.retain(|placed| {
        was_fixed |= placed.claim.directness == Directness::Presupposed;
        let is_about_fix =
            placed.claim.subject == Subject::Revision || (was_fixed && placed.role == Role::Step);
        placed.claim.subject != Subject::AnyCode && (placed.claim.vulnerable || !is_about_fix)
    });
}

/// Whether a claim points to a flaw, other than in passing.
fn is_concern(placed: &PlacedClaim) -> bool {
    let is_aside =
        placed.claim.subject == Subject::Remark && placed.role == Role::Step && !placed.contrasts;
    placed.claim.vulnerable && placed.claim.kinds != FlawKinds::LEAK && !is_aside
}

/// Whether a claim that one kind of flaw is absent is only a stop on the way to another flaw.
fn is_undercut(
    placed: &PlacedClaim,
    next: Option<&PlacedClaim>,
    last_concern: Option<usize>,
) -> bool {
    if placed.claim.vulnerable
        || (placed.claim.kinds.is_empty() && placed.claim.subject == Subject::WholeCode)
    {
        return false;
    }
    let in_same_sentence = next.is_some_and(|next| {
        next.sentence == placed.sentence
            && is_concern(next)
            && !next.claim.tentative
            && !next.claim.kinds.overlaps(placed.claim.kinds)
    });
    let is_mid_analysis = placed.role == Role::Step && !placed.is_opening();
    let is_one_point =
        placed.is_in_long_analysis() && !placed.is_closing && !placed.claim.kinds.is_empty();
    in_same_sentence || (is_mid_analysis && (is_one_point || last_concern > Some(placed.sentence)))
}

/// What a reply has said so far, in so many words.
#[derive(Default)]
struct Argument<'a> {
    /// The last finding that has not been taken back.
    finding: Option<&'a PlacedClaim>,
    /// The kinds of all such findings.
    found: FlawKinds,
    /// The last claim that the whole code is safe, and its rank.
    denial: Option<(&'a PlacedClaim, Rank)>,
}

impl<'a> Argument<'a> {
    /// The rank of the next claim, or `None` if it does not bear on the verdict.
    fn add(&mut self, placed: &'a PlacedClaim) -> Option<Rank> {
        let rank = if placed.role == Role::Step { Rank::Claim } else { Rank::Stated };
        if placed.claim.vulnerable {
            self.add_finding(placed, rank)
        } else {
            self.add_denial(placed, rank)
        }
    }

    fn add_finding(&mut self, finding: &'a PlacedClaim, rank: Rank) -> Option<Rank> {
        // After "the code is safe", "`gets` is unsafe" is a remark on the library.
        let is_cleared = self.finding.is_none()
            && self.denial.is_some_and(|(denial, _)| denial.claim.kinds.is_empty());
        let is_vague = finding.claim.subject == Subject::Part && finding.claim.kinds.is_empty();
        if is_cleared && is_vague && finding.role == Role::Step && !finding.contrasts {
            return None;
        }
        self.finding = Some(finding);
        self.found = self.found.with(finding.claim.kinds);
        // "So it is safe from races. But it has an overflow" ends on the overflow.
        let overturned = self.denial.filter(|_| finding.contrasts);
        Some(overturned.map_or(rank, |(_, denial)| denial.max(rank)))
    }

    fn add_denial(&mut self, denial: &'a PlacedClaim, rank: Rank) -> Option<Rank> {
        // In the middle of a reply, "there is no overflow" may be about one line.
        let is_prominent =
            denial.is_closing || denial.sentence == 0 || denial.claim.kinds.is_empty();
        let counts = match self.finding {
            Some(finding) => self.takes_back(denial, finding),
            None => {
                is_about_whole_code(denial)
                    || (denial.claim.subject == Subject::Unplaced && is_prominent)
            }
        };
        counts.then(|| {
            *self = Self { denial: Some((denial, rank)), ..Self::default() };
            rank
        })
    }

    /// Whether a claim that something is safe cancels the findings.
    fn takes_back(&self, denial: &PlacedClaim, finding: &PlacedClaim) -> bool {
        let kinds = denial.claim.kinds;
        let covers = kinds.is_empty()
            || kinds.overlaps(self.found)
            || (self.found.is_empty() && denial.is_final());
        if !covers || denial.may_be_about_fix {
            return false;
        }
        // "It looks vulnerable, but the index is checked, so it is safe."
        if finding.is_impression
            && denial.contrasts
            && (denial.by_pronoun || is_about_whole_code(denial))
        {
            return true;
        }
        let is_plain_step =
            denial.role == Role::Step && (denial.by_pronoun || denial.sentence == finding.sentence);
        // Two conclusions side by side are about different parts.
        let is_next_item = finding.role == Role::Conclusion
            && denial.sentence <= finding.sentence + 1
            && !denial.contrasts;
        let follows_advice = denial.after_advice && denial.role != Role::Conclusion;
        is_about_whole_code(denial) && !is_plain_step && !is_next_item && !follows_advice
    }
}

fn is_about_whole_code(placed: &PlacedClaim) -> bool {
    match placed.claim.subject {
        Subject::WholeCode => true,
        Subject::Unplaced => placed.is_final(),
        Subject::Remark => placed.role == Role::Conclusion && placed.contrasts,
        _ => false,
    }
}
