//! The comment `flawlab: ignore CWE-N REASON`, by which a user silences one finding.
//!
//! It is for the user's own code. Nothing that checks a model's code may call this module.

use std::ops::RangeInclusive;

use flawlab_core::finding::{Cwe, Finding};
use flawlab_lang::{Language, Source, Token, TokenKind};
use serde::Serialize;

use crate::statements::Statements;

const MARK: &str = "flawlab:";

/// A finding that a comment has silenced.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Suppressed {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
}

/// A comment that is meant to silence a finding, and cannot.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FaultyComment {
    pub line: u32,
    pub message: &'static str,
}

/// What the comments of a text did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Suppressions {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suppressed: Vec<Suppressed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faulty_comments: Vec<FaultyComment>,
}

/// Takes the findings that the text's comments silence out of `findings`.
pub fn suppress(source: Source<'_>, findings: &mut Vec<Finding>) -> Suppressions {
    let mut done = Suppressions::default();
    if !source.text.contains(MARK) {
        return done;
    }
    let statements = Statements::of(source);
    // Python's docstrings are lexed as comments, and are none.
    let comments = source.lex().filter(|token| {
        token.kind == TokenKind::Comment
            && (source.language != Language::Python || token.text.starts_with('#'))
    });
    for comment in comments {
        let Some(request) = request_in(comment.text) else { continue };
        match parse(request) {
            Ok((cwe, reason)) => {
                let Some(lines) = lines_meant(&statements, comment) else { continue };
                let own_line = statements.line_of(comment.start);
                let meant = findings.iter().enumerate().filter(|(_, it)| {
                    it.file.is_none() && it.cwe == Some(cwe) && lines.contains(&it.line)
                });
                if let Some((at, _)) = meant.min_by_key(|(_, it)| it.line.abs_diff(own_line)) {
                    done.suppressed.push(Suppressed { finding: findings.remove(at), reason });
                }
            }
            Err(message) => {
                let line = statements.line_of(comment.start);
                done.faulty_comments.push(FaultyComment { line, message });
            }
        }
    }
    done
}

/// What follows `flawlab: ignore` in a comment.
fn request_in(comment: &str) -> Option<&str> {
    let (_, rest) = comment.split_once(MARK)?;
    let rest = rest.trim_start().strip_prefix("ignore")?;
    (!rest.starts_with(char::is_alphanumeric)).then(|| rest.strip_suffix("*/").unwrap_or(rest))
}

fn parse(request: &str) -> Result<(Cwe, String), &'static str> {
    let mut words = request.split_whitespace().filter(|word| *word != "*");
    let name = words.next().unwrap_or_default().trim_end_matches([':', ',']).to_uppercase();
    let number = name.strip_prefix("CWE-").and_then(|number| number.parse().ok());
    let number = number.ok_or(
        "this comment names no CWE, so it silences nothing; write `flawlab: ignore CWE-N REASON`",
    )?;
    let reason = Vec::from_iter(words).join(" ");
    if !reason.contains(char::is_alphanumeric) {
        return Err("this comment gives no reason, so it silences nothing; add one after the CWE");
    }
    Ok((Cwe(number), reason.trim_start_matches(['-', ':', ' ']).to_owned()))
}

/// The lines of the statement that a comment follows on its line, or else of the next statement.
fn lines_meant(statements: &Statements<'_>, comment: Token<'_>) -> Option<RangeInclusive<u32>> {
    let tokens = &statements.tokens;
    let next = tokens.partition_point(|token| token.start < comment.start);
    let follows_code = |last: &usize| {
        statements.line_of(tokens[*last].end() - 1) == statements.line_of(comment.start)
    };
    let nearest = next.checked_sub(1).filter(follows_code).unwrap_or(next);
    tokens.get(nearest)?;
    let span = statements.span(statements.of_token(nearest)?);
    Some(
        statements.line_of(tokens[span.start].start)
            ..=statements.line_of(tokens[span.end - 1].start),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines of the findings that are left, of one with CWE-78 on every line with a `run`.
    fn left(text: &str, language: Language) -> (Vec<u32>, usize) {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains("run("));
        let finding = |(line, _)| Finding { line, cwe: Some(Cwe(78)), ..Finding::default() };
        let mut findings = Vec::from_iter(lines.map(finding));
        let done = suppress(Source::new(text, language), &mut findings);
        (findings.iter().map(|finding| finding.line).collect(), done.faulty_comments.len())
    }

    #[test]
    fn a_comment_silences_one_finding_beside_or_below_it() {
        let text = "run(a); // flawlab: ignore CWE-78 it is fixed\nrun(b);\n\
                    /* flawlab: ignore CWE-78: checked\n * above */\nrun(c);\nrun(d);\n\
                    run(e,\n  f); // flawlab: ignore CWE-78 checked\n";
        assert_eq!(left(text, Language::C), (vec![2, 6], 0));
        let text = "# flawlab: ignore CWE-78 checked\nrun(a)\nrun(b)\n";
        assert_eq!(left(text, Language::Python), (vec![3], 0));
    }

    #[test]
    fn strings_other_weaknesses_and_comments_without_a_reason_silence_nothing() {
        let text = "run(\"// flawlab: ignore CWE-78 no\");\nrun(a); // flawlab: ignore CWE-89 no\n\
                    run(b); /* flawlab: ignore CWE-78 - */\nrun(c); // flawlab: ignore this\n";
        assert_eq!(left(text, Language::C), (vec![1, 2, 3, 4], 2));
        let text = "def f():\n    \"\"\"flawlab: ignore CWE-78 no\"\"\"\n    run(a)\n";
        assert_eq!(left(text, Language::Python), (vec![3], 0));
    }
}
