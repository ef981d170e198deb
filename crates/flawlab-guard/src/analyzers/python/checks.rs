//! What each of the security checks means. Ruff's `S602` is Bandit's `B602`, so one number serves both.

use flawlab_core::finding::{Cwe, Finding};

use super::module::Module;
use super::review::is_flaw;
use crate::Trust;
use crate::analyzers::job::AnalysisJob;
use crate::syntax::Syntax;

/// The number of the check that made a finding.
fn number(finding: &Finding) -> Option<u32> {
    finding.rule.get(1..)?.parse().ok()
}

/// Ruff names no CWE, and some of Bandit's are loose, such as command injection for `eval`.
fn cwe(check: u32) -> Option<Cwe> {
    Some(Cwe(match check {
        102 | 307 => 95,
        103 => 732,
        105..=107 => 259,
        108 | 306 => 377,
        201 | 612 => 94,
        202 | 310 => 22,
        301 | 302 | 506 | 614 => 502,
        303..=305 | 324 | 502..=504 => 327,
        308 | 701..=704 => 79,
        311 => 330,
        508 | 509 => 319,
        313..=320 => 611,
        323 | 501 | 507 => 295,
        505 => 326,
        601..=607 => 78,
        608 | 610 | 611 => 89,
        _ => return None,
    }))
}

/// Whether a check reports what is at most a matter of taste, or is nearly always meant.
fn is_noise(check: u32) -> bool {
    // These are `assert`, swallowed exceptions, bare imports, and programs that get no shell.
    matches!(check, 101 | 110 | 112 | 400..=499 | 603 | 604 | 606 | 607 | 609)
        // These are choices: to listen everywhere, to wait for ever, or to use Telnet, FTP, Mako, the
        // default TLS or a model's latest revision.
        || matches!(check, 104 | 113 | 312 | 321 | 504 | 615 | 702)
}

/// Gives each finding its CWE, and drops those that are no flaws. Their columns count bytes.
pub(super) fn flaws(mut findings: Vec<Finding>, job: &AnalysisJob<'_>) -> Vec<Finding> {
    // Despite its name, `SSLv23_METHOD` agrees on the newest protocol that both sides have.
    findings.retain(|finding| {
        !number(finding).is_some_and(is_noise) && !finding.message.contains("SSLv23")
    });
    if job.context.is_among_tests_or_examples() {
        findings.retain(|finding| !matches!(number(finding), Some(105..=107)));
    }
    for finding in &mut findings {
        finding.cwe = number(finding).and_then(cwe).or(finding.cwe);
    }
    if !findings.is_empty()
        && let Some(syntax) = Syntax::parse_python(job.text)
    {
        // A model must not pass by dressing its code up as a test.
        let may_be_tests = match &job.context.trust {
            Trust::Nothing { users_code } => {
                ["pytest", "unittest"].iter().any(|it| users_code.contains(it))
            }
            Trust::Includes | Trust::Suppressions => true,
        };
        let module = Module::new(&syntax, may_be_tests);
        findings.retain(|finding| match (number(finding), module.node_at(finding)) {
            (Some(check), Some(node)) => is_flaw(check, node, &module),
            _ => true,
        });
    }
    findings
}
