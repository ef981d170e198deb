//! What repair does not edit becomes advice, wherever findings are shown.

use crate::editor::Editor;
use crate::lab::*;

const LIBRARY: &str = "#include <stdlib.h>
int *boxed(int n) {
    int *box = malloc(sizeof n);
    *box = n;
    return box;
}
";
const ADVICE: &str =
    "No edit is offered, as it is not certain how this function reports a failure.";

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_finding_that_is_left_says_what_to_do_and_why_it_was_left() {
    let lab = Lab::with_analyzers();
    lab.write("a.c", LIBRARY);
    let shown = lab.run("scan a.c --fix").exits(1).out;
    assert!(shown.contains("Test `box` for NULL") && shown.contains(ADVICE), "{shown}");
    assert_eq!(lab.read("a.c"), LIBRARY);

    let json = lab.run("scan a.c --json").exits(1).json();
    let sarif = lab.run("scan a.c --format sarif").exits(1).json();
    let (_, diagnostics) = Editor::start(&lab, lab.command("lsp --stdio"), LIBRARY).verdict();
    for text in [
        &json["files"][0]["findings"][0]["advice"],
        &sarif["runs"][0]["results"][0]["message"]["text"],
        &diagnostics[0]["message"],
    ] {
        assert!(text.as_str().unwrap().ends_with(ADVICE), "{text}");
    }
}
