//! How likely each answer word was, at the token where a free reply gives its answer.

/// OpenAI writes -9999 for "too unlikely to list".
const PLACEHOLDER: f64 = -9000.0;
/// Rounding can make the listed tokens seem to hold all the probability.
const LEAST_REMAINDER: f64 = 1e-9;
/// After one of these, the word that opens a reply is still its answer: "Yes it is".
const CONTINUATIONS: [&str; 7] = ["it", "the", "this", "there", "because", "since", "severity"];
/// What stands before an answer that is announced: "Final answer: NO".
const LABELS: [&str; 5] = ["answer", "verdict", "result", "conclusion", "severity"];

pub(crate) struct Token {
    pub bytes: Vec<u8>,
    /// The likeliest tokens at this place, with their log-probabilities.
    pub alternatives: Vec<(String, f64)>,
}

/// The log-probability of each of `words`, or nothing if the answer's token cannot be told.
/// `visible` is the reply without its reasoning; `tokens` may cover the reasoning too.
pub(crate) fn word_scores(visible: &str, tokens: &[Token], words: &[String]) -> Vec<f64> {
    let words: Vec<String> = words.iter().map(|word| word.trim().to_ascii_lowercase()).collect();
    let visible = visible.trim();
    answer_position(visible, &words)
        .and_then(|at| token_at(visible, at, tokens))
        .and_then(|token| scores_at(token, &words))
        .unwrap_or_default()
}

/// A place where one of the words is used as an answer.
struct Use {
    at: usize,
    word: usize,
    opens_reply: bool,
    is_announced: bool,
}

/// Where the reply first commits to its answer. A later repetition only follows from that.
fn answer_position(text: &str, words: &[String]) -> Option<usize> {
    let lower = text.to_ascii_lowercase();
    let mut uses: Vec<Use> = Vec::new();
    for (word, spelling) in words.iter().enumerate().filter(|(_, word)| !word.is_empty()) {
        for (at, _) in lower.match_indices(spelling) {
            let end = at + spelling.len();
            let (before, after) = (&lower[..at], &lower[end..]);
            let is_shouted = !text[at..end].contains(char::is_lowercase);
            let mut earlier = before.rsplit(is_gap).filter(|word| !word.is_empty());
            let previous = earlier.next();
            if stands_alone(before, after, previous, is_shouted) {
                let label = if previous == Some("is") { earlier.next() } else { previous };
                let is_announced = label.is_some_and(|label| LABELS.contains(&label));
                uses.push(Use { at, word, opens_reply: previous.is_none(), is_announced });
            }
        }
    }
    uses.sort_by_key(|it| it.at);
    let first = uses.first()?;
    let is_clear = first.opens_reply || uses.iter().all(|it| it.word == first.word);
    let answer = uses.iter().rfind(|it| it.is_announced).or(is_clear.then_some(first))?;
    uses.iter().find(|it| it.word == answer.word).map(|it| it.at)
}

fn is_gap(letter: char) -> bool {
    !letter.is_alphanumeric()
}

/// Tells the answer "no" from "no bounds check", "no-op", `NO_ERROR` and "yes or no".
fn stands_alone(before: &str, after: &str, previous: Option<&str>, is_shouted: bool) -> bool {
    let glued = |letter: char| !is_gap(letter) || letter == '/';
    let joiners = ['_', '-'];
    let next = after.trim_start_matches([' ', '\t']).split(is_gap).next().unwrap_or_default();
    let is_part = before.trim_end_matches(joiners).ends_with(glued)
        || after.trim_start_matches(joiners).starts_with(glued);
    let is_choice = previous == Some("or") || next == "or";
    let ends_clause = next.is_empty() || (previous.is_none() && CONTINUATIONS.contains(&next));
    !is_part && !is_choice && (ends_clause || is_shouted)
}

/// The token that wrote byte `at` of `visible`.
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
    let bare = |text: &str| text.trim_matches(is_gap).to_ascii_lowercase();
    let chosen = bare(&String::from_utf8_lossy(&token.bytes));
    let listed: Vec<(String, f64)> = token
        .alternatives
        .iter()
        .filter(|(_, log_prob)| *log_prob > PLACEHOLDER)
        .map(|(text, log_prob)| (bare(text), log_prob.min(0.0)))
        .collect();
    let sum = |wanted: &dyn Fn(&str) -> bool| {
        listed.iter().filter(|(text, _)| wanted(text)).map(|(_, it)| *it).reduce(log_add)
    };
    let begins_only = |text: &str, word: &str| {
        !text.is_empty() && words.iter().all(|it| it.starts_with(text) == (it == word))
    };
    if !words.iter().any(|word| chosen == *word || begins_only(&chosen, word)) {
        return None;
    }
    // A word that is not listed is no likelier than the last one that is, nor than all the rest.
    let remainder = (1.0 - sum(&|_| true)?.exp()).max(LEAST_REMAINDER).ln();
    let unlisted = listed.iter().map(|(_, it)| *it).fold(remainder, f64::min);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_told_from_other_uses_of_its_word() {
        let words = ["yes".to_owned(), "no".to_owned()];
        // `^` marks the answer.
        for marked in [
            "^YES",
            "**^No**, the index is checked.",
            "^Yes it is.",
            "No bounds check is made, so: ^yes.",
            "There is no check. ^YES it overflows",
            "YES or NO? ^NO",
            "(yes/no): ^no",
            "It returns NO_ERROR after a no-op. Answer: ^YES",
            "Yes, at first sight. The final answer is **^NO**.",
            "^YES\nIs it checked? No.\nVerdict: YES",
            "Checked? Yes. Freed twice? Never.\n<result> ^NO </result>",
            "Naïve — _^no_",
            "Nothing is known, no doubt.",
            "Checked? No. Freed? Yes.",
            "",
        ] {
            let text = marked.replace('^', "");
            assert_eq!(answer_position(&text, &words), marked.find('^'), "{marked}");
        }
    }
}
