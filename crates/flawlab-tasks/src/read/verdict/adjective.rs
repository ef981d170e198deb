//! Claims that call something safe or vulnerable.

use super::claim::{Claim, Directness};
use super::clause::{self, Subject};
use super::lexicon::FlawKinds;
use super::lexicon::Word::{self, *};
use super::mention::Mention;
use super::verb::VerbGroup;

/// "The function does not appear to be vulnerable", "this leaves it open to injection".
pub fn claim(mention: &Mention) -> Option<Claim> {
    let adjective = mention.phrase[0];
    let (before, neither) = match lead_up(mention)? {
        [rest @ .., Nothing] | [rest @ .., Nothing, Unknown | Believe, Nor] if !rest.is_empty() => {
            (rest, true)
        }
        [rest @ .., Of | Other] | rest => (rest, false),
    };
    let verb = VerbGroup::ending(before);
    let vulnerable = (adjective == Vulnerable) ^ verb.negated ^ neither;
    if adjective == Fine && (vulnerable || !verb.links()) {
        return None;
    }
    // "I consider it safe" needs no verb of its own, and nor does "`reset`: safe".
    let has_main_clause = verb.subject_words.len() + verb.words.len() < before.len();
    let mut claim = if verb.links() || has_main_clause || verb.subject_words.is_empty() {
        let subject = verb.subject();
        // "Concatenation is unsafe" may be a general remark.
        let is_loose = match subject {
            Subject::SomethingElse => !mention.names_flaw(),
            Subject::Remark => vulnerable && !mention.names_flaw(),
            _ => false,
        };
        mention.claim(
            vulnerable,
            subject,
            Directness::direct_unless(is_loose || adjective == Fine),
            &verb,
        )
    } else {
        effect(mention, verb.subject_words, vulnerable)?
    };
    // "It can be safe" does not say that it is.
    claim.tentative |=
        adjective != Vulnerable && verb.has(Can) && !verb.negated && !verb.has(Believe);
    // "Not vulnerable to timing tricks" leaves other flaws open.
    let names_unlisted_flaw = match (mention.phrase, mention.after) {
        (_, [] | [Against, The, ..] | [To, Person | Command, ..]) => false,
        ([FreeOf], _) | ([_], [To | Against, ..]) => true,
        _ => false,
    };
    if names_unlisted_flaw {
        claim.kinds = FlawKinds::UNLISTED;
    }
    Some(claim)
}

/// The words that lead up to the adjective, if it is a predicate.
fn lead_up<'a>(mention: &Mention<'a>) -> Option<&'a [Word]> {
    if mention.phrase.len() > 1 || mention.phrase == [FreeOf] {
        return Some(mention.before);
    }
    match (mention.before, mention.after) {
        // "This is a vulnerable function."
        ([rest @ .., A], [Code | Function, ..]) | (rest @ [.., Be], [Code, ..] | [Piece]) => {
            // "A safe function would check it" is about other code.
            Some(rest).filter(|rest| !rest.is_empty() || mention.after.len() == 1)
        }
        // "Safe to say".
        (_, [To, Believe | Unknown, ..]) if mention.phrase != [Vulnerable] => None,
        (rest, [] | [To | Against | In | Preposition | Of | Or | Nor, ..]) => Some(rest),
        (rest, [Filler | Given | Other | Will, ..]) => Some(rest),
        // "A secure way", "to secure the code".
        _ => None,
    }
}

/// "This makes the code vulnerable", where `words` run up to the adjective.
fn effect(mention: &Mention, words: &[Word], vulnerable: bool) -> Option<Claim> {
    let at = words.iter().rposition(|word| *word == Make)?;
    let verb = VerbGroup::ending(&words[..at]);
    // That one thing does not make the code vulnerable leaves other causes open.
    if (verb.negated && vulnerable) || verb.has(To) {
        return None;
    }
    let directness = if verb.has(Can) { Directness::Implied } else { Directness::Direct };
    Some(mention.claim(
        vulnerable ^ verb.negated,
        clause::subject(&words[at + 1..]),
        directness,
        &verb,
    ))
}
