//! What repair proves before it edits. The findings are made up, so no analyzer can hide an unsafe
//! edit by rejecting it. In each text, `@` stands on the line of the finding.

mod checks;
mod hidden;
mod input;
mod releases;

use std::process::Command;
use std::sync::Mutex;

use flawlab_core::Cancel;
use flawlab_core::finding::{Cwe, Finding};
use flawlab_guard::fix::{Mender, advise};
use flawlab_guard::{Analysis, Analyzers, Context, Language};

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

/// The text after the first edit for a finding about `p`, or else the advice.
fn propose(context: &Context, cwe: u32, code: &str) -> Result<String, String> {
    let marked = format!("{HEADERS}{code}\n");
    let line = 1 + marked[..marked.find('@').unwrap()].matches('\n').count() as u32;
    let (text, message) = (marked.replace('@', ""), "A fault of 'p'".to_owned());
    let mut findings = vec![Finding { line, cwe: Some(Cwe(cwe)), message, ..Finding::default() }];
    advise(&text, context, &mut findings);
    let (advice, offered) = (findings[0].advice.clone().unwrap(), Mutex::new(Vec::new()));
    let accepts = |edited: &str| {
        offered.lock().unwrap().push(edited.to_owned());
        false
    };
    let (analyzers, cancel) = (&Analyzers::none(), &Cancel::default());
    Mender { analyzers, context, cancel, accepts: &accepts }.mend_one(
        &text,
        &Analysis { findings, ..Analysis::default() },
        0,
    );
    let edited = offered.into_inner().unwrap().into_iter().next();
    assert_eq!(edited.is_none(), advice.contains("No edit is offered"), "{code}");
    edited.ok_or(advice)
}

#[track_caller]
fn refused_in(context: &Context, cwe: u32, reason: &str, cases: impl IntoIterator<Item = String>) {
    let wrong = |code: String| match propose(context, cwe, &code) {
        Err(advice) if advice.contains(reason) => None,
        Ok(other) | Err(other) => Some(format!("{code}\n=> {}", other.replace(HEADERS, ""))),
    };
    let wrong = Vec::from_iter(cases.into_iter().filter_map(wrong));
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[track_caller]
fn refused(cwe: u32, reason: &str, cases: impl IntoIterator<Item = String>) {
    refused_in(&Context::default(), cwe, reason, cases);
}

/// The edited text has `expected` in it, whatever the spaces, and is strict C89.
#[track_caller]
fn edited(cwe: u32, code: &str, expected: &str) {
    let text = propose(&Context::default(), cwe, code).map_err(|advice| (code, advice)).unwrap();
    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    assert!(squeezed(&text).contains(&squeezed(expected)), "{text}");
    if crate::analyzers().is_some() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.c"), &text).unwrap();
        let mut gcc = Command::new("gcc");
        let built =
            gcc.args(STRICT.split_whitespace()).arg("a.c").current_dir(&folder).output().unwrap();
        assert!(built.status.success(), "{text}\n{}", String::from_utf8_lossy(&built.stderr));
    }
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
