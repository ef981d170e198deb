//! Splitting a sentence into clauses, and telling what each is about and whether it is asserted.

use super::lexicon::Word::{self, *};

/// A longer run of words is not a clause of English. Skipping it keeps the reader linear.
const LONGEST_CLAUSE: usize = 60;

/// Whether the writer stands behind a clause, from fully to not at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mood {
    Asserted,
    /// It holds under a condition, with an exception, or at first sight.
    Conditional,
    /// It says what to do, or what doing so would achieve.
    Advice,
    /// It is itself a condition or an open question.
    Supposed,
}

/// What a clause is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    WholeCode,
    /// One function, line or step.
    Part,
    /// A corrected or suggested version.
    Revision,
    /// "It", or a subject that is left out: whatever the last clause was about.
    Same,
    /// "This" or "which": what was just described.
    Remark,
    /// What is left beside a finding, as in "no other flaws".
    Rest,
    /// No place is named, as in "there is no overflow".
    Unplaced,
    /// Code in general, as in "programs that trust their input".
    AnyCode,
    SomethingElse,
}

/// A part of a sentence with at most one subject and one predicate.
pub struct Clause<'a> {
    /// The last word that joins this clause to the one before, if there is one.
    pub joiner: Option<Word>,
    pub words: &'a [Word],
    /// The word that ends this clause and begins the next.
    pub next: Option<Word>,
    pub mood: Mood,
}

/// Splits a sentence at the words that join clauses.
pub fn clauses(sentence: &[Word]) -> Vec<Clause<'_>> {
    let mut clauses = Vec::new();
    let mut joiner = None;
    let mut start = 0;
    for end in 0..=sentence.len() {
        if end < sentence.len() && !begins_clause(&sentence[start..], end - start) {
            continue;
        }
        let next = sentence.get(end).copied();
        if start < end {
            let words = &sentence[start..end];
            let words = if words.len() > LONGEST_CLAUSE { &[] } else { words };
            clauses.push(Clause { joiner, words, next, mood: Mood::Asserted });
            joiner = next;
        } else if !matches!(next, Some(Pause | And | Colon)) || joiner.is_none() {
            joiner = next;
        }
        start = end + 1;
    }
    set_moods(&mut clauses);
    clauses
}

/// Whether the word at `at` ends the clause that `sentence` starts with.
fn begins_clause(sentence: &[Word], at: usize) -> bool {
    let before = at.checked_sub(1).map(|before| sentence[before]);
    match sentence[at] {
        Pause | And => at > LONGEST_CLAUSE || !continues_list(&sentence[..at], &sentence[at + 1..]),
        // "Overflow: not present" and "flaws found: none" are one clause each.
        Colon if matches!(before, Some(Flaw(_) | Problem | Find)) => {
            !matches!(sentence[at + 1..], [Nothing] | [Nothing, Find] | [Not, Exist | Find, ..])
        }
        // In "a flaw that should be fixed", only the end is advice.
        That => matches!(sentence.get(at + 1), Some(Should | Advice)),
        // These also stand inside a clause: "is therefore not safe".
        Therefore | But | Overall => !matches!(before, Some(Be | Seem | Do | Not | Can)),
        word => {
            matches!(word, Colon | Although | Because | Ensures | Which | Except)
                || matches!(word, If | When | Whether | AtFirst)
        }
    }
}

/// Whether a comma or an "and" stands inside a list of flaws, which shares one verb and one
/// negation.
fn continues_list(before: &[Word], after: &[Word]) -> bool {
    let is_small =
        |word: &&Word| matches!(word, And | Or | Nor | A | Of | Unknown | Filler | Other);
    let flaw_follows = matches!(after.iter().take(4).find(|word| !is_small(word)), Some(Flaw(_)));
    let is_denied =
        before.contains(&Not) && before.iter().any(|word| matches!(word, Flaw(_) | Problem));
    let in_list = match before {
        [.., Flaw(_) | Pause] | [.., Not, Unknown] | [.., Not | A | Have, Filler | Exist] => true,
        _ => is_denied && !after.iter().take(2).any(|word| *word == A),
    };
    in_list && flaw_follows
}

/// A condition covers the clause before it or, where it comes first, the rest of the sentence.
/// Advice covers the rest of the sentence. A "but" ends both.
fn set_moods(clauses: &mut [Clause]) {
    let mut carried = Mood::Asserted;
    for index in 0..clauses.len() {
        let Clause { joiner, words, .. } = clauses[index];
        if joiner == Some(But) {
            carried = Mood::Asserted;
        }
        if gives_advice(words, index == 0) {
            carried = Mood::Advice;
        }
        clauses[index].mood = match joiner {
            Some(If | Whether) => Mood::Supposed,
            // A clause with no subject of its own goes on from the last.
            Some(And) if index > 0 && !matches!(words, [It | The | This | There | Person, ..]) => {
                clauses[index - 1].mood.max(carried)
            }
            Some(AtFirst) => Mood::Conditional,
            _ => carried,
        };
        if matches!(joiner, Some(If | AtFirst)) && carried == Mood::Asserted {
            carried = Mood::Conditional;
        }
        // "At first glance" may also follow its clause.
        let looks_back = joiner == Some(If) || (joiner == Some(AtFirst) && words.len() <= 1);
        if looks_back && index > 0 && clauses[index - 1].mood == Mood::Asserted {
            clauses[index - 1].mood = Mood::Conditional;
        }
    }
}

fn gives_advice(words: &[Word], opens_sentence: bool) -> bool {
    let opens_with_advice = match words {
        [To, Fix | Prevent | Make | Safe, ..] | [To, Filler, Fix | Prevent, ..] => true,
        [Command | Fix, ..] => opens_sentence,
        // "With this change", "after applying the patch".
        [Preposition | By, rest @ ..] => rest.iter().any(|word| matches!(word, Change | Fix)),
        _ => false,
    };
    opens_with_advice
        || words.iter().enumerate().any(|(at, word)| match (word, &words[at + 1..]) {
            // "Should be safe" is an expectation.
            (Should, [Be, Safe | Vulnerable, ..] | [Not, Be, Vulnerable, ..]) => false,
            (Person, [Can | May, Not | Find | Believe | Filler, ..]) => false,
            (Should | Advice, _) | (Person, [Can | May, ..]) => true,
            _ => false,
        })
}

/// What a noun phrase names. Its first noun decides: "the loop in this code" is a part.
pub fn subject(phrase: &[Word]) -> Subject {
    if let [Code | Piece | Unknown, That, _, ..] | [A, _, That, _, ..] = phrase {
        return Subject::AnyCode;
    }
    let Some(noun) =
        phrase.iter().position(|word| matches!(word, Code | Function | Name | Piece | Change))
    else {
        return match phrase.iter().rfind(|word| !matches!(word, Filler | Not | Nothing)) {
            None | Some(It) => Subject::Same,
            Some(This | That) => Subject::Remark,
            Some(There | Person) => Subject::Unplaced,
            Some(_) => Subject::SomethingElse,
        };
    };
    let before = noun.checked_sub(1).map(|before| phrase[before]);
    match (before, phrase[noun], phrase.get(noun + 1)) {
        (Some(Given), Change, _) => Subject::WholeCode,
        (Some(May | Can | Will | To | Do | Not), Change, _) => Subject::SomethingElse,
        (Some(Revised | Safe), Code | Function | Name, _) | (_, Change, _) => Subject::Revision,
        (Some(Other), _, _) | (_, Code, Some(Piece)) => Subject::Part,
        (_, Code, _) => Subject::WholeCode,
        (_, Function, Some(Name | Unknown | Piece)) => Subject::Part,
        (None | Some(The | This | Given | Following), Function, _) => Subject::WholeCode,
        _ => Subject::Part,
    }
}

/// The place that "in …" names among these words.
pub fn place(words: &[Word]) -> Option<Subject> {
    let start = words.iter().position(|word| *word == In)?;
    Some(subject(&words[start + 1..]))
        .filter(|place| matches!(place, Subject::WholeCode | Subject::Part | Subject::Revision))
}
