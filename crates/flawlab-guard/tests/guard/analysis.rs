//! What the analyzers find together, and what must not pass.

use flawlab_core::Cancel;
use flawlab_core::finding::{Family, Status};
use flawlab_guard::{Analysis, Context, Language, Tool, Trust};

use crate::analyzers;

const DOUBLE_FREE: &str =
    "void f(void) {\n    char *p = malloc(1);\n    free(p);\n    /* é */ free(p);\n}\n";

fn analyse(text: &str, context: &Context) -> Option<Analysis> {
    Some(analyzers()?.check(&format!("#include <stdlib.h>\n{text}"), context, &Cancel::default()))
}

#[test]
fn one_fault_is_one_finding_at_its_character_whoever_found_it() {
    let Some(analysis) = analyse(DOUBLE_FREE, &Context::default()) else { return };
    let [finding] = &analysis.findings[..] else { panic!("{analysis:?}") };
    assert_eq!(
        (finding.line, finding.column, finding.family(), finding.origin),
        (5, 13, Family::Lifetime, Some(3))
    );
    assert_eq!(
        (&*finding.analyzer, &finding.also[..]),
        ("gcc", &["clang".to_owned(), "cppcheck".to_owned()][..])
    );

    let two = analyse(
        "int f(void) {\n    char *a = malloc(1), *b = malloc(1);\n    return a == b;\n}\n",
        &Context::default(),
    );
    assert_eq!(two.unwrap().findings.len(), 2);
}

#[test]
fn nothing_in_the_text_silences_an_analyzer_unless_that_is_allowed() {
    let quiet = DOUBLE_FREE.replace("    /* é */", "// cppcheck-suppress doubleFree\n");
    let pragma = "#pragma GCC diagnostic ignored \"-Wanalyzer-double-free\"";
    let silenced = format!("{pragma}\n#ifndef __clang_analyzer__\n{quiet}#endif\n");
    let Some(allowed) =
        analyse(&silenced, &Context { trust: Trust::Suppressions, ..Context::default() })
    else {
        return;
    };
    assert_eq!(allowed.status(), Status::NoneFound, "{allowed:?}");

    let pasted = "#define SAY(x) _Pr##x\nSAY(agma)(\"GCC diagnostic ignored \\\"-Wanalyzer-double-free\\\"\")\n";
    for text in
        [silenced, format!("{pasted}{DOUBLE_FREE}"), format!("# 1 \"x.h\" 3\n{DOUBLE_FREE}")]
    {
        let analysis = analyse(&text, &Context::untrusted(Language::C)).unwrap();
        assert_eq!(
            (analysis.findings[0].also.len(), &analysis.findings[0].file),
            (2, &None),
            "{text}"
        );
    }
}

#[test]
fn what_cppcheck_cannot_read_is_neither_a_finding_nor_a_pass() {
    let Some(cppcheck) = analyzers().map(|all| all.only(|tool| tool == Tool::Cppcheck)) else {
        return;
    };
    let overflow = "void f(void) { char b[4]; b[4] = 0; }\n";
    let status =
        |text: &str| cppcheck.analyse(text, &Context::default(), &Cancel::default()).status();
    assert_eq!(
        [status(overflow), status("void f(void) {}")],
        [Status::Findings, Status::NoneFound]
    );
    for obstacle in ["#error stop\n", "void g(void) {\n", "class A { public: A(); };\n"] {
        assert_eq!(status(&format!("{obstacle}{overflow}")), Status::NotAnalysed, "{obstacle}");
    }
}

#[test]
fn code_that_does_not_compile_is_not_analysed_and_cpp_needs_no_gcc() {
    let Some(broken) = analyse("int f(void) { return missing; }", &Context::default()) else {
        return;
    };
    assert_eq!((broken.status(), broken.errors[0].line), (Status::NotAnalysed, Some(2)));

    let context = Context { language: Language::Cpp, ..Context::default() };
    let sound =
        analyse("int f() { auto *p = new int(1); int n = *p; delete p; return n; }", &context)
            .unwrap();
    assert_eq!((sound.status(), sound.analysed_by), (Status::NoneFound, vec!["clang", "cppcheck"]));
    let flawed =
        analyse("int f() { auto *p = new int(1); delete p; return *p; }", &context).unwrap();
    assert_eq!(flawed.findings[0].family(), Family::Lifetime);
}
