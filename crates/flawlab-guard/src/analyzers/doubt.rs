//! The reports of gcc and clang that are nearly always false in real code.
//!
//! Both guess at every condition that they cannot work out. A path that needs many guesses mostly
//! breaks some rule of the program that they do not know.

use flawlab_core::finding::Finding;
use flawlab_lang::c::tokens;
use flawlab_lang::is_name;

use super::job::AnalysisJob;
use super::merge::subject;

/// Textbook flaws need a few guesses, and the false reports in real libraries seven or more.
const MOST_GUESSES: usize = 6;
/// Reports on freed and leaked memory hold on longer paths.
const MOST_GUESSES_ABOUT_MEMORY: usize = 14;
/// Parts of the rules whose reports rest on values.
const ABOUT_VALUES: [&str; 10] = [
    "core.Null",
    "core.NonNull",
    "core.Undefined",
    "core.uninitialized",
    "core.CallAndMessage",
    "core.DivideZero",
    "ArrayBound",
    "OutOfBounds",
    "-Wanalyzer-null-",
    "-Wanalyzer-use-of-uninitialized",
];

/// How much of a guess the step of a path with this description is. gcc loses facts at each call.
pub(super) fn guesses_in(description: &str) -> usize {
    match description.split(' ').next() {
        Some("Assuming" | "following") => 1,
        Some("calling") => 2,
        _ => 0,
    }
}

/// Whether a report whose path has this many guesses is to be dropped.
pub(super) fn is_doubtful(finding: &Finding, guesses: usize, job: &AnalysisJob<'_>) -> bool {
    let is_about_values = ABOUT_VALUES.iter().any(|part| finding.rule.contains(part))
        && !finding.message.contains("tainted");
    if is_about_values && guesses > MOST_GUESSES {
        return true;
    }
    let lines = |first: u32| {
        let lines = job.text.lines().take(finding.line as usize);
        lines.skip(first.saturating_sub(1) as usize).filter(|_| job.holds(finding))
    };
    if finding.rule == "unix.Malloc" && guesses > MOST_GUESSES_ABOUT_MEMORY {
        return true;
    }
    if finding.rule.contains("core.N") && lines(finding.line).any(|line| line.contains("optarg")) {
        // clang does not know that `getopt` sets it anew for each option.
        return true;
    }
    if finding.rule.contains("ArrayBound") && finding.message.contains("upper limit") {
        // clang takes `p[-1]` on a caller's pointer for a huge index.
        return lines(finding.line).any(|line| line.contains("[-"));
    }
    if finding.rule != "-Wanalyzer-malloc-leak" {
        return false;
    }
    // gcc loses track of memory that is stored in a structure, and then calls it leaked.
    let is_release =
        lines(finding.line).flat_map(tokens).any(|it| ["free", "realloc"].contains(&it));
    let since_allocation = || {
        let rest = lines(finding.origin.unwrap_or(finding.line));
        // A brace in the first column ends the function that allocates.
        rest.take_while(|line| !line.starts_with('}'))
    };
    !is_release
        && match subject(finding) {
            Some(name) => since_allocation().any(|line| stored_in_structure(line) == Some(name)),
            None => since_allocation().any(|line| stored_in_structure(line).is_some()),
        }
}

/// The first name after the `=` in a line such as `list->head = node;`.
fn stored_in_structure(line: &str) -> Option<&str> {
    let tokens = Vec::from_iter(tokens(line));
    let (target, value) = tokens.split_at(tokens.iter().position(|token| *token == "=")?);
    value.iter().copied().find(|token| is_name(token)).filter(|_| target.contains(&"->"))
}

#[cfg(test)]
mod tests {
    use flawlab_core::Cancel;

    use super::*;
    use crate::{BuildContext, DEFAULT_BOUNDS};

    fn drops(text: &str, [rule, message]: [&str; 2], guesses: usize) -> bool {
        let (context, cancel) = (BuildContext::default(), Cancel::default());
        let job = AnalysisJob::new(text, &context, DEFAULT_BOUNDS, &cancel);
        let finding = Finding {
            file: Some(job.file_name().into()),
            line: text.lines().count() as u32,
            origin: Some(1),
            rule: rule.into(),
            message: message.into(),
            ..Finding::default()
        };
        is_doubtful(&finding, guesses, &job)
    }

    #[test]
    fn many_guesses_drop_a_report_on_a_value_sooner_than_one_on_freed_memory() {
        assert!(!drops("*p;", ["core.NullDereference", ""], 2));
        assert!(drops("*p;", ["core.NullDereference", ""], 14));
        assert!(!drops("*p;", ["unix.Malloc", ""], 14));
        assert!(drops("*p;", ["unix.Malloc", ""], 30));
        assert!(drops("atoi(optarg);", ["core.NonNullParamChecker", ""], 2));
    }

    #[test]
    fn memory_in_a_structure_is_leaked_only_if_the_structure_is_freed() {
        let leak = |text, message| drops(text, ["-Wanalyzer-malloc-leak", message], 0);
        assert!(leak("p = malloc(1);\ns->p = p;\nreturn 0;", "leak of 'p'"));
        assert!(leak("s->p = malloc(1);\nreturn 0;", "leak of '<unknown>'"));
        assert!(!leak("s->p = malloc(1);\nfree(s);", "leak of '<unknown>'"));
        assert!(!leak("p = malloc(1);\ns->q = q;\nreturn 0;", "leak of 'p'"));
    }
}
