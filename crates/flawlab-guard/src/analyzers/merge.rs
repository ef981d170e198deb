//! One finding for each fault, whoever found it.

use flawlab_core::finding::{Family, Finding};

use crate::statements::Statements;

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
        // These families hold flaws that have nothing to do with each other.
        Family::Injection | Family::Crypto | Family::Other => match (one.cwe, other.cwe) {
            (Some(one), Some(other)) => one.is_related_to(other),
            (None, None) => one.rule == other.rule,
            _ => false,
        },
        family => family == other.family(),
    };
    // A function can leak two pointers at one `return`.
    let names_two = subject(one).zip(subject(other)).is_some_and(|(one, other)| one != other)
        && matches!(one.family(), Family::Leak | Family::Null | Family::Uninitialised);
    one.file == other.file && is_same_kind && !names_two
}

/// Merges the findings of each fault into the first of them, and sorts the result by place.
pub(super) fn merge(findings: Vec<Finding>, statements: Option<&Statements<'_>>) -> Vec<Finding> {
    let statement_of = |finding: &Finding| {
        let statements = statements.filter(|_| finding.file.is_none())?;
        statements.of_token(statements.token_at(finding.line, finding.column)?)
    };
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        let statement = statement_of(&finding);
        let is_near = |known: &Finding| {
            let is_one_leak = known.line.abs_diff(finding.line) <= LEAK_REACH
                && known.family() == Family::Leak
                && subject(known).is_some_and(|name| Some(name) == subject(&finding));
            let is_one_statement = || statement.is_some() && statement_of(known) == statement;
            // An analyzer that reports on two lines means two flaws.
            let is_from_another =
                || known.analyzer != finding.analyzer && !known.also.contains(&finding.analyzer);
            known.line == finding.line || is_from_another() && (is_one_leak || is_one_statement())
        };
        // Without a CWE, only the very same place shows that two analyzers mean one flaw.
        let is_one_place = |known: &Finding| {
            known.analyzer != finding.analyzer
                && (known.cwe.is_none() || finding.cwe.is_none())
                && (&known.file, known.line, known.column)
                    == (&finding.file, finding.line, finding.column)
        };
        let near = merged.iter_mut().filter(|known| {
            is_near(known) && (is_same_fault(known, &finding) || is_one_place(known))
        });
        let Some(known) = near.min_by_key(|known| known.line.abs_diff(finding.line)) else {
            merged.push(finding);
            continue;
        };
        known.cwe = known.cwe.or(finding.cwe);
        known.origin = known.origin.or(finding.origin);
        if known.trace.is_empty() {
            known.trace = finding.trace;
        }
        for analyzer in finding.also.into_iter().chain([finding.analyzer]) {
            if analyzer != known.analyzer && !known.also.contains(&analyzer) {
                known.also.push(analyzer);
            }
        }
    }
    merged.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    merged
}

#[cfg(test)]
mod tests {
    use flawlab_core::finding::{Cwe, TraceStep};
    use flawlab_lang::{Language, Source};

    use super::*;

    fn found(analyzer: &str, line: u32, cwe: u32) -> Finding {
        Finding { analyzer: analyzer.into(), line, cwe: Some(Cwe(cwe)), ..Finding::default() }
    }

    fn count(findings: &[Finding]) -> usize {
        let statements = Statements::of(Source::new("f(a,\n  b);\ng();\n", Language::C));
        merge(findings.to_vec(), Some(&statements)).len()
    }

    #[test]
    fn related_weaknesses_are_one_finding_and_others_are_not() {
        for (one, other) in [(78, 88), (22, 73), (327, 328), (330, 338), (259, 798), (120, 676)] {
            assert_eq!(count(&[found("a", 1, one), found("b", 1, other)]), 1, "{one} {other}");
        }
        for (one, other) in [(78, 89), (22, 78), (327, 330), (252, 377)] {
            assert_eq!(count(&[found("a", 1, one), found("b", 1, other)]), 2, "{one} {other}");
        }
    }

    #[test]
    fn only_different_analyzers_merge_across_the_lines_of_a_statement() {
        assert_eq!(count(&[found("a", 1, 78), found("b", 2, 78)]), 1);
        assert_eq!(count(&[found("a", 1, 78), found("a", 2, 78)]), 2);
        assert_eq!(count(&[found("a", 2, 78), found("b", 3, 78)]), 2);
    }

    #[test]
    fn the_merged_finding_keeps_the_trace() {
        let trace = vec![TraceStep { line: 1, column: 1, message: "read here".into() }];
        let traced = Finding { trace: trace.clone(), ..found("b", 3, 78) };
        let merged = merge(vec![found("a", 3, 78), traced], None);
        assert_eq!(merged, [Finding { trace, also: vec!["b".into()], ..found("a", 3, 78) }]);
    }
}
