//! Where in a free reply one of some words stands as its answer.

/// The byte offset of the answer, outside any reasoning.
///
/// An answer is a phrase by itself or in capitals: "Yes, it is", "Answer: **no**", "so it is HIGH",
/// and not the "no" of "there is no check". One that opens the reply wins, else the last.
pub(super) fn find_answer(text: &str, words: &[String]) -> Option<usize> {
    let start = match text.rsplit_once("</think>") {
        Some((_, after)) => text.len() - after.len(),
        None if text.contains("<think>") => return None,
        None => 0,
    };
    let reply = &text[start..];
    let is_answer = |at: usize, word: &String| {
        let Some(found) = reply.get(at..at + word.len()) else { return false };
        let (before, after) = (&reply[..at], &reply[at + word.len()..]);
        let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let whole = !before.ends_with(in_word) && !after.starts_with(in_word);
        let ends_phrase =
            !after.trim_start_matches(' ').starts_with(in_word) && !after.starts_with('-');
        let shouted = found.contains(char::is_uppercase) && !found.contains(char::is_lowercase);
        !word.is_empty() && found.eq_ignore_ascii_case(word) && whole && (ends_phrase || shouted)
    };
    let places = reply.char_indices().map(|(at, _)| at);
    let mut answers = places.filter(|&at| words.iter().any(|word| is_answer(at, word)));
    let first = answers.next()?;
    let opens = !reply[..first].contains(char::is_alphanumeric);
    Some(start + if opens { first } else { answers.next_back().unwrap_or(first) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_told_from_the_same_word_in_a_sentence() {
        let words = ["Yes".to_owned(), "No".to_owned()];
        // The caret marks the answer.
        for marked in [
            "^Yes",
            " **^no**, although yes.",
            "^YES it is",
            "There is no check, so ^yes.",
            "No check is made.\nAnswer: ^Yes\n",
            "At first sight, no. But é… ^YES",
            "<think>Yes. Or no.</think>\n^No",
            "<think>Yes.",
            "Nothing, yesterday, a no-op, is_no.",
            "",
        ] {
            assert_eq!(find_answer(&marked.replace('^', ""), &words), marked.find('^'), "{marked}");
        }
    }
}
