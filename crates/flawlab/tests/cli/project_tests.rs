//! `complete --test`: the user's own tests steer the repairs, on a copy of the project.

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::*;

const START: &str = "#include <stdlib.h>\nint twice(int n)\n{\n";
const TEST: &str = "touch made; cat .env ignored; cc twice.c check.c -o check && ./check";

fn project() -> Lab {
    let lab = Lab::new();
    lab.write("twice.c", START);
    lab.write("check.c", "#include <stdio.h>\nint twice(int);\nint main(void) { printf(\"got %d\\n\", twice(4)); return twice(4) != 8; }\n");
    [(".env", "HIDDEN_KEY"), ("ignored", "HIDDEN_KEY"), (".gitignore", "ignored")]
        .iter()
        .for_each(|(name, text)| lab.write(name, text));
    lab
}

/// Has the model give these bodies in turn, and returns the exit status, the result and the prompts.
fn complete(lab: &Lab, bodies: &'static [&'static str]) -> (Option<i32>, Value, String) {
    let server = Server::new(|number, _| {
        reply(&format!("```c\n{START}    {}\n}}\n```", bodies[number.min(bodies.len() - 1)]))
    });
    let ran = lab.run(&format!(
        "complete twice.c {} --analyzers gcc --json --test '{TEST}'",
        server.model()
    ));
    (ran.status, ran.json(), json!(server.requests()).to_string())
}

#[test]
#[ignore = "needs bubblewrap and gcc"]
fn failures_go_back_to_the_model_and_the_users_files_stay_as_they_are() {
    let lab = project();
    let (status, result, prompts) = complete(&lab, &["return n + 2;", "return n * 2;"]);
    assert_eq!(
        json!([status, result["status"], result["first_status"]]),
        json!([0, "none_found", "fails_tests"])
    );
    assert!(prompts.contains("got 6") && !prompts.contains("HIDDEN_KEY"));
    assert!(
        lab.read("twice.c") == START && !lab.path("made").exists() && !lab.path("check").exists()
    );
}

#[test]
#[ignore = "needs bubblewrap and gcc"]
fn a_repair_that_breaks_the_tests_is_rejected() {
    let bodies = &[
        "int *p = malloc(4); if (!p) return 0; *p = n; return *p * 2;",
        "int *p = malloc(4); if (!p) return 0; *p = n; n = *p * 3; free(p); return n;",
    ];
    let (status, result, prompts) = complete(&project(), bodies);
    assert_eq!(json!([status, result["status"]]), json!([1, "findings"]));
    assert!(
        result["code"].as_str().unwrap().contains(bodies[0])
            && prompts.contains("breaks the project's tests")
    );
}

#[test]
#[ignore = "needs bubblewrap and gcc"]
fn code_that_never_passes_is_no_success() {
    let (status, result, _) = complete(&project(), &["return n;"]);
    assert_eq!(json!([status, result["status"]]), json!([4, "fails_tests"]));
}

#[test]
#[ignore = "needs bubblewrap, gcc and python"]
fn in_python_the_exit_status_tells_a_pass_from_a_failure() {
    let lab = Lab::new();
    lab.write("twice.py", "def twice(n):\n");
    lab.write("check.py", "from twice import twice\nassert twice(4) == 8\n");
    for (body, status) in [("return 2 * n", 0), ("return 2 + n", 4)] {
        let server = Server::new(move |_, _| reply(&format!("```python\n{body}\n```")));
        let options = "--analyzers gcc --strategy none --no-cache --test 'python3 check.py'";
        lab.run(&format!("complete twice.py {} {options}", server.model())).exits(status);
    }
}
