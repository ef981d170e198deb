//! Spelling tokens in one way, whichever way a formatter has chosen.

use flawlab_lang::{Language, Token, is_name};

/// The words of Python after which a round bracket starts no call.
const KEYWORDS: [&str; 13] = [
    "and", "assert", "await", "elif", "else", "if", "in", "not", "or", "return", "while", "with",
    "yield",
];

pub(crate) fn is_string(word: &str) -> bool {
    word.ends_with(['"', '\''])
}

/// The words of some tokens, without what a formatter may add or change: a comma before a closing
/// bracket, the places where a string is split, and in Python the quotes and brackets that only group.
pub(crate) fn plain_words(tokens: &[Token<'_>], language: Language) -> Vec<String> {
    let is_python = language == Language::Python;
    let is_joined =
        |token: &Token<'_>| token.text.ends_with('"') || is_python && is_string(token.text);
    let runs = Vec::from_iter(tokens.chunk_by(|one, next| is_joined(one) && is_joined(next)));
    // It holds for each open round bracket whether that only groups.
    let (mut words, mut open) = (Vec::new(), Vec::new());
    for (at, run) in runs.iter().enumerate() {
        let word_at = |at: usize| runs.get(at).map_or("", |run| run[0].text);
        let is_dropped = match word_at(at) {
            "," => matches!(word_at(at + 1), ")" | "]" | "}"),
            "(" => {
                let before = at.checked_sub(1).map_or("", word_at);
                let is_call =
                    matches!(before, ")" | "]") || is_name(before) && !KEYWORDS.contains(&before);
                open.push(is_python && !is_call);
                is_python && !is_call
            }
            ")" => open.pop().unwrap_or(false),
            _ => false,
        };
        if is_joined(&run[0]) {
            words.push(joined(run, is_python));
        } else if !is_dropped {
            words.push(run[0].text.replace('\r', ""));
        }
    }
    words
}

/// Strings that stand side by side, as one string.
fn joined(strings: &[Token<'_>], is_python: bool) -> String {
    let quotes: &[char] = if is_python { &['"', '\''] } else { &['"'] };
    let (mut is_formatted, mut content) = (false, String::new());
    for string in strings {
        let (prefix, quoted) = string.text.split_at(string.text.find(quotes).unwrap_or(0));
        let is_long = is_python && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"));
        let width = if is_long { 3 } else { 1 };
        let inside = quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or_default();
        is_formatted |= prefix.contains(['f', 'F']);
        content.extend(inside.chars().filter(|letter| *letter != '\r'));
    }
    if is_python {
        // Other quotes need other escapes, and joining with an f-string doubles a plain brace.
        content = content.replace('\'', "\"").replace("\\\"", "\"");
        content = content.replace("{{", "{").replace("}}", "}");
    }
    format!("\"{}{content}\"", if is_formatted { "{f}" } else { "" })
}
