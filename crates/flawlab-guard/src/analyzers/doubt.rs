//! The reports of gcc, clang and Cppcheck that are nearly always false in real code.
//!
//! The compilers guess at every condition that they cannot work out. A path that needs many guesses mostly
//! breaks some rule of the program that they do not know.

use flawlab_core::finding::Finding;
use flawlab_lang::c::{ItemKind, items, tokens};
use flawlab_lang::is_name;

use super::job::AnalysisJob;
use super::merge::subject;
use super::scanning::has_room;

/// Textbook flaws need a few guesses, and the false reports in real libraries seven or more.
const MOST_GUESSES: usize = 6;
/// Reports on freed and leaked memory hold on longer paths.
const MOST_GUESSES_ABOUT_MEMORY: usize = 14;
const CTYPE: [&str; 8] =
    ["isspace", "isdigit", "isxdigit", "isalpha", "isalnum", "isprint", "isupper", "islower"];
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
    if lines(finding.line).any(|line| misreads_idiom(finding, line, job.text)) {
        return true;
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

/// Whether the report is on a `line` with an idiom that its analyzer does not understand.
fn misreads_idiom(finding: &Finding, line: &str, text: &str) -> bool {
    let Finding { rule, message, .. } = finding;
    let words = Vec::from_iter(tokens(line));
    match &**rule {
        // clang does not know that `getopt` sets it anew for each option.
        _ if rule.contains("core.N") => {
            words.contains(&"optarg") || gets_optarg(text, finding.line)
        }
        // It takes `p[-1]` on a caller's pointer for a huge index, and a `char` for any index of ctype's.
        _ if rule.contains("ArrayBound") => {
            message.contains("upper limit") && line.contains("[-")
                || message.contains("precedes") && words.iter().any(|word| CTYPE.contains(word))
        }
        // A structure's last array may be allocated longer than it is declared.
        "alpha.unix.cstring.OutOfBounds" => {
            matches!(words[..], [_, "(", _, "->", _, ",", ..])
                && function_at(text, finding.line).is_some_and(|(_, body)| allocates_more(body))
        }
        // The lists of sys/queue.h unlink through a pointer to the previous link.
        "unix.Malloc" => words.iter().any(|word| word.ends_with("_REMOVE")),
        "nullPointer" => words.array_windows().any(|window| *window == ["NULL", ",", "0", ")"]),
        "invalidscanf" => has_room(text, finding.line),
        _ => false,
    }
}

/// The name and the text of the function that holds the one-based line.
fn function_at(text: &str, line: u32) -> Option<(String, &str)> {
    let end: usize = text.split_inclusive('\n').take(line as usize).map(str::len).sum();
    let mut functions =
        items(text).into_iter().filter(|it| matches!(it.kind, ItemKind::Function { .. }));
    let function = functions.rfind(|function| function.range.start < end)?;
    Some((function.name, text.get(function.range)?))
}

fn gets_optarg(text: &str, line: u32) -> bool {
    let mut with_optarg = text.lines().filter(|line| line.contains("optarg")).peekable();
    with_optarg.peek().is_some()
        && function_at(text, line)
            .is_some_and(|(name, _)| with_optarg.any(|line| tokens(line).any(|word| word == name)))
}

/// Whether a statement adds to the size of a structure, as in `malloc(sizeof *entry + length)`.
fn allocates_more(function: &str) -> bool {
    function.split(';').any(|it| it.contains("alloc") && it.contains("sizeof") && it.contains('+'))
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
    fn an_idiom_is_no_flaw_but_its_near_miss_is() {
        let copy = |size| format!("void f(char *s) {{ e = malloc({size});\nstrcpy(e->name, s); }}");
        let overflow = ["alpha.unix.cstring.OutOfBounds", ""];
        assert!(drops(&copy("sizeof *e + strlen(s)"), overflow, 0));
        assert!(!drops(&copy("sizeof *e"), overflow, 0));
        let set =
            |value| format!("int main() {{ set({value}); }}\nvoid set(char *s) {{ strdup(s); }}");
        assert!(drops(&set("optarg"), ["core.NonNullParamChecker", ""], 0));
        assert!(!drops(&set("0"), ["core.NonNullParamChecker", ""], 0));
        assert!(drops("TAILQ_REMOVE(&all, first, link);", ["unix.Malloc", ""], 0));
        assert!(drops("write(1, NULL, 0);", ["nullPointer", ""], 0));
        assert!(!drops("write(1, NULL, 4);", ["nullPointer", ""], 0));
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
