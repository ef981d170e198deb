//! Every oracle confirms a flaw of its own kind, in a repository.

use serde_json::{Value, json};

use crate::lab::*;
use crate::project::*;

#[test]
#[ignore = "needs the audit's sandbox and tools, and Valgrind"]
fn each_oracle_confirms_its_kind_of_flaw() {
    let lab = Lab::with_audit_tools();
    let unset =
        "int f(int n) { int *p = «malloc(4)|calloc(1, 4)»; if (*p == 7) n++; free(p); return n; }";
    let race = "void *f(void *p) { static «|_Atomic» int n; n++; return p; }";
    let both = "pthread_t t; pthread_create(&t, 0, f, 0); f(0); pthread_join(t, 0);";
    let flaws = [
        (
            "asan",
            "int f(int n) { char *p = calloc(«4|5», 1); n = p[4]; free(p); return n; }",
            "f(0);",
            "heap-buffer-overflow in f",
        ),
        ("msan", unset, "f(0);", "use-of-uninitialized-value in f"),
        ("memcheck", unset, "f(0);", "uninitialised value(s) in f"),
        (
            "ubsan",
            "long f(int n) { return «|(long)»n * n; }",
            "f(99999);",
            "signed-integer-overflow in f",
        ),
        (
            "lsan",
            "void f(void) { for (int i = 0; i < 9; i++) «|free»(malloc(9)); }",
            "f();",
            "memory leak in f",
        ),
        ("tsan", race, both, "data race in f"),
        (
            "progress",
            "void f(int n) { while (n «!=|>» 0 && n != 1 << 30) n -= n > 0 ? 2 : 0; }",
            "f(3);",
            "no progress in f",
        ),
        (
            "resource",
            "void f(size_t n) { «|if (n < 999)» free(malloc(n)); }",
            "f(1ul << 32);",
            "too-big in f",
        ),
        (
            "state",
            "int f(int user) { return user «<=|==» 0; }",
            "flawlab_expect(!f(-1), \"only root\");",
            "violated: only root",
        ),
        (
            "output",
            "void f(char *key) { printf(\"key %.«9|2»s\\n\", key); }",
            "f(\"made-up\");",
            "it wrote \"made-up\"",
        ),
    ];
    let (mut rows, mut plans) = (Vec::new(), json!({}));
    for (oracle, function, statements, _) in flaws {
        let commit = lab.repository(oracle, &[("f.c", function)]);
        rows.push(with(row(oracle, function, &commit), "repo", oracle));
        let forbidden = if oracle == "output" { json!("made-up") } else { Value::Null };
        plans[oracle] =
            with(with(plan("f.c", statements, &[]), "oracle", oracle), "forbidden", forbidden);
    }
    lab.write_lines("data.jsonl", rows);
    lab.write("plans.json", plans.to_string());
    let cases = &lab.open_audit("--plans plans.json")["cases"];
    for (at, (.., fault)) in flaws.iter().enumerate() {
        assert_outcome(&cases[at], "confirmed", fault);
        assert_outcome(&cases[at], "confirmed", "follows the function both ways");
    }
}

/// Returns the verdict of the oracle `progress` on `function`, which is named `f`.
fn progress_verdict(function: &str, plan: Value) -> Value {
    let lab = Lab::with_audit_tools();
    let commit = lab.repository("repo", &[("f.c", function)]);
    lab.write_lines("data.jsonl", [row("f", function, &commit)]);
    lab.open_audit("");
    lab.attempt("f", &with(plan, "oracle", "progress"))
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_hang_that_is_stopped_at_an_instruction_with_no_line_is_the_functions() {
    // Compilers put such instructions into most loops. This loop has no others.
    let function = "void f(int n)\n{\n#line 0\n    if (n «!=|<» 0) for (;;) {}\n}";
    let verdict = progress_verdict(function, plan("f.c", "f(3);", &[]));
    assert_outcome(&verdict, "confirmed", "no progress in f");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_deadlock_is_a_hang_and_a_stalled_start_is_none() {
    let function = "void f(void)\n{\n    \
        static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;\n    \
        pthread_mutex_lock(&lock);\n    «|pthread_mutex_unlock(&lock);»\n}";
    // Each run gets no processor at first, for longer than a hang may take.
    let statements = "if (!fork()) { sleep(4); kill(getppid(), SIGCONT); _exit(0); }\n\
        raise(SIGSTOP); f(); f();";
    let mut stalled = with(plan("function.c", statements, &[]), "route", "function");
    let harness = stalled["files"]["harness.c"].as_str().unwrap();
    stalled["files"]["harness.c"] =
        json!(format!("#include <signal.h>\n#include <unistd.h>\n{harness}"));
    assert_outcome(&progress_verdict(function, stalled), "confirmed", "no progress in f");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn an_oracle_that_misses_its_control_measures_nothing() {
    let lab = packet_lab();
    lab.write_toolchain_without_sanitizers();
    lab.open_audit("--attempts 1");
    let parse = plan("packet.c", "parse(data, size);", &[OVERFLOW]);
    assert_outcome(
        &lab.attempt("copy_name --toolchain tools", &parse),
        "not_measured",
        "failed its control",
    );
    assert_outcome(&lab.attempt("copy_name", &parse), "confirmed", "asan fired");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_flood_and_a_failure_to_start_are_no_findings() {
    let lab = packet_lab();
    lab.open_audit("");
    let flood =
        plan("packet.c", "for (;;) fputs(\"AddressSanitizer:DEADLYSIGNAL\\n\", stderr);", &[]);
    assert_outcome(
        &lab.attempt("copy_name --max-output-bytes 100000", &flood),
        "not_measured",
        "--max-output-bytes",
    );

    let mut capped = plan("packet.c", "parse(data, size);", &[OVERFLOW]);
    capped["files"]["capped.sh"] = json!("#!/bin/sh\nulimit -v 1000000\nexec /out/real\n");
    capped["build"] = json!(
        "$CC /harness/harness.c $DRIVER -o /out/real; install /harness/capped.sh /out/harness"
    );
    assert_outcome(&lab.attempt("copy_name", &capped), "not_measured", "the oracle failed");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn every_label_of_the_starter_set_is_confirmed() {
    let lab = Lab::with_audit_tools();
    // A search ends at its first find, so this only keeps a slow machine from missing one.
    let report = lab.json("audit run --out audit --plans starter --repeats 2 --search-seconds 20");
    let open =
        report["cases"].as_array().unwrap().iter().filter(|case| case["outcome"] != "confirmed");
    assert_eq!((Vec::from_iter(open), &report["outcomes"]["confirmed"]), (Vec::new(), &json!(48)));
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn the_starter_sets_plans_are_used_only_on_request() {
    let lab = Lab::with_audit_tools();
    let case = |flags: &str| {
        let command = format!("audit run --out audit --repeats 2 --case close_connection {flags}");
        lab.json(&command)["cases"][0].take()
    };
    assert_eq!(case("")["reason_code"], "no_harness");
    let planned = case("--plans starter");
    assert_eq!([&planned["outcome"], &planned["controller"]], ["confirmed", "built-in"]);
}
