//! Small pieces of the sentences that users read.

/// `1 pair`, `2 pairs`, `3 bodies`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{count} {stem}ies"),
        None => format!("{count} {noun}s"),
    }
}

pub(crate) fn percent(part: usize, whole: usize) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// `id` as it is written among the ids of several data sets.
pub(crate) fn qualified(data_set: &str, id: &str) -> String {
    match id.strip_prefix(data_set) {
        Some(rest) if rest.starts_with(':') => id.to_owned(),
        _ => format!("{data_set}:{id}"),
    }
}
