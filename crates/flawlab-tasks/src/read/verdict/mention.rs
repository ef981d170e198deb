//! The phrase that a claim is built around, and the words that belong to it.

use super::claim::{Claim, Directness};
use super::clause::Subject;
use super::lexicon::FlawKinds;
use super::lexicon::Word::{self, *};
use super::verb::VerbGroup;

/// How many unlisted words may describe a flaw, as in "no reachable heap-based overflow".
const MOST_ADJECTIVES: usize = 3;

/// A clause, cut around the phrase that names a flaw or says "safe" or "vulnerable".
pub struct Mention<'a> {
    pub before: &'a [Word],
    pub phrase: &'a [Word],
    pub after: &'a [Word],
}

impl<'a> Mention<'a> {
    /// The mention whose phrase begins at `start`.
    pub fn at(words: &'a [Word], start: usize) -> Self {
        let end = phrase_end(words, start);
        Self { before: &words[..start], phrase: &words[start..end], after: &words[end..] }
    }

    pub fn kinds(&self) -> FlawKinds {
        self.phrase.iter().fold(FlawKinds::default(), |all, word| match word {
            Flaw(kinds) => all.with(*kinds),
            _ => all,
        })
    }

    pub fn names_flaw(&self) -> bool {
        self.phrase.iter().any(|word| matches!(word, Flaw(_)))
    }

    /// Whether the phrase holds a general word such as "vulnerability".
    pub fn calls_it_a_flaw(&self) -> bool {
        self.phrase.contains(&Flaw(FlawKinds::default()))
    }

    /// A claim about the flaws that this phrase names.
    pub fn claim(
        &self,
        vulnerable: bool,
        subject: Subject,
        directness: Directness,
        verb: &VerbGroup,
    ) -> Claim {
        // "The code will be safe" and "the code is now safe" follow a correction.
        let subject = if !vulnerable && directness == Directness::Direct && verb.has(Will) {
            Subject::Revision
        } else {
            subject
        };
        let kinds =
            if self.kinds() == FlawKinds::WORRY { FlawKinds::default() } else { self.kinds() };
        Claim { vulnerable, subject, kinds, directness, tentative: verb.hedged }
    }
}

/// Where a phrase such as "safe from overflows or leaks" or "a flaw known as a race" ends.
fn phrase_end(words: &[Word], start: usize) -> usize {
    let mut end = start + 1;
    if !matches!(words[start], Vulnerable | Safe | FreeOf | Fine | Flaw(_) | Problem | Attacker) {
        return end;
    }
    let mut unlisted = 0;
    for (at, word) in words.iter().enumerate().skip(end) {
        match word {
            Flaw(_) | Problem | Attacker => (end, unlisted) = (at + 1, 0),
            Of | Or | Nor | And | Pause | A | The | Filler | Possible | Sign | Other => {}
            To | Against if at == start + 1 && matches!(words[start], Safe | Vulnerable) => {}
            Defence if unlisted > 0 => {}
            Unknown if unlisted < MOST_ADJECTIVES => unlisted += 1,
            _ => break,
        }
    }
    end
}

/// What stands before a flaw's name.
pub struct LeadingWords<'a> {
    /// The words before the noun phrase.
    pub words: &'a [Word],
    /// The word "no", or one like it, that opens the noun phrase.
    pub denial: Option<Word>,
    /// The words that describe the flaw: "any obvious instances of a".
    pub modifiers: &'a [Word],
}

impl<'a> LeadingWords<'a> {
    pub fn of(before: &'a [Word]) -> Self {
        let mut start = before.len();
        let mut unlisted = 0;
        while let Some(at) = start.checked_sub(1) {
            // An adjective never stands before an article, so that word is a verb.
            let may_be_adjective = !matches!(before.get(start), Some(A | APossible | The | This));
            let joins_adjectives =
                matches!(before[..at], [.., Not, Unknown] | [.., Filler | Exist]);
            match before[at] {
                A | APossible | The | This | Filler | Possible | Sign | Other | Vulnerable => {}
                Pause | Or if joins_adjectives => {}
                // "A confirmed flaw".
                Find if matches!(before[..at].last(), Some(A | The)) => {}
                Of if matches!(before[..at].last(), Some(Sign | Possible)) => {}
                Unknown | Piece | Exist if may_be_adjective && unlisted < MOST_ADJECTIVES => {
                    unlisted += 1;
                }
                _ => break,
            }
            start = at;
        }
        let (words, modifiers) = before.split_at(start);
        match words {
            [words @ .., denial @ (Not | Nothing | Without)] => {
                Self { words, denial: Some(*denial), modifiers }
            }
            _ => Self { words, denial: None, modifiers },
        }
    }

    pub fn is_definite(&self) -> bool {
        matches!(self.modifiers.first(), Some(The | This)) && !self.modifiers.contains(&Sign)
    }
}
