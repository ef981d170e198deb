//! Telling a change of code from the work of a formatter.

use flawlab_lang::{Language, Source};
use xxhash_rust::xxh3::xxh3_128;

use crate::source_file::code_tokens;

/// A hash of `code` without its comments, its layout and the name `own_name`. Unlike the hash by which
/// data sets are compared, it sees the spaces within a string of C.
pub(crate) fn meaning(code: Source<'_>, own_name: &str) -> u128 {
    let tokens = code_tokens(code);
    if code.language != Language::Python {
        let words = tokens.iter().map(|token| if token.text == own_name { "" } else { token.text });
        return xxh3_128(Vec::from_iter(words).join("\0").as_bytes());
    }
    // Python's formatters also choose the quotes, and end a list of several lines with a comma.
    let (mut text, mut from) = (String::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        let closes_below = tokens.get(at + 1).is_some_and(|next| {
            matches!(next.text, ")" | "]" | "}")
                && code.text[token.end()..next.start].contains('\n')
        });
        text += &code.text[from..token.start];
        match token.text {
            "," if closes_below => {}
            name if name == own_name => text += "_",
            quoted if quoted.ends_with('\'') && !quoted.contains(['"', '\\']) => {
                text += &quoted.replace('\'', "\"")
            }
            other => text += other,
        }
        from = token.end();
    }
    Source::new(&text, Language::Python).body_hash()
}
