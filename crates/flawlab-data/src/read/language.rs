//! Which language a row is in, and which one its sample stores.

use std::collections::HashMap;

use flawlab_core::Sample;
use flawlab_lang::c::Dialect;
use flawlab_lang::{Clue, Language};

/// A text that is plainly not C or C++, but that does not show what it is.
const UNIDENTIFIED: Clue = Clue::Is(Language::Text);

/// Whether `clue` points to C or C++. That is what a sample without a language is taken to be.
pub fn is_c_or_cpp(clue: Clue) -> bool {
    matches!(clue, Clue::COrCpp | Clue::Is(Language::C | Language::Cpp))
}

/// Returns the first of `clues` that there is. One that only rules out C and C++ gives way to a
/// later one that names another language.
pub fn best(clues: impl IntoIterator<Item = Option<Clue>>) -> Option<Clue> {
    let mut clues = clues.into_iter().flatten();
    match clues.next()? {
        UNIDENTIFIED => {
            clues.find(|&clue| clue != UNIDENTIFIED && !is_c_or_cpp(clue)).or(Some(UNIDENTIFIED))
        }
        clue => Some(clue),
    }
}

/// Returns the value for `Sample::language`, given what the row states and the best clue of all.
///
/// Any clue is enough for another language. C and C++ share their rules, so they are stored only
/// where the data set states them.
pub fn stored(stated: Option<Clue>, best: Option<Clue>) -> Option<Language> {
    best.filter(|clue| !is_c_or_cpp(*clue)).or(stated).and_then(Clue::language)
}

/// The language under which a sample is counted and selected.
#[derive(Debug, Clone, Copy)]
pub struct RowLanguage {
    pub language: Language,
    /// Whether a column or a file's name gave it, and not a guess from the text.
    is_named: bool,
}

impl RowLanguage {
    /// Tells C from C++ where `sample` does not. A sample that is known to be one of them, but
    /// whose text looks like another language, stores which, so that no later guess overrules it.
    pub fn of(sample: &mut Sample, is_named: bool) -> Self {
        let mut language = sample.detect_language();
        if sample.language.is_none() && Dialect::of(language).is_none() {
            language = Dialect::guess(&sample.code).language();
            sample.language = Some(language);
        }
        Self { language, is_named }
    }

    /// The one that rests on better evidence, or else `self`.
    pub fn or_surer(self, other: Self) -> Self {
        let evidence = |Self { language, is_named }| {
            let is_other = Dialect::of(language).is_none();
            (is_named, is_other, is_other && language != Language::Text)
        };
        if evidence(other) > evidence(self) { other } else { self }
    }

    /// Takes the language of its pair, unless its row names another. Returns whether `sample` is
    /// now read by other rules than before.
    pub fn follow(&mut self, pair: Self, sample: &mut Sample) -> bool {
        let has_same_rules = self.language == pair.language
            || Dialect::of(self.language).and(Dialect::of(pair.language)).is_some();
        if has_same_rules {
            self.language = pair.language;
        } else if !self.is_named {
            self.language = pair.language;
            sample.language = Some(pair.language);
            return true;
        }
        false
    }
}

/// The language of each pair so far, by the pair's name.
pub type PairLanguages = HashMap<String, RowLanguage>;

/// Counts what the texts of a file's functions show about their language.
#[derive(Default)]
pub struct LanguageCounts {
    c_or_cpp: u64,
    undecided: u64,
    others: Vec<(Clue, u64)>,
}

impl LanguageCounts {
    pub fn add(&mut self, clue: Option<Clue>) {
        match clue {
            None => self.undecided += 1,
            Some(clue) if is_c_or_cpp(clue) => self.c_or_cpp += 1,
            Some(clue) => match self.others.iter_mut().find(|(seen, _)| *seen == clue) {
                Some((_, count)) => *count += 1,
                None => self.others.push((clue, 1)),
            },
        }
    }

    /// Returns the file's language, if it is plainly not C or C++. Its undecided functions are then
    /// in that language too: a short method of Java can be valid C++. A file that mixes other
    /// languages only rules out C and C++.
    pub fn prevailing(&self) -> Option<Clue> {
        let others: u64 = self.others.iter().map(|(_, count)| count).sum();
        let is_plain = others >= 20 && others >= 4 * self.undecided && others >= 50 * self.c_or_cpp;
        let identified = || self.others.iter().filter(|(clue, _)| *clue != UNIDENTIFIED);
        let total: u64 = identified().map(|(_, count)| count).sum();
        let commonest =
            identified().find(|(_, count)| 10 * count >= 9 * total && 2 * count > others);
        is_plain.then(|| commonest.map_or(UNIDENTIFIED, |(clue, _)| *clue))
    }
}
