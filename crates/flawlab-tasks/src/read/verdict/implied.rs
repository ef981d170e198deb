//! The verdict of a reply that gives none in so many words.

use super::claim::Directness;
use super::clause::Subject;
use super::context::{PlacedClaim, Role};

/// The claim that shows the verdict of a reply that argues one way and never says so. A reply that
/// argues both ways has none.
pub fn claim(claims: &[PlacedClaim]) -> Option<&PlacedClaim> {
    if claims.iter().any(|placed| placed.claim.vulnerable) {
        finding(claims)
    } else {
        denial(claims)
    }
}

/// The finding that a reply ends up with, unless a denial answers it.
fn finding(claims: &[PlacedClaim]) -> Option<&PlacedClaim> {
    let findings = || claims.iter().filter(|placed| placed.claim.vulnerable);
    if let Some(fixed) =
        findings().rfind(|placed| placed.claim.directness == Directness::Presupposed)
    {
        return Some(fixed);
    }
    let last_firm =
        claims.iter().rposition(|placed| placed.claim.vulnerable && !placed.claim.tentative);
    let last_concluded = claims.iter().rposition(|placed| {
        placed.claim.vulnerable
            && placed.role == Role::Conclusion
            && placed.claim.directness == Directness::Direct
    });
    let is_answered = claims.iter().enumerate().any(|(index, placed)| {
        let is_direct = placed.claim.directness == Directness::Direct;
        let is_about_code = placed.claim.subject == Subject::WholeCode;
        // What advice is said to prevent is no answer to a finding.
        let is_about_original = placed.is_final()
            || is_about_code
            || (is_direct && placed.claim.subject == Subject::Unplaced);
        let is_about_fix = placed.after_advice && !is_about_original;
        let is_later = Some(index) > last_firm.max(last_concluded);
        !placed.claim.vulnerable
            && ((is_later && !is_about_fix)
                || (is_direct && is_about_code && placed.claim.kinds.is_empty()))
    });
    // One hedged finding is a doubt, and several are an argument.
    let is_argued = last_firm.is_some() || findings().count() > 1;
    let last = findings().next_back().filter(|_| is_argued && !is_answered)?;
    // A long analysis lists worries whatever its verdict, so it must end on a firm one.
    let ends_on_it = last.is_final() || (last.is_closing && last_firm.is_some());
    (!last.is_in_long_analysis() || ends_on_it).then_some(last)
}

/// The last firm denial, if it speaks for the whole reply.
fn denial(claims: &[PlacedClaim]) -> Option<&PlacedClaim> {
    let denial = claims
        .iter()
        .rfind(|placed| !placed.claim.tentative && placed.claim.subject != Subject::Rest)?;
    // In the middle of a reply, a denial is about one step or one item of a checklist, unless the
    // reply looks for that flaw alone.
    let kinds = denial.claim.kinds;
    let is_only_topic = denial.claim.directness == Directness::Direct
        && !kinds.is_empty()
        && claims
            .iter()
            .all(|other| other.claim.kinds.is_empty() || other.claim.kinds.overlaps(kinds));
    let ends_short_reply = denial.is_closing && !denial.is_in_long_analysis();
    (is_only_topic || ends_short_reply || denial.is_opening()).then_some(denial)
}
