//! One finding for each fault, whoever found it.

use flawlab_core::finding::{Family, Finding};

/// clang reports a leak after the pointer's last use, and the others at the `return` that follows.
const LEAK_REACH: u32 = 3;

/// The variable that a finding is about, where its message names a plain one.
pub(crate) fn subject(finding: &Finding) -> Option<&str> {
    let message = &finding.message;
    let quoted = message.split(['\'', '`']).nth(1);
    let named = quoted.or_else(|| message.rsplit_once(": ").map(|(_, last)| last))?;
    let is_plain = named.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    (is_plain && !matches!(named, "" | "nonnull" | "NULL")).then_some(named)
}

/// Whether two findings describe the same fault, whatever their lines are.
pub(crate) fn is_same_fault(one: &Finding, other: &Finding) -> bool {
    let is_same_kind = match one.family() {
        Family::Other => one.cwe == other.cwe && (one.cwe.is_some() || one.rule == other.rule),
        family => family == other.family(),
    };
    // A function can leak two pointers at one `return`.
    let names_two = subject(one).zip(subject(other)).is_some_and(|(one, other)| one != other)
        && matches!(one.family(), Family::Leak | Family::Null | Family::Uninitialised);
    one.file == other.file && is_same_kind && !names_two
}

/// Merges the findings of each fault into the first of them, and sorts the result by place.
pub(super) fn merge(findings: Vec<Finding>) -> Vec<Finding> {
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        let is_near = |known: &Finding| {
            let is_one_leak = known.family() == Family::Leak
                && subject(known).is_some_and(|name| Some(name) == subject(&finding))
                && known.analyzer != finding.analyzer
                && !known.also.contains(&finding.analyzer);
            known.line.abs_diff(finding.line) <= if is_one_leak { LEAK_REACH } else { 0 }
        };
        let near =
            merged.iter_mut().filter(|known| is_near(known) && is_same_fault(known, &finding));
        let Some(known) = near.min_by_key(|known| known.line.abs_diff(finding.line)) else {
            merged.push(finding);
            continue;
        };
        known.origin = known.origin.or(finding.origin);
        for analyzer in finding.also.into_iter().chain([finding.analyzer]) {
            if analyzer != known.analyzer && !known.also.contains(&analyzer) {
                known.also.push(analyzer);
            }
        }
    }
    merged.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    merged
}
