//! How likely each answer word was, at the token where a free reply gives its answer.

use flawlab_tasks::read::answer_position;

/// Servers write -9999, -1000 or -100 for "too unlikely to list".
const PLACEHOLDER: f64 = -100.0;
/// Rounding can make the listed tokens seem to hold all the probability.
const LEAST_REMAINDER: f64 = 1e-9;

/// One token of a reply.
pub(crate) struct Token {
    pub bytes: Vec<u8>,
    /// The likeliest tokens at this place, with their log-probabilities.
    pub alternatives: Vec<(String, f64)>,
}

impl Token {
    /// Whether it lists only certainty and placeholders, which say no more than its text does.
    /// A server gives such values when it takes them after sampling at temperature 0.
    pub fn is_hard_label(&self) -> bool {
        let is_hard = |(_, log_prob): &(String, f64)| *log_prob >= 0.0 || *log_prob <= PLACEHOLDER;
        !self.alternatives.is_empty() && self.alternatives.iter().all(is_hard)
    }
}

/// Returns the log-probability of each of `words`, or nothing if the answer's token cannot be told.
/// `visible` is the reply without its reasoning; `tokens` may cover the reasoning too.
pub(crate) fn word_scores(visible: &str, tokens: &[Token], words: &[String]) -> Vec<f64> {
    let words: Vec<String> = words.iter().map(|word| word.trim().to_ascii_lowercase()).collect();
    let visible = visible.trim();
    answer_position(visible, &words)
        .and_then(|at| token_at(visible, at, tokens))
        .filter(|token| !token.is_hard_label())
        .and_then(|token| scores_at(token, &words))
        .unwrap_or_default()
}

/// Returns the token that wrote byte `at` of `visible`.
fn token_at<'a>(visible: &str, at: usize, tokens: &'a [Token]) -> Option<&'a Token> {
    let written: Vec<u8> = tokens.iter().flat_map(|token| &token.bytes).copied().collect();
    // The last match, since reasoning comes first and may hold the same words.
    let start = written.windows(visible.len()).rposition(|part| part == visible.as_bytes());
    // Some servers list only the first tokens.
    let start = start.or_else(|| {
        let listed = written.trim_ascii_start();
        visible.as_bytes().starts_with(listed).then_some(written.len() - listed.len())
    })?;
    let mut end = 0;
    tokens.iter().find(|token| {
        end += token.bytes.len();
        end > start + at
    })
}

fn scores_at(token: &Token, words: &[String]) -> Option<Vec<f64>> {
    let bare = |text: &str| text.trim_matches(|c: char| !c.is_alphanumeric()).to_ascii_lowercase();
    // A token may hold part of a character, which is in no answer word and is trimmed away.
    let chosen = bare(&String::from_utf8_lossy(&token.bytes));
    let listed: Vec<(String, f64)> = token
        .alternatives
        .iter()
        .filter(|(_, log_prob)| *log_prob > PLACEHOLDER)
        .map(|(text, log_prob)| (bare(text), log_prob.min(0.0)))
        .collect();
    let sum = |wanted: &dyn Fn(&str) -> bool| {
        listed
            .iter()
            .filter(|(text, _)| wanted(text))
            .map(|(_, log_prob)| *log_prob)
            .reduce(log_add)
    };
    let begins_only = |text: &str, word: &str| {
        !text.is_empty() && words.iter().all(|other| other.starts_with(text) == (other == word))
    };
    if !words.iter().any(|word| chosen == *word || begins_only(&chosen, word)) {
        return None;
    }
    // A word that is not listed is no likelier than the last one that is, nor than all the rest.
    let remainder = (1.0 - sum(&|_| true)?.exp()).max(LEAST_REMAINDER).ln();
    let unlisted = listed.iter().map(|(_, log_prob)| *log_prob).fold(remainder, f64::min);
    let score = |word: &String| {
        // A word's first letters may begin another word, so they count only where the reply
        // went on to spell it, or the whole word is not listed.
        sum(&|text| text == word || (text == chosen && begins_only(text, word)))
            .or_else(|| sum(&|text| begins_only(text, word)))
            .map_or(unlisted, |score| score.min(0.0))
    };
    Some(words.iter().map(score).collect())
}

fn log_add(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}
