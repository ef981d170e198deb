//! Passwords, keys and tokens that stand in the code.

use std::sync::LazyLock;

use regex::Regex;

use crate::file::names::{self, Credential};
use crate::file::{File, literals};
use crate::flaw::{Flaw, FlawKind};

/// The forms that are credentials whatever they are called.
static KNOWN_FORMS: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?-u:\b)AKIA[0-9A-Z]{16}",
        r"(?-u:\b)(gh[pousr]_[0-9A-Za-z]{36}|xox[bap]-[0-9A-Za-z-]{20,}|sk_live_[0-9A-Za-z]{16,}|AIza[0-9A-Za-z_-]{35})",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----[ \r\n]*[0-9A-Za-z+/]{20,}",
        // A connection string with a password in it.
        r"^(postgres(ql)?|mysql|mongodb|redis|amqp|ftp|ldaps?)://[0-9A-Za-z_]+:[^@/% <]{4,}@",
        r"^[0-9A-Za-z_ ]+=[^%]*[ ;](password|PASSWORD|Password|PWD|Pwd)=[^ ;%'?$<]{4,}",
    ];
    Regex::new(&forms.join("|")).expect("the patterns are valid")
});

pub(super) fn flaws(file: &File<'_>) -> Vec<Flaw> {
    let (tokens, mut flaws, mut at) = (&file.tokens, Vec::new(), 0);
    while at < tokens.len() {
        let texts =
            Vec::from_iter(tokens[at..].iter().map_while(|token| literals::string(token.text)));
        let (first, text) = (at, texts.concat());
        at += texts.len().max(1);
        if texts.is_empty() {
            continue;
        }
        let before =
            Vec::from_iter(tokens[first.saturating_sub(12)..first].iter().map(|token| token.text));
        let is_whole = tokens.get(at).is_none_or(|next| !matches!(next.text, "+" | "["));
        let named = receiver(&before).and_then(|name| Some((name, names::credential(name)?)));
        let (kind, message) = match named {
            _ if text.len() > 12 && KNOWN_FORMS.is_match(&text) && !text.contains("user:pass") => {
                (FlawKind::Token, "this text holds a credential".to_owned())
            }
            Some((name, credential)) if is_whole && is_value(&text, name) => {
                let kind =
                    if credential == Credential::Key { FlawKind::Key } else { FlawKind::Password };
                (kind, format!("`{name}` is a credential that stands in the code"))
            }
            _ => continue,
        };
        flaws.push(Flaw { start: tokens[first].start, kind, message, taint: None });
    }
    flaws
}

/// The name that gets the literal which follows these tokens.
fn receiver<'a>(before: &[&'a str]) -> Option<&'a str> {
    match *before {
        [ref rest @ .., "L" | "u8"] => receiver(rest),
        [.., "define", name] => Some(name),
        [ref rest @ .., "]", "="] => {
            Some(rest[..rest.iter().rposition(|&token| token == "[")?].last()?)
        }
        [.., name, "=" | "=="] | [.., "string", name, "(" | "{"] => Some(name),
        [ref rest @ .., name, ","] => {
            let call = rest[..rest.iter().rposition(|&token| token == "(")?].last()?;
            (call.ends_with("cpy") || *call == "curl_easy_setopt" && name.ends_with("PASSWORD"))
                .then_some(name)
        }
        _ => None,
    }
}

/// Whether a text can be a credential, and is no prompt, format, path or name of a setting.
fn is_value(text: &str, name: &str) -> bool {
    const PLACEHOLDERS: [&str; 8] =
        ["null", "none", "unknown", "redacted", "hidden", "your", "xxx", "dummy"];
    let (words, own_words) = (names::words(text), names::words(name));
    let has_digit = text.contains(|one: char| one.is_ascii_digit());
    let is_identifier =
        !has_digit && text.chars().all(|one| one.is_ascii_alphabetic() || "_-.".contains(one));
    // `#define DB_PASSWORD "db_password"` names a setting, but `password = "password"` is a poor password.
    let repeats_name = is_identifier
        && own_words.last().is_some_and(|last| words.contains(last))
        && (own_words.len() > 2 && words.len() == 1
            || words.len() > 1 && words.iter().all(|word| own_words.contains(word))
            || !text.contains(char::is_lowercase)
            || text.contains(['-', '.'])
            || words.len() > 3);
    text.chars().filter(|one| one.is_alphanumeric()).count() >= 4
        && !text.contains(['%', '/', '\\', '\n', '<'])
        && !text.trim_end().ends_with([':', '?', '='])
        && text.split(' ').count() <= 2
        && !repeats_name
        && !(is_identifier
            && own_words.len() > 2
            && words.iter().all(|word| own_words.contains(word)))
        && !words
            .first()
            .is_some_and(|first| PLACEHOLDERS.iter().any(|start| first.starts_with(start)))
}
