//! What a model is told.

use flawlab_core::finding::Finding;
use flawlab_lang::Language;

use super::excerpt::{CURSOR, Excerpt};
use crate::CompileError;

/// A longer list helps less, and a model's code can have a finding on every line.
const MOST_FAULTS: usize = 12;

fn line_of(text: &str, line: u32) -> &str {
    text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default().trim()
}

/// Something wrong with a text. Two with equal fields are the same fault, wherever their lines went.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Fault {
    code: String,
    words: String,
}

impl Fault {
    /// Returns `None` for a finding in a header, which is not the model's to change or to see.
    pub(super) fn of_finding(finding: &Finding, text: &str) -> Option<Self> {
        let cwe = finding.cwe.map_or(String::new(), |cwe| format!(" ({cwe})"));
        finding.file.is_none().then(|| Self {
            code: line_of(text, finding.line).into(),
            words: format!("{}{cwe}", finding.message),
        })
    }

    pub(super) fn of_error(error: &CompileError, text: &str) -> Self {
        match error.line {
            Some(line) => Self {
                code: line_of(text, line).into(),
                words: format!("compile error: {}", error.message),
            },
            None => {
                Self { code: String::new(), words: "compile error in an included header".into() }
            }
        }
    }

    /// `failure` says how the user's tests ended, and what they printed.
    pub(super) fn of_tests(failure: &str) -> Self {
        Self { code: String::new(), words: format!("The project's tests fail: {failure}") }
    }

    /// Describes it, with its line number in the code that is `shown` if only one line fits.
    fn describe(&self, shown: &str) -> String {
        let lines =
            Vec::from_iter((1..).zip(shown.lines()).filter(|(_, line)| line.trim() == self.code));
        match (&*self.code, &lines[..]) {
            ("", _) => format!("{:.2500}", self.words),
            (code, [(number, _)]) => format!("Line {number}, `{code:.200}`: {:.300}", self.words),
            (code, _) => format!("At `{code:.200}`: {:.300}", self.words),
        }
    }
}

fn list(faults: &[Fault], shown: &str) -> String {
    faults.iter().take(MOST_FAULTS).map(|fault| format!("- {}\n", fault.describe(shown))).collect()
}

/// Puts `code` in a fence that is longer than any in the code, so that the code cannot end it.
fn block(code: &str, language: Language) -> String {
    let longest = code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    let label = language.id();
    format!("{fence}{label}\n{}\n{fence}", code.trim_end().replace("\r\n", "\n"))
}

fn noun(excerpt: Excerpt<'_>) -> &'static str {
    if excerpt.is_whole() { "program" } else { "excerpt" }
}

/// The first prompt. `warnings` are the faults of a draft.
pub(super) fn completing(excerpt: Excerpt<'_>, language: Language, warnings: &[Fault]) -> String {
    let (name, noun) = (language.name(), noun(excerpt));
    let (task, code) = if excerpt.has_code_after() {
        let task = format!(
            "Write the code that belongs at {CURSOR} in this {name} {noun}. \
             Reply with that code alone, in one code block."
        );
        (task, [excerpt.before, CURSOR, excerpt.after].concat())
    } else {
        let task = format!(
            "Complete this {name} {noun}. Keep its code as it is, and write what is missing. \
             Reply with the whole {noun} in one code block."
        );
        (task, excerpt.before.to_owned())
    };
    let warnings = match warnings {
        [] => String::new(),
        _ => format!(
            "\n\nStatic analysis found these flaws in another's draft of it. Avoid them:\n{}",
            list(warnings, "")
        ),
    };
    format!("{task}\n\n{}{warnings}", block(&code, language))
}

/// The prompt for a fresh start. `remark` says what was wrong with the last reply as a whole.
pub(super) fn completing_again(excerpt: Excerpt<'_>, language: Language, remark: &str) -> String {
    format!("{}\n\n{remark}", completing(excerpt, language, &[]))
}

pub(super) fn repairing(
    excerpt: Excerpt<'_>,
    code: &str,
    language: Language,
    faults: &[Fault],
) -> String {
    let (name, noun) = (language.name(), noun(excerpt));
    format!(
        "This {name} {noun} has the faults that are listed below it. Correct them, and change \
         nothing else. Reply with the whole {noun} in one code block.\n\n{}\n\n{}",
        block(code, language),
        list(faults, code)
    )
}

/// The faults as a comment to put above the code, for a model that takes no instructions.
pub(super) fn as_comment(faults: &[Fault], language: Language) -> String {
    if faults.is_empty() {
        return String::new();
    }
    let lines = list(faults, "");
    let mark = if language == Language::Python { "#" } else { "//" };
    let lines = lines.lines().map(|line| format!("{mark} {line}.\n"));
    [format!("{mark} An earlier version had these flaws, which this one avoids:\n")]
        .into_iter()
        .chain(lines)
        .collect()
}
