//! What each model is allowed to see of a function.

use flawlab_lang::{Language, Source};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Hashed terms with their counts, in order of hash.
pub(super) type Bag = Vec<(u64, u32)>;

/// Seeds that keep a word apart from the same word in another role.
const IN_COMMENT: u64 = 1;
const IN_FUNCTION_NAME: u64 = 2;

/// These words are not names in C and most of its relatives. In plain text, other keywords count as
/// names, which does little harm, since TF-IDF gives common words little weight.
#[rustfmt::skip]
const C_KEYWORDS: [&str; 34] = [
    "auto", "bool", "break", "case", "char", "const", "continue", "default", "do", "double", "else",
    "enum", "extern", "float", "for", "goto", "if", "inline", "int", "long", "register", "return",
    "short", "signed", "sizeof", "static", "struct", "switch", "typedef", "union", "unsigned",
    "void", "volatile", "while",
];

#[rustfmt::skip]
const PYTHON_KEYWORDS: [&str; 35] = [
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue",
    "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in",
    "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while", "with",
    "yield",
];

#[rustfmt::skip]
const JAVA_KEYWORDS: [&str; 51] = [
    "abstract", "assert", "boolean", "break", "byte", "case", "catch", "char", "class", "continue",
    "default", "do", "double", "else", "enum", "extends", "false", "final", "finally", "float", "for",
    "if", "implements", "import", "instanceof", "int", "interface", "long", "native", "new", "null",
    "package", "private", "protected", "public", "return", "short", "static", "strictfp", "super",
    "switch", "synchronized", "this", "throw", "throws", "transient", "true", "try", "void",
    "volatile", "while",
];

/// Returns the keywords of `language`, sorted.
fn keywords(language: Language) -> &'static [&'static str] {
    match language {
        Language::Python => &PYTHON_KEYWORDS,
        Language::Java => &JAVA_KEYWORDS,
        _ => &C_KEYWORDS,
    }
}

pub(super) fn bag(terms: impl Iterator<Item = u64>) -> Bag {
    let mut terms: Vec<_> = terms.collect();
    terms.sort_unstable();
    terms.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u32)).collect()
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

pub(super) fn code_tokens(source: Source<'_>) -> Bag {
    bag(source.tokens().map(hash))
}

/// Comments count, as a model that is shown `/* FLAW */` needs nothing else.
pub(super) fn tokens_and_comments(source: Source<'_>) -> Bag {
    let in_comments = source.comments().flat_map(words).map(|word| word_hash(word, IN_COMMENT));
    bag(source.tokens().map(hash).chain(in_comments))
}

pub(super) fn whitespace_runs(code: &str) -> Bag {
    bag(code.split(|c: char| !c.is_whitespace()).filter(|run| !run.is_empty()).map(hash))
}

/// Returns the words of every name, and those of the function's name once more.
pub(super) fn name_words(source: Source<'_>) -> Bag {
    let is_name = |token: &&str| {
        // A string of Python may start with a letter, as in `f"…"`.
        let is_prefixed_string = source.language == Language::Python && token.contains(['"', '\'']);
        flawlab_lang::is_name(token)
            && !is_prefixed_string
            && keywords(source.language).binary_search(token).is_err()
    };
    let function_name = match source.language {
        // The first parenthesis may be that of a decorator or an annotation.
        Language::Python | Language::Java => {
            source.functions().into_iter().next().map(|first| first.name)
        }
        _ => {
            source.tokens().take_while(|&token| token != "(").filter(is_name).last().map(Into::into)
        }
    };
    let in_function_name = function_name
        .as_deref()
        .into_iter()
        .flat_map(words)
        .map(|word| word_hash(word, IN_FUNCTION_NAME));
    let in_names = source.tokens().filter(is_name).flat_map(words).map(|word| word_hash(word, 0));
    bag(in_names.chain(in_function_name))
}

/// Splits `text` into runs of letters, and also where `camelCase` starts a word.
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
        for language in [Language::C, Language::Python, Language::Java] {
            assert!(name_words(Source::new(&keywords(language).join(" "), language)).is_empty());
        }
    }

    #[test]
    fn neither_a_decorator_nor_a_string_names_a_function() {
        let code = "@route('/')\ndef load(): return f'secret'";
        let found = name_words(Source::new(code, Language::Python));
        let expected = [("route", 0), ("load", 0), ("load", IN_FUNCTION_NAME)];
        assert_eq!(found, bag(expected.into_iter().map(|(word, role)| word_hash(word, role))));
    }
}
