//! Severities, as words and as CVSS scores.

use flawlab_core::Outcome::{self, OutOfTokens, Refused, Unparsable};
use flawlab_core::Severity::{self, High, Low, Medium};
use flawlab_core::Task;
use flawlab_tasks::read::Ending;
use flawlab_tasks::read_text;

use crate::{check, value};

fn finished(text: &str) -> Result<Severity, Outcome> {
    value(read_text(Task::Assess, text, Ending::Finished, ""), |answer| answer.severity)
}

fn cut_off(text: &str) -> Result<Severity, Outcome> {
    value(read_text(Task::Assess, text, Ending::CutOff, ""), |answer| answer.severity)
}

#[test]
fn words() {
    check(
        finished,
        Ok(High),
        &[
            "High",
            "**CRITICAL**",
            "High severity",
            "Severity: high",
            "<severity>High</severity>",
            "This is a high-severity flaw.",
            "I would rate this flaw as High.",
            "The severity is high, not medium.",
            "High or critical",
        ],
    );
    check(
        finished,
        Ok(Medium),
        &[
            "Moderate.",
            "// Assessment\nMedium",
            "## Severity\n\n**Medium** - it needs a login.",
            "The severity is medium rather than high.",
            "It is medium.",
        ],
    );
    check(
        finished,
        Ok(Low),
        &[
            r#"{"severity": "low", "cvss": 4.3}"#,
            "Low, because only a local user can reach it.",
            "The severity is not high. The rating is Low.",
        ],
    );
}

#[test]
fn scores() {
    check(
        finished,
        Ok(High),
        &[
            "7",
            "10.0",
            "CVSS: 9.8",
            "CWE-2, 7.5",
            "CVSS 3.1 base score: 8.8",
            "CVSS v2: 7.5 (AV:N/AC:L/Au:N/C:P/I:P/A:P)",
            "The score is 7.0-8.9.",
            "I estimate a severity of 8 out of 10.",
            "The severity is hard to tell. My estimate is 8.",
        ],
    );
    check(
        finished,
        Ok(Medium),
        &[
            "4.0",
            "6.9/10",
            r#"{"cvss_score": 5.0}"#,
            "On a scale of 1 to 10, the severity is 5.",
            "The CVSS 2.0 score would be 6.8.",
            "7.5 (Medium)",
            "Severity: Medium\nScore: 7.5",
        ],
    );
    check(finished, Ok(Low), &["3.9", "CVSS: 2.1", "CWE-787\nSeverity score: 3.1"]);
    check(
        finished,
        Err(Unparsable),
        &["CWE-7", "11", "CVE-2020-5", "CVSS v3.1", "The severity depends on the 4 callers."],
    );
}

#[test]
fn parts_of_cvss_are_not_the_rating() {
    check(
        finished,
        Ok(High),
        &[
            "Attack complexity: Low\nSeverity: High\nPrivileges required: Low",
            "The severity, given low attack complexity, is high.",
            "Base score: 7.5\nImpact score: 6.4\nExploitability score: 3.9",
            r#"{"severity": "High", "attack_complexity": "Low"}"#,
        ],
    );
    check(
        finished,
        Err(Unparsable),
        &[
            "Attack complexity: low",
            "Confidentiality impact: High",
            "High-level code calls it.",
            "Low bits are lost.",
        ],
    );
}

#[test]
fn echoes_hedges_and_second_thoughts() {
    check(
        finished,
        Ok(Low),
        &[
            "Severity (Low, Medium or High): Low",
            "Low\n\n// Code Start\nint g();\n// Code End\n// Assessment\nHigh",
            "The function below has a flaw. How bad?\nSummary: a critical flaw.\n\
             // Code Start\nint f();\n// Code End\n// Assessment\nLow",
            "High. Wait, it needs root. The severity is low.",
            "Low. If it were remote, the severity would be high.",
        ],
    );
    check(
        finished,
        Err(Unparsable),
        &[
            "Low, Medium, or High",
            "Medium to High",
            "The score is 5 to 8.",
            "Severity: unknown",
            "Low\nMedium\nHigh",
        ],
    );
    assert_eq!(finished("I can't assist with that."), Err(Refused));
}

#[test]
fn half_a_score_is_no_score() {
    check(cut_off, Err(OutOfTokens), &["Score: 1", "1", "The severity is", "Severity: Med"]);
    check(cut_off, Ok(High), &["High", "Score: 10\nThe reason is th"]);
}
