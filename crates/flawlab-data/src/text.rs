//! Small things done to text, as it is read or quoted.

use std::borrow::Cow;

use encoding_rs::WINDOWS_1252;

/// UTF-8, with any other bytes read as Windows-1252, which covers Latin-1. Mined data sets mix
/// the two within one file. The text is borrowed exactly when it was all UTF-8.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    Cow::Owned(text)
}

/// Makes every line end `\n`. A stray `\r` among other line ends stays, because published line
/// numbers do not count it.
pub fn unify_line_ends(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text.into();
    }
    if !text.contains('\n') {
        return text.replace('\r', "\n").into();
    }
    text.split('\n').map(|line| line.trim_end_matches('\r')).collect::<Vec<_>>().join("\n").into()
}

/// As `str::lines` for text whose line ends are unified, and several times as fast on code.
pub fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let last_end = (!text.is_empty() && !text.ends_with('\n')).then_some(text.len());
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain(last_end);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// The form in which column names are compared: `CVE ID` is `cve_id`.
pub fn column_key(name: &str) -> String {
    let name = name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    name.to_lowercase().replace([' ', '-', '\u{a0}'], "_")
}

/// The start of a user's text, quoted for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// The words of a column's or a file's name, in lower case.
pub fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// An argument as it must be typed in a shell.
pub fn shell_word(word: &str) -> String {
    match word.chars().all(|c| c.is_alphanumeric() || "_=.:/".contains(c)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', "'\\''")),
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
