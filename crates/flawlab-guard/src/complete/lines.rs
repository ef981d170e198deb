//! Small questions about lines of code.

/// The spaces and tabs with which a line starts.
pub(super) fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The lines that are not blank.
pub(super) fn filled_lines(code: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    code.lines().filter(|line| !line.trim().is_empty())
}
