//! The analyzer on the programs in `tests/programs`, and on rules that a user adds.

use std::path::Path;

use flawlab_core::Cancel;
use flawlab_core::finding::Finding;
use flawlab_sast::{Rules, Sast, SastError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn findings_under(rules: &str, text: &str) -> Vec<Finding> {
    let rules: Rules = toml::from_str(rules).expect("the rules are valid");
    Sast::new(&rules).analyse(text, &Cancel::default()).expect("the text parses")
}

fn places(findings: &[Finding]) -> Vec<(u32, String)> {
    let place = |finding: &Finding| Some((finding.line, finding.cwe?.to_string()));
    findings.iter().filter_map(place).collect()
}

fn programs() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    let paths = folder.read_dir().expect("it is a folder").flatten().map(|entry| entry.path());
    let read = |path: &Path| std::fs::read_to_string(path).expect("it is a text");
    let mut programs = Vec::from_iter(paths.map(|path| (path.display().to_string(), read(&path))));
    programs.sort();
    programs
}

/// Each flaw has a comment with its CWE on its line, and nothing else may be reported.
#[test]
fn the_marked_lines_are_found_and_no_others_however_the_file_is_saved() {
    for (name, text) in programs() {
        let marked = (1..)
            .zip(text.lines())
            .filter_map(|(line, code)| Some((line, code.split_once(" // ")?.1.to_owned())));
        let marked = Vec::from_iter(marked);
        assert!(!marked.is_empty(), "{name}");
        for saved in [text.clone(), text.replace('\n', "\r\n")] {
            assert_eq!(places(&findings_under("", &saved)), marked, "{name}");
        }
    }
}

#[test]
fn a_trace_leads_from_the_source_through_the_callee_to_the_sink() {
    let text = "static void run(char *text) {
        char line[99];
        snprintf(line, 99, \"ls %s\", text);
        /* é */ system(line);
    }
    static void harmless(void) { run(\"docs\"); }
    static void serve(void) {
        char *name = getenv(\"QUERY_STRING\");
        run(name);
    }";
    let [finding] = &findings_under("", text)[..] else { panic!("there is one flaw") };
    let steps = Vec::from_iter(finding.trace.iter().map(|step| (step.line, step.message.as_str())));
    assert_eq!(
        steps,
        [
            (8, "`getenv(\"QUERY_STRING\")` gets remote input"),
            (9, "it is passed to `run`"),
            (3, "it goes into `line`"),
            (4, "remote input becomes part of a shell command in `system`"),
        ]
    );
    assert_eq!(finding.column, 17);
}

#[test]
fn each_source_that_reaches_a_helpers_sink_is_a_finding_and_so_is_each_sink_on_a_line() {
    let text = "static void run(char *text) { system(text); popen(text, \"r\"); }
    void old(void) { run(getenv(\"JOB\")); }
    void new(void) { run(getenv(\"QUERY_STRING\")); }";
    let findings = findings_under("", text);
    let flows = Vec::from_iter(findings.iter().map(|it| (it.column, it.trace[0].line)));
    assert_eq!(flows, [(31, 2), (31, 3), (45, 2), (45, 3)]);
}

#[test]
fn users_add_sources_sinks_and_sanitizers() {
    let rules = r#"
        sources = [{ functions = ["param"] }, { functions = ["read_body"], argument = 2 }]
        sinks = [{ functions = ["db_run"], kind = "sql", argument = 2 }]
        sanitizers = [
            { functions = ["tidy"], kinds = ["sql"] },
            { functions = ["vet"], argument = 1 },
        ]"#;
    let text = "char *tidy(char *text) { return text; }
    void handle(void *request, Db *db) {
        char body[64];
        db_run(db, param(request, \"id\"));
        db_run(db, tidy(param(request, \"id\")));
        system(tidy(param(request, \"id\")));
        read_body(request, body);
        db->db_run(db, body);
        vet(body);
        system(body);
    }";
    let expected =
        [(4, "CWE-89"), (6, "CWE-78"), (8, "CWE-89")].map(|(line, cwe)| (line, cwe.to_owned()));
    assert_eq!(places(&findings_under(rules, text)), expected);
    assert_eq!(findings_under("", text), []);
}

#[test]
fn a_rule_that_cannot_be_meant_is_refused() {
    for (rules, cause) in [
        ("sinks = [{ functions = ['f'], kind = 'shell', argument = 1 }]", "shell"),
        ("sinks = [{ functions = ['f'], kind = 'sql', argument = 0 }]", "nonzero"),
        ("sources = [{ function = 'f' }]", "function"),
    ] {
        let error = toml::from_str::<Rules>(rules).expect_err(rules).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn code_that_does_not_compile_is_still_read() {
    let text =
        "#include \"missing.h\"\nAPI(int) f(Unknown u) {\n  int @ = ;\n  system(getenv(\"X\"));\n}";
    assert_eq!(places(&findings_under("", text)), [(4, "CWE-78".to_owned())]);
    assert_eq!(findings_under("", "int declared(void);"), []);
}

#[test]
fn deep_calls_and_long_expressions_end_with_the_flaw_found() {
    let mut text = "static void f0(char *s) { system(s); }\n".to_owned();
    for level in 1..20 {
        text +=
            &format!("static void f{level}(char *s) {{ f{0}(s); f{0}(s); f{0}(s); }}\n", level - 1);
    }
    text += &format!("void g(int n) {{ n = {}1; f19(getenv(\"X\")); }}", "n + ".repeat(2000));
    assert_eq!(places(&findings_under("", &text)), [(1, "CWE-78".to_owned())]);
}

#[test]
fn a_cancelled_analysis_is_no_clean_result() {
    let cancel = Cancel::default();
    cancel.cancel();
    let result = Sast::new(&Rules::default()).analyse("void f(void) {}", &cancel);
    assert!(matches!(result, Err(SastError::Cancelled)));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_program_gives_findings_within_its_lines(which: prop::sample::Index, cuts: [prop::sample::Index; 6]) {
        let programs = programs();
        let mut words = Vec::from_iter(which.get(&programs).1.split(' '));
        for cut in cuts {
            words.remove(cut.index(words.len()));
        }
        let text = words.join(" ");
        for finding in Sast::new(&Rules::default()).analyse(&text, &Cancel::default()).unwrap_or_default() {
            prop_assert!((1..=text.lines().count()).contains(&(finding.line as usize)));
        }
    }
}
