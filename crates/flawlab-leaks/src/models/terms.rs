//! What each model is allowed to see of a function.

use flawlab_code::{comments, tokens};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Hashed terms with their counts, in order of hash.
pub(super) type Bag = Vec<(u64, u32)>;

/// Seeds that keep a word apart from the same word in another role.
const IN_COMMENT: u64 = 1;
const IN_OWN_NAME: u64 = 2;

#[rustfmt::skip]
const KEYWORDS: [&str; 34] = [
    "auto", "bool", "break", "case", "char", "const", "continue", "default", "do", "double", "else",
    "enum", "extern", "float", "for", "goto", "if", "inline", "int", "long", "register", "return",
    "short", "signed", "sizeof", "static", "struct", "switch", "typedef", "union", "unsigned",
    "void", "volatile", "while",
];

fn bag(terms: impl Iterator<Item = u64>) -> Bag {
    let mut terms: Vec<_> = terms.collect();
    terms.sort_unstable();
    terms.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u32)).collect()
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

pub(super) fn code_tokens(code: &str) -> Bag {
    bag(tokens(code).map(hash))
}

/// Comments count, as a model that is shown `/* FLAW */` needs nothing else.
pub(super) fn tokens_and_comments(code: &str) -> Bag {
    let in_comments = comments(code).flat_map(words).map(|word| word_hash(word, IN_COMMENT));
    bag(tokens(code).map(hash).chain(in_comments))
}

pub(super) fn whitespace_runs(code: &str) -> Bag {
    bag(code.split(|c: char| !c.is_whitespace()).filter(|run| !run.is_empty()).map(hash))
}

/// The words of every name, and those of the function's own name once more.
pub(super) fn name_words(code: &str) -> Bag {
    let is_name = |token: &&str| {
        token.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && KEYWORDS.binary_search(token).is_err()
    };
    let own = tokens(code).take_while(|&token| token != "(").filter(is_name).last();
    let own = own.into_iter().flat_map(words).map(|word| word_hash(word, IN_OWN_NAME));
    bag(tokens(code).filter(is_name).flat_map(words).map(|word| word_hash(word, 0)).chain(own))
}

/// Runs of letters, cut where `camelCase` starts a word.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|c: char| !c.is_alphabetic());
        let mut after_lower = false;
        let end = text.find(|c: char| {
            let starts_word =
                std::mem::replace(&mut after_lower, c.is_lowercase()) && c.is_uppercase();
            starts_word || !c.is_alphabetic()
        });
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        text = rest;
        (!word.is_empty()).then_some(word)
    })
}

fn word_hash(word: &str, role: u64) -> u64 {
    xxh3_64_with_seed(word.to_lowercase().as_bytes(), role)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_cut_into_words() {
        let found: Vec<_> = words("CWE121_goodB2G__badSink").collect();
        assert_eq!(found, ["CWE", "good", "B", "G", "bad", "Sink"]);
    }

    #[test]
    fn keywords_are_not_names() {
        assert!(name_words(&KEYWORDS.join(" ")).is_empty());
    }
}
