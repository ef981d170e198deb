//! Small things done to text, as it is read or quoted.

use std::borrow::Cow;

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

/// Works as `str::lines` on text whose line ends are unified, and is several times as fast on code.
pub fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let last_end = (!text.is_empty() && !text.ends_with('\n')).then_some(text.len());
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain(last_end);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// Returns the form in which column names are compared: `CVE ID` becomes `cve_id`.
pub fn column_key(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-', '\u{a0}'], "_")
}

/// Quotes the start of a user's text for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// Returns the words of a column's or a file's name, in lower case.
pub fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// Whether `name` has one of the words in `among`, which are parted by spaces.
pub fn has_word(name: &str, among: &str) -> bool {
    words(name).any(|word| among.split(' ').any(|known| known == word))
}

/// Quotes an argument as it must be typed in a shell.
pub fn shell_word(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "_=.:/".contains(c)) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', "'\\''"))
    }
}

/// Returns the last part of a path whose parts are joined by `/`.
pub fn base_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// Quotes the first column names for a message.
pub fn list_columns(columns: &[String]) -> String {
    let mut names: Vec<_> = columns.iter().take(50).map(|name| excerpt(name)).collect();
    if names.len() < columns.len() {
        names.push("…".into());
    }
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

/// Lists the first of `items`, and says how many more there are of `count` in all.
pub fn first_few(items: &[String], count: u64) -> String {
    let shown = &items[..items.len().min(3)];
    match count.saturating_sub(shown.len() as u64) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
