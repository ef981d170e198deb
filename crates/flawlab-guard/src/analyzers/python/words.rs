//! The words that names are made of.

/// The words of `getHTTPToken` or `api_key`, in lower case. Digits and signs only part them.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for letter in text.chars() {
        if !letter.is_alphabetic() || letter.is_uppercase() && previous.is_lowercase() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Whether `text` has one of the words in `wanted`, which are parted by spaces, or its plural.
pub(super) fn has_word(text: &str, wanted: &str) -> bool {
    let is_wanted = |word: &str| wanted.split_whitespace().any(|other| other == word);
    words(text).iter().any(|word| is_wanted(word) || word.strip_suffix('s').is_some_and(is_wanted))
}

/// Whether a name is written as constants are, such as `MAX_SIZE`.
pub(super) fn is_capitals(name: &str) -> bool {
    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}
