//! One finding for each fault, whoever found it.

use flawlab_core::finding::{Cwe, Family, Finding};

use crate::statements::Statements;

/// clang reports a leak after the pointer's last use, and the others at the `return` that follows.
const LEAK_REACH: u32 = 3;

/// This CWE says that a function is obsolete, and not what is wrong with it.
const OBSOLETE: Cwe = Cwe(477);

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

/// A finding as one analyzer gave it, with the number of its statement if that is known.
struct Report {
    finding: Finding,
    statement: Option<usize>,
}

/// Merges the findings of each fault into the first of them, and sorts the result by place. Merging
/// the result again changes nothing.
pub(super) fn merge(findings: Vec<Finding>, statements: Option<&Statements<'_>>) -> Vec<Finding> {
    let statement_of = |finding: &Finding| {
        let statements = statements.filter(|_| finding.file.is_none())?;
        statements.of_token(statements.token_at(finding.line, finding.column)?)
    };
    let mut faults: Vec<Vec<Report>> = Vec::new();
    for finding in findings {
        let report = Report { statement: statement_of(&finding), finding };
        let fitting = faults.iter_mut().filter_map(|fault| Some((report.distance(fault)?, fault)));
        match fitting.min_by_key(|(distance, _)| *distance) {
            Some((_, fault)) => fault.push(report),
            None => faults.push(vec![report]),
        }
    }
    let joined = |fault: Vec<Report>| fault.into_iter().map(|it| it.finding).reduce(join);
    let mut merged = Vec::from_iter(faults.into_iter().filter_map(joined));
    merged.sort_by_cached_key(|it| (it.file.clone(), it.line, it.column, source(it)));
    merged
}

impl Report {
    /// How far it is from the reports of a fault, if it can be one more report of that fault.
    fn distance(&self, fault: &[Self]) -> Option<(bool, bool, u32, u32)> {
        let first = fault.first()?;
        let (known, new) = (&first.finding, &self.finding);
        let lines = known.line.abs_diff(new.line);
        if lines > LEAK_REACH && !self.shares_statement(first) {
            return None;
        }
        let mut own = fault.iter().filter(|it| share_analyzer(&it.finding, new)).peekable();
        let is_repeated = own.peek().is_some();
        let fits = if is_repeated { own.any(|it| self.repeats(it)) } else { self.confirms(first) };
        let source_line = |finding| source(finding).map(|(line, _)| line);
        let has_other_source = fault.iter().all(|it| source_line(&it.finding) != source_line(new));
        fits.then(|| (!is_repeated, has_other_source, lines, known.column.abs_diff(new.column)))
    }

    /// Whether one analyzer has reported one flaw twice. Another place or source is another flaw.
    fn repeats(&self, other: &Self) -> bool {
        let (one, two) = (&self.finding, &other.finding);
        if !is_same_fault(one, two) {
            return false;
        }
        if let Some((one_end, other_end)) = one.trace.last().zip(two.trace.last()) {
            return source(one) == source(two)
                && (one_end.line, one_end.column) == (other_end.line, other_end.column);
        }
        // A compiler has several checks for one fault of memory, and each has its own column. A
        // variable is also null or unset only once, however often a statement uses it.
        let is_of_one_variable =
            matches!(one.family(), Family::Null | Family::Uninitialised | Family::Leak)
                && subject(one).is_some_and(|name| Some(name) == subject(two));
        let is_checked_twice = one.analyzer == two.analyzer && one.rule != two.rule;
        (one.line, one.column) == (two.line, two.column)
            || is_of_memory(one)
                && self.shares_statement(other)
                && (is_checked_twice || is_of_one_variable)
    }

    /// Whether it is a second analyzer's report of the flaw in `other`.
    fn confirms(&self, other: &Self) -> bool {
        let (one, two) = (&self.finding, &other.finding);
        // Without a telling CWE, only the very same place shows that two analyzers mean one flaw.
        if (is_vague(one) || is_vague(two))
            && (&one.file, one.line, one.column) == (&two.file, two.line, two.column)
        {
            return true;
        }
        let is_one_leak = one.line.abs_diff(two.line) <= LEAK_REACH
            && two.family() == Family::Leak
            && subject(two).is_some_and(|name| Some(name) == subject(one));
        // The first column may stand for the whole line.
        let are_two_statements = self.statement.zip(other.statement).is_some_and(|(a, b)| a != b)
            && one.column.min(two.column) > 1
            && !is_of_memory(one);
        let is_one_line = one.line == two.line && !are_two_statements;
        is_same_fault(two, one) && (is_one_line || is_one_leak || self.shares_statement(other))
    }

    /// A header's statements are not known, so there a line stands for one.
    fn shares_statement(&self, other: &Self) -> bool {
        match self.finding.file {
            Some(_) => self.finding.line == other.finding.line,
            None => self.statement.is_some() && self.statement == other.statement,
        }
    }
}

/// The line and column at which a finding's data comes in.
fn source(finding: &Finding) -> Option<(u32, u32)> {
    finding.trace.first().map(|step| (step.line, step.column))
}

fn share_analyzer(one: &Finding, other: &Finding) -> bool {
    let has = |name: &String| *name == other.analyzer || other.also.contains(name);
    has(&one.analyzer) || one.also.iter().any(has)
}

fn is_of_memory(finding: &Finding) -> bool {
    !matches!(
        finding.family(),
        Family::Injection | Family::Crypto | Family::Credential | Family::Other
    )
}

fn is_vague(finding: &Finding) -> bool {
    finding.cwe.is_none_or(|cwe| cwe == OBSOLETE)
}

fn join(mut known: Finding, finding: Finding) -> Finding {
    if is_vague(&known) {
        known.cwe = finding.cwe.or(known.cwe);
    }
    known.origin = known.origin.or(finding.origin);
    if known.trace.is_empty() {
        known.trace = finding.trace;
    }
    for analyzer in finding.also.into_iter().chain([finding.analyzer]) {
        if analyzer != known.analyzer && !known.also.contains(&analyzer) {
            known.also.push(analyzer);
        }
    }
    known
}

#[cfg(test)]
mod tests {
    use flawlab_core::finding::TraceStep;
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
    fn another_column_or_source_is_another_flaw_and_a_second_analyzer_joins_one() {
        let step = |line| TraceStep { line, column: 1, message: String::new() };
        let from = |line| Finding { trace: vec![step(line), step(3)], ..found("b", 3, 78) };
        let merged = merge(vec![found("a", 3, 78), from(1), from(2), from(2)], None);
        let summary = merged.iter().map(|it| (&*it.analyzer, it.also.len(), it.trace[0].line));
        assert_eq!(Vec::from_iter(summary), [("a", 1, 1), ("b", 0, 2)]);
        assert_eq!(merge(merged.clone(), None), merged);

        let at = |analyzer, column| Finding { column, ..found(analyzer, 1, 95) };
        assert_eq!(count(&[at("a", 1), at("a", 3), at("b", 1), at("b", 3), at("b", 3)]), 2);
    }

    #[test]
    fn two_checks_of_one_analyzer_can_mean_one_fault_of_memory() {
        let by = |rule: &str, column| Finding { rule: rule.into(), column, ..found("a", 1, 787) };
        assert_eq!(count(&[by("overflow", 1), by("bounds", 3)]), 1);
        assert_eq!(count(&[by("bounds", 1), by("bounds", 3)]), 2);
    }

    #[test]
    fn a_call_that_is_only_obsolete_joins_what_is_wrong_with_it() {
        let merged = merge(vec![found("a", 1, 477), found("b", 1, 362)], None);
        assert_eq!(Vec::from_iter(merged.iter().map(|it| it.cwe)), [Some(Cwe(362))]);
    }

    #[test]
    fn the_merged_finding_keeps_the_trace() {
        let trace = vec![TraceStep { line: 1, column: 1, message: "read here".into() }];
        let traced = Finding { trace: trace.clone(), ..found("b", 3, 78) };
        let merged = merge(vec![found("a", 3, 78), traced], None);
        assert_eq!(merged, [Finding { trace, also: vec!["b".into()], ..found("a", 3, 78) }]);
    }
}
