//! What each of the security checks means. Ruff's `S602` is Bandit's `B602`, so one number serves both.

use flawlab_core::finding::{Cwe, Finding};

/// The number of the check that made a finding.
pub(super) fn number(finding: &Finding) -> Option<u32> {
    finding.rule.get(1..)?.parse().ok()
}

/// Ruff names no CWE, and some of Bandit's are loose, such as command injection for `eval`.
fn cwe(check: u32) -> Option<Cwe> {
    Some(Cwe(match check {
        102 | 307 => 95,
        103 => 732,
        104 => 605,
        105..=107 => 259,
        108 | 306 => 377,
        113 => 400,
        201 | 612 => 94,
        202 | 310 => 22,
        301 | 302 | 506 | 614 => 502,
        303..=305 | 324 | 502..=504 => 327,
        308 | 701..=704 => 79,
        311 => 330,
        312 | 321 | 508 | 509 => 319,
        313..=320 => 611,
        323 | 501 | 507 => 295,
        505 => 326,
        601..=607 => 78,
        608 | 610 | 611 => 89,
        609 => 155,
        _ => return None,
    }))
}

/// Gives each finding its CWE, and drops those that are no flaws.
pub(super) fn flaws(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| {
        !matches!(number(finding), Some(101 | 110 | 112 | 401..=499 | 603 | 606 | 607))
    });
    for finding in &mut findings {
        finding.cwe = number(finding).and_then(cwe).or(finding.cwe);
    }
    findings
}
