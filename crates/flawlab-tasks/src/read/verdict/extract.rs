//! Finding the claims in one clause.

use super::claim::{Claim, Directness};
use super::clause::{Clause, Mood, Subject};
use super::lexicon::Word::*;
use super::mention::Mention;
use super::{adjective, flaw};

/// The claims of a clause, in order.
pub fn claims(clause: &Clause) -> Vec<Claim> {
    let words = clause.words;
    let mut claims = Vec::new();
    let mut at = 0;
    while clause.mood != Mood::Supposed && at < words.len() {
        let mention = Mention::at(words, at);
        let claim = match words[at..] {
            // What follows "usually" is background.
            [Usually, ..] => break,
            // In "no exploitable flaw", the claim is about the flaw.
            [Vulnerable, Flaw(_) | Problem, ..] | [Vulnerable, Unknown, Flaw(_), ..] => {
                at += 1;
                continue;
            }
            [Flaw(_), ..] if clause.mood == Mood::Advice => flaw::to_be_fixed(&mention),
            _ if clause.mood == Mood::Advice => None,
            [Vulnerable | Safe | FreeOf | Fine, ..] => adjective::claim(&mention),
            [Flaw(_) | Problem | Attacker, ..] => flaw::claim(&mention, clause),
            _ => None,
        };
        claims.extend(claim.map(|claim| limited_by(clause, claim)));
        // A flaw that is named after a denial, in the same clause, is within its scope.
        if claims
            .last()
            .is_some_and(|last| !last.vulnerable && last.directness == Directness::Direct)
        {
            break;
        }
        at += mention.phrase.len();
    }
    claims
}

/// The claim, weakened by whatever limits its whole clause.
fn limited_by(clause: &Clause, mut claim: Claim) -> Claim {
    // In "it has an overflow when the name is long", "when" only says what sets the flaw off.
    let names_flaw = !claim.kinds.is_empty() || !clause.words.contains(&Vulnerable);
    let only_sometimes = clause.next == Some(When) && !(claim.vulnerable && names_flaw);
    claim.tentative |= clause.mood == Mood::Conditional || only_sometimes;

    let means_others =
        clause.words.iter().find(|word| matches!(word, Other | Flaw(_))) == Some(&Other);
    claim.subject = match (clause.joiner, clause.words) {
        // "No other flaws" and "safe otherwise" leave a finding where it is.
        _ if means_others && !claim.vulnerable => Subject::Rest,
        (Some(Which), _) if claim.subject == Subject::Same => Subject::Remark,
        (Some(Although), [Not, A | Filler, ..]) => Subject::Remark,
        _ => claim.subject,
    };

    let is_aside = match clause.joiner {
        // A finding that is only conceded gives way to the main clause.
        Some(Although) => claim.vulnerable,
        Some(Which) => {
            claim.vulnerable && claim.kinds.is_empty() && claim.subject == Subject::Remark
        }
        // What one check ensures is no verdict on the whole.
        Some(Ensures) => !claim.vulnerable,
        _ => false,
    };
    if claim.directness == Directness::Direct {
        claim.directness = Directness::direct_unless(
            is_aside || (claim.vulnerable && claim.subject == Subject::Revision),
        );
    }
    claim
}
