//! The verbs and small words that lead up to a predicate, and the negations and hedges in them.

use super::clause::{self, Subject};
use super::lexicon::Word::{self, *};

/// A run of words such as "does not appear to be". It holds no other verb, so the "not" of "not
/// checking the length is unsafe" stays with "checking".
pub struct VerbGroup<'a> {
    /// The words before the group, back to the start of its clause.
    pub subject_words: &'a [Word],
    pub words: &'a [Word],
    /// An odd number of negations reach the predicate.
    pub negated: bool,
    /// A word such as "may" weakens the predicate.
    pub hedged: bool,
}

impl<'a> VerbGroup<'a> {
    /// The group that `words` start with.
    pub fn starting(words: &'a [Word]) -> Self {
        Self::new(&[], &words[..words.iter().take_while(|word| belongs(**word)).count()])
    }

    /// The group that `words` end in, with what reaches it from its subject and from a main clause.
    pub fn ending(words: &'a [Word]) -> Self {
        let start = words.iter().rposition(|word| !belongs(*word)).map_or(0, |at| at + 1);
        let (before, group) = words.split_at(start);
        let (main, subject_words) = before.split_at(embedded_start(before));
        let mut verb = Self::new(subject_words, group);
        verb.negated ^= matches!(subject_words, [Nothing, ..])
            || matches!(subject_words, [Not, Piece | Function | Code | Attacker | Do, ..]);
        // "It does nothing that leads to an overflow."
        if let [_, earlier @ .., That] = subject_words {
            verb.negated ^= earlier.iter().any(|word| matches!(word, Not | Nothing | Prevent));
        }
        // "There is no way to prevent it", "it is impossible for an attacker to cause one".
        let is_ruled_out = subject_words.contains(&Absent)
            || subject_words.windows(2).any(|pair| pair == [Not, Sign]);
        verb.negated ^=
            is_ruled_out && subject_words.last() != Some(&That) && matches!(group, [To | Can, ..]);
        // "The check prevents it from being exploited."
        verb.negated ^= matches!(subject_words, [.., Against]) && subject_words.contains(&Prevent);
        verb.embed_in(main);
        verb
    }

    fn new(subject_words: &'a [Word], words: &'a [Word]) -> Self {
        let has = |word| words.contains(&word);
        let negated = words.iter().filter(|word| matches!(word, Not | Nor)).count() % 2 == 1;
        // "I would say" and "I could not find" are firm.
        let hedged = (has(May) || has(Would)) && !has(Believe) && !(negated && has(Find));
        // "I cannot say that it is safe" does not say that it is vulnerable.
        let declines = negated && has(Believe) && (has(Can) || has(Possible));
        Self { subject_words, words, negated, hedged: hedged || declines }
    }

    /// Takes on the negation or doubt of a main clause such as "I do not think that".
    pub fn embed_in(&mut self, main: &[Word]) {
        let end = main.iter().rposition(|word| !matches!(word, That | Sign | A | Exist));
        let Some(end) = end else { return };
        let main = VerbGroup::ending(&main[..=end]);
        self.negated ^= main.negated;
        self.hedged |= main.hedged || (!main.negated && (main.has(May) || main.has(Possible)));
    }

    pub fn has(&self, word: Word) -> bool {
        self.words.contains(&word)
    }

    /// Whether the group says what its subject is.
    pub fn links(&self) -> bool {
        self.has(Be) || self.has(Seem)
    }

    pub fn subject(&self) -> Subject {
        match (clause::subject(self.subject_words), self.subject_words) {
            (_, [Nothing | Not, rest @ ..]) if !rest.contains(&Name) => {
                clause::place(rest).unwrap_or(Subject::Unplaced)
            }
            (subject, _) => subject,
        }
    }
}

/// Whether a word can stand in a verb group.
pub fn belongs(word: Word) -> bool {
    matches!(word, Be | Seem | Do | Have | Find | Believe | To | Not | Nor)
        || matches!(word, May | Can | Would | Will | Should | Possible)
        || matches!(word, Filler | Therefore | But | Overall | Colon)
}

/// Where the inner clause begins in "I think the code…" or "there is no sign that the code…".
fn embedded_start(words: &[Word]) -> usize {
    let opens = |at: &usize| match words[*at] {
        Believe | Find => true,
        May | Seem => matches!(words[at + 1], The | This | That | It | There),
        That => *at > 0 && (belongs(words[at - 1]) || matches!(words[at - 1], Sign | Exist)),
        _ => false,
    };
    // The inner clause needs a subject of its own.
    (0..words.len().saturating_sub(1)).rfind(opens).map_or(0, |at| at + 1)
}
