//! Showing text that came from a file, a model or a server.

/// `text` with everything escaped that could move a terminal's cursor or reorder what it shows.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A cell that a spreadsheet would run as a formula gets a leading `'`.
pub fn spreadsheet_text(text: &str) -> String {
    let is_formula =
        text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

/// A count with its noun: `1 pair`, `2 pairs`, `3 bodies`.
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    match noun.strip_suffix('y') {
        _ if count == "1" => format!("1 {noun}"),
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}s"),
    }
}

/// A share from 0 to 1 in whole percent, such as `42%`.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}
