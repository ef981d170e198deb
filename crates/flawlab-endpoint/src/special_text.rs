//! Keeping the text of a special token, such as `<|im_end|>` in a string literal, as text.
//!
//! Open servers apply the chat template and then look for special tokens in the whole result,
//! and their chat routes have no switch for that. So the text is parted by an invisible character.

use std::collections::{BTreeSet, HashMap};

use flawlab_core::Cancel;
use parking_lot::Mutex;
use serde_json::json;

use crate::address::Address;
use crate::http::Http;

const ZERO_WIDTH_SPACE: char = '\u{200b}';
const MAX_LENGTH: usize = 64;

/// Returns the parts of `text` that are shaped like a special token: `<…>`, or `[…]` in capitals.
pub(crate) fn candidates(text: &str) -> BTreeSet<&str> {
    let shaped = |(start, open): (usize, &str)| {
        let close = if open == "<" { '>' } else { ']' };
        let rest = &text[start + 1..];
        let mut letters = rest.char_indices().take(MAX_LENGTH);
        let (end, last) = letters.find(|&(_, letter)| {
            letter == close || letter.is_whitespace() || open.contains(letter)
        })?;
        let name = &rest[..end];
        let is_named = if open == "<" {
            name.contains(char::is_alphabetic)
        } else {
            name.matches(char::is_uppercase).count() >= 3
        };
        (last == close && is_named).then(|| &text[start..start + end + 2])
    };
    text.match_indices(['<', '[']).filter_map(shaped).collect()
}

/// Whether `candidate` is special in common models, and is nothing in C or C++.
pub(crate) fn is_well_known(candidate: &str) -> bool {
    candidate.starts_with("<|")
        || candidate.starts_with("<｜")
        || ["</s>", "[/INST]", "<start_of_turn>", "<end_of_turn>"].contains(&candidate)
}

/// Puts a zero-width space into every `special` in `text`, after its first character, which is `<`
/// or `[`.
pub(crate) fn escape(text: &str, special: &str) -> String {
    let (open, rest) = special.split_at(1);
    text.replace(special, &format!("{open}{ZERO_WIDTH_SPACE}{rest}"))
}

/// Which texts a llama.cpp server takes for special tokens, as far as it has been asked.
#[derive(Default)]
pub(crate) struct SpecialTokens {
    known: Mutex<HashMap<String, bool>>,
}

impl SpecialTokens {
    /// Returns `None` if the server does not say.
    pub fn is_special(
        &self,
        http: &Http,
        address: &Address,
        model: &str,
        candidate: &str,
        cancel: &Cancel,
    ) -> Option<bool> {
        if let Some(known) = self.known.lock().get(candidate) {
            return Some(*known);
        }
        let tokens = |parse_special: bool| {
            let body =
                json!({ "model": model, "content": candidate, "parse_special": parse_special });
            let response = http.look_up(address.root_route("/tokenize"), Some(&body), cancel);
            let tokens = response.ok()?.json().ok()?["tokens"].as_array()?.len();
            (tokens > 0).then_some(tokens)
        };
        let is_special = tokens(true)? == 1 && tokens(false)? > 1;
        self.known.lock().insert(candidate.to_owned(), is_special);
        Some(is_special)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn candidates_are_found_among_ordinary_code() {
        let code = "if (a < b && c[i] > 0) x <<= 2; puts(\"<<|im_end|>[INST]<｜User｜>\"); y<é";
        assert_eq!(candidates(code), BTreeSet::from(["<|im_end|>", "[INST]", "<｜User｜>"]));
    }
}
