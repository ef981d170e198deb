//! A project's own ways to the audited function: its tools, fuzz targets and tests, and its sample files.
//!
//! This module only reads text. `survey` runs what it finds, to see what really reaches the function.

mod callers;
mod fix_tests;
mod formats;
mod literals;
mod options;
mod samples;

use flawlab_lang::c::tokens;
use serde::{Deserialize, Serialize};

pub(crate) use self::callers::Callers;
pub(crate) use self::fix_tests::{FixTest, fix_tests};
pub(crate) use self::formats::plain_samples;
pub(crate) use self::literals::made_up_samples;
pub(crate) use self::options::{file_endings, options};
pub(crate) use self::samples::{SampleFile, has_sample_name, sample_files};
use crate::pattern::{Pattern, pattern};
use crate::source::project::{FUZZ_TARGET, Project, ProjectFile};

/// The name of the second parameter of `main`.
static ARGUMENTS: Pattern = pattern!(r"\bmain\s*\([^,)]*,[^,)]*?(\w+)\s*(?:\[\s*\]\s*)?[,)]");

/// What a program of the project is for. Those that take input come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ProgramKind {
    FuzzTarget,
    Tool,
    Test,
}

/// A source file with a `main` or a fuzz target, from which calls may lead to the function.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Program {
    pub path: String,
    pub kind: ProgramKind,
    /// Whether its text shows that it looks at its arguments or at stdin.
    pub may_take_input: bool,
    /// How many calls lie between its start and the function.
    pub distance: usize,
}

/// The programs that may reach the function, the most promising first.
pub(crate) fn programs(project: &Project, callers: &Callers<'_>) -> Vec<Program> {
    let mut found = Vec::from_iter(callers.starts().filter_map(|(path, name, distance)| {
        let file = project.file(path).filter(|file| !file.is_header())?;
        let kind = match name {
            FUZZ_TARGET => ProgramKind::FuzzTarget,
            _ if file.is_test => ProgramKind::Test,
            _ => ProgramKind::Tool,
        };
        let may_take_input = kind == ProgramKind::FuzzTarget || may_take_input(file);
        // An example that takes no input is no more than a test.
        let kind = if may_take_input { kind } else { ProgramKind::Test };
        Some(Program { path: path.into(), kind, may_take_input, distance })
    }));
    // What a project ships is likelier to build than what lies in a corner of it.
    found.sort_by_key(|Program { path, kind, may_take_input, distance }| {
        let is_aside = ["contrib/", "example", "sample", "demo"].iter().any(|it| path.contains(it));
        (!may_take_input, *distance > 1, *kind, is_aside, *distance, path.clone())
    });
    found.dedup_by(|one, other| one.path == other.path);
    found
}

fn may_take_input(file: &ProjectFile) -> bool {
    let uses = |name: &str| tokens(&file.text).filter(|word| *word == name).count() > 1;
    ARGUMENTS.captures_iter(&file.text).any(|found| uses(&found[1]))
        || ["stdin", "getchar", "scanf", "cin", "STDIN_FILENO"].iter().any(|it| file.mentions(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_are_found_through_tables_and_macros_but_not_through_a_namesake() {
        let files = [
            (
                "lib.c",
                "static int leaf(void) { return 0; }\nint (*table[])(void) = {leaf};\n\
                       int decode(void) { return table[0](); }",
            ),
            ("lib.h", "#define DECODE() \\\n  decode()\n"),
            ("tool.c", "int main(int n, char *all[]) { return DECODE() + !all; }"),
            ("other.c", "static int leaf(void) { return 1; }\nint main(void) { return leaf(); }"),
            ("old/lib.c", "int decode(void) { return 0; }"),
            ("old/tool.c", "int main(void) { return decode(); }"),
            ("tests/check.c", "int main(void) { return decode(); }"),
            ("oss/entry.c", "int LLVMFuzzerTestOneInput(char *a, long b) { return decode(); }"),
        ];
        let project = Project::of("", "", files.map(|(path, text)| (path.into(), text.into())));
        let found = programs(&project, &Callers::of(&project, "lib.c", "leaf"));
        let found = Vec::from_iter(found.iter().map(|it| (&*it.path, it.kind, it.distance)));
        let wanted = [
            ("oss/entry.c", ProgramKind::FuzzTarget, 3),
            ("tool.c", ProgramKind::Tool, 4),
            ("tests/check.c", ProgramKind::Test, 3),
        ];
        assert_eq!(found, wanted);
    }
}
