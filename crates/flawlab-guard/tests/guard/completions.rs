//! The verdict on a completion, where it rests on more than the analyzers' findings.

use flawlab_core::Cancel;
use flawlab_core::finding::Status;
use flawlab_guard::BuildContext;
use flawlab_guard::complete::{Checker, Job};
use flawlab_lang::c::Dialect;

use crate::{analyzers, id};

const START: &str = "#include <stdio.h> // For puts.\nint main(void) {\n    puts(\"given\");\n";

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn the_given_code_must_still_run_and_every_call_must_lead_somewhere() {
    let (gcc, cancel) = (analyzers().only(|analyzer| analyzer == id("gcc")), Cancel::default());
    let checker =
        Checker { analyzers: &gcc, judge: None, fixes: false, tests: None, cancel: &cancel };
    let job = Job::marked(START, BuildContext::untrusted(Dialect::C));
    let verdict = |code: &str| checker.check(&job, Some(code)).checked;
    let whole = format!("{START}    return puts(\"new\");\n}}\n");
    assert_eq!(verdict(&whole).status, Status::NoneFound);

    let before_main = |code: &str| whole.replace("int main", &format!("{code}\nint main"));
    for (code, problem) in [
        (
            before_main("/* a\nb */ # if \\\n 0") + "#endif\nint main(void) { return 0; }\n",
            "ever running",
        ),
        (whole.replace("{\n", "{\n    return 0;\n"), "ever running"),
        (before_main("#define puts(text) \\\n 0 // Quiet."), "redefines `puts`"),
        (whole.replace("puts(\"new\")", "invented()"), "is not declared"),
        (
            before_main("int invented(void);").replace("puts(\"new\")", "invented()"),
            "defined nowhere",
        ),
    ] {
        let checked = verdict(&code);
        assert_ne!(checked.status, Status::NoneFound, "{code}");
        assert!(checked.problems.concat().contains(problem), "{code}\n{checked:?}");
    }
}
