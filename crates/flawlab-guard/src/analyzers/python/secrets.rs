//! Whether a string that is given to a name such as `password` can be one.

use tree_sitter::Node;

use super::module::{Module, head_of, statement_of};
use super::words::{has_word, is_capitals, words};
use crate::syntax::{parts, within};

/// A name that holds a secret ends in one of these. `password_field` and `token_url` hold none.
const PASSWORDS: [&str; 6] = ["password", "passwd", "pwd", "pass", "passphrase", "secret"];
const PLACEHOLDERS: &str =
    "your example dummy demo fake sample placeholder redacted none null xxx xxxx";
/// A shorter token is most likely one of a parser's.
const SHORTEST_TOKEN: usize = 12;

/// Whether the statement at `node` gives some name a string that can be a secret.
pub(super) fn holds_secret(node: Node<'_>, module: &Module<'_>) -> bool {
    let text = |node| module.syntax.of(node);
    let is_secret_in = |name, value: Node<'_>| {
        let content = parts(value).into_iter().find(|part| part.kind() == "string_content");
        content.is_some_and(|content| is_secret(text(name), module.syntax.of(content)))
    };
    let pairings = [
        "assignment",
        "keyword_argument",
        "default_parameter",
        "typed_default_parameter",
        "pair",
        "comparison_operator",
    ];
    let nodes = head_of(statement_of(node)).flat_map(within);
    nodes.filter(|node| pairings.contains(&node.kind())).any(|pairing| match parts(pairing)[..] {
        [first, .., last] => is_secret_in(first, last) || is_secret_in(last, first),
        _ => false,
    })
}

fn is_secret(name: &str, value: &str) -> bool {
    let (name_words, value_words) = (words(name), words(value));
    let has_digit = value.contains(|letter: char| letter.is_ascii_digit());
    let fits_name = match name_words.last().map_or("", String::as_str) {
        "token" => value.len() >= SHORTEST_TOKEN && has_digit,
        "key" => has_word(name, "secret api private"),
        last => PASSWORDS.contains(&last),
    };
    // Such a constant names a field or a variable, as in `CONF_PASSWORD = "password"`.
    let is_label = !has_digit
        && (is_capitals(value) && value.contains('_')
            || (is_capitals(name) || name_words.len() > 1) && name_words.ends_with(&value_words)
            || is_capitals(name) && name_words.len() > 1 && value_words.ends_with(&name_words));
    let is_template = value.starts_with(['<', '{', '$', '%', '/', '-']) || value.contains("://");
    fits_name
        && value.len() >= 4
        && value.contains(char::is_alphanumeric)
        && !value.contains(char::is_whitespace)
        && !(is_label || is_template || has_word(value, PLACEHOLDERS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_placeholders_and_the_tokens_of_parsers_are_no_secrets() {
        for (name, value) in [
            ("password", "hunter2"),
            ("self.dbPassword", "letmein"),
            ("SECRET_KEY", "k3-9fj2_qpz"),
            ("token", "ER34gsSGGS34XCBKd7u"),
        ] {
            assert!(is_secret(name, value), "{name}");
        }
        for (name, value) in [
            ("CONF_PASSWORD", "password"),
            ("password_field", "pw1234"),
            ("password", "Enter your password"),
            ("password", "********"),
            ("secret", "APP_SECRET"),
            ("password", "<your-password>"),
            ("token", "identifier"),
        ] {
            assert!(!is_secret(name, value), "{name} = {value}");
        }
    }
}
