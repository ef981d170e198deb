//! What repair proves before it edits. The findings are made up, so no analyzer can hide an unsafe
//! edit by rejecting it. In each text, `@` stands on the line of the finding.

mod checks;
mod hidden;
mod input;
mod releases;

use std::process::Command;

use flawlab_core::Cancel;
use flawlab_core::finding::{Cwe, Finding};
use flawlab_guard::fix::{Fixer, advise};
use flawlab_guard::{Analysis, Analyzers, BuildContext};
use flawlab_lang::c::Dialect;
use parking_lot::Mutex;

const HEADERS: &str = "#include <dirent.h>\n#include <fcntl.h>\n#include <stdio.h>\n\
    #include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n";
const MAIN: &str = "\nint main(void) { return 0; }";
const STRICT: &str = "-ansi -pedantic -Werror -Wall -Wextra -Wshadow -Wdeclaration-after-statement \
    -Wcast-qual -Wredundant-decls -D_XOPEN_SOURCE=700 -O2 -S";
const LEAK: u32 = 401;
const NULL: u32 = 690;
const OVERRUN: u32 = 119;

const NOT_OWNED: &str = "may still use it";
const HIDDEN: &str = "whose effect is not known";
const NOTICED: &str = "closing it could";
const MAY_BE_VALID: &str = "may work with a NULL";
const NO_CONVENTION: &str = "reports a failure";
const NO_SIZE: &str = "size of the buffer is not certain";

/// What repair has to offer for a finding.
#[derive(Debug)]
enum Proposal {
    /// The whole text after the first edit.
    Edit(String),
    /// No edit is offered, and this says why.
    Advice(String),
}

/// The proposal for a finding about `p`.
fn propose(context: &BuildContext, cwe: u32, code: &str) -> Proposal {
    let marked = format!("{HEADERS}{code}\n");
    let line = 1 + marked[..marked.find('@').unwrap()].matches('\n').count() as u32;
    let (text, message) = (marked.replace('@', ""), "A fault of 'p'".to_owned());
    let mut findings = vec![Finding { line, cwe: Some(Cwe(cwe)), message, ..Finding::default() }];
    advise(&text, context, &mut findings);
    let (advice, offered) = (findings[0].advice.clone().unwrap(), Mutex::new(Vec::new()));
    let accepts = |edited: &str| {
        offered.lock().push(edited.to_owned());
        false
    };
    let (analyzers, cancel) = (&Analyzers::none(), &Cancel::default());
    Fixer { analyzers, context, cancel, accepts: &accepts }.fix_one(
        &text,
        &Analysis { findings, ..Analysis::default() },
        0,
    );
    let edited = offered.into_inner().into_iter().next();
    assert_eq!(edited.is_none(), advice.contains("No edit is offered"), "{code}");
    edited.map_or(Proposal::Advice(advice), Proposal::Edit)
}

#[track_caller]
fn refused_in(
    context: &BuildContext,
    cwe: u32,
    reason: &str,
    cases: impl IntoIterator<Item = String>,
) {
    let wrong = |code: String| match propose(context, cwe, &code) {
        Proposal::Advice(advice) if advice.contains(reason) => None,
        Proposal::Edit(other) | Proposal::Advice(other) => {
            Some(format!("{code}\n=> {}", other.replace(HEADERS, "")))
        }
    };
    let wrong = Vec::from_iter(cases.into_iter().filter_map(wrong));
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[track_caller]
fn refused(cwe: u32, reason: &str, cases: impl IntoIterator<Item = String>) {
    refused_in(&BuildContext::default(), cwe, reason, cases);
}

/// The edited text has `expected` in it, whatever the spaces, and is strict C89. A test that
/// calls this needs gcc.
#[track_caller]
fn edited(cwe: u32, code: &str, expected: &str) {
    let proposal = propose(&BuildContext::default(), cwe, code);
    let Proposal::Edit(text) = proposal else { panic!("{code}\n{proposal:?}") };
    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    assert!(squeezed(&text).contains(&squeezed(expected)), "{text}");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.c"), &text).unwrap();
    let mut gcc = Command::new("gcc");
    let built =
        gcc.args(STRICT.split_whitespace()).arg("a.c").current_dir(&folder).output().unwrap();
    assert!(built.status.success(), "{text}\n{}", String::from_utf8_lossy(&built.stderr));
}

/// A function that allocates `p`, runs `middle`, and returns with no release.
fn leaking(middle: &str) -> String {
    format!(
        "char *kept; void keep(const void *); struct box {{ char *text; }};
int f(char **out, int n) {{
    char *q = *out;
    char *p = malloc(16);
    if (!p) return -1;
    {middle}
    @return n + (q == kept);
}}"
    )
}
