//! Finding the word of a free reply whose probability says how sure the answer is.

/// After one of these, the word that opens a reply is still its answer: "Yes it is".
const CONTINUATIONS: [&str; 7] = ["it", "the", "this", "there", "because", "since", "severity"];
/// What stands before an answer that is announced: "Final answer: NO".
const LABELS: [&str; 5] = ["answer", "verdict", "result", "conclusion", "severity"];

/// A place where one of the words is used as an answer.
struct Occurrence {
    /// The byte at which it starts.
    at: usize,
    /// Its index among the words.
    word: usize,
    opens_reply: bool,
    is_announced: bool,
}

/// The byte at which `text`, a reply without its reasoning, first commits to one of `words` as its
/// answer. A later repetition only follows from that.
pub fn answer_position(text: &str, words: &[String]) -> Option<usize> {
    let lower = text.to_ascii_lowercase();
    let mut uses: Vec<Occurrence> = Vec::new();
    for (word, spelling) in words.iter().enumerate().filter(|(_, word)| !word.is_empty()) {
        for (at, _) in lower.match_indices(&spelling.to_ascii_lowercase()) {
            let end = at + spelling.len();
            let (before, after) = (&lower[..at], &lower[end..]);
            let is_shouted = !text[at..end].contains(char::is_lowercase);
            let mut earlier = before.rsplit(is_gap).filter(|word| !word.is_empty());
            let previous = earlier.next();
            if stands_alone(before, after, previous, is_shouted) {
                let label = if previous == Some("is") { earlier.next() } else { previous };
                let is_announced = label.is_some_and(|label| LABELS.contains(&label));
                uses.push(Occurrence { at, word, opens_reply: previous.is_none(), is_announced });
            }
        }
    }
    uses.sort_by_key(|found| found.at);
    let first = uses.first()?;
    let is_clear = first.opens_reply || uses.iter().all(|found| found.word == first.word);
    let answer = uses.iter().rfind(|found| found.is_announced).or(is_clear.then_some(first))?;
    uses.iter().find(|found| found.word == answer.word).map(|found| found.at)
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
