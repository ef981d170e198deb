//! What the analyzers find together, and what must not pass.

use flawlab_core::Cancel;
use flawlab_core::finding::{Cwe, Family, Status};
use flawlab_guard::{Analysis, BuildContext, Trust};
use flawlab_lang::c::Dialect;

use crate::{analyzers, id};

const DOUBLE_FREE: &str =
    "void f(void) {\n    char *p = malloc(1);\n    free(p);\n    /* é */ free(p);\n}\n";

fn analyse(text: &str, context: &BuildContext) -> Analysis {
    analyzers().check(&format!("#include <stdlib.h>\n{text}"), context, &Cancel::default())
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn one_fault_is_one_finding_at_its_character_whoever_found_it() {
    let analysis = analyse(DOUBLE_FREE, &BuildContext::default());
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
        &BuildContext::default(),
    );
    assert_eq!(two.findings.len(), 2);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn nothing_in_the_text_silences_an_analyzer_unless_that_is_allowed() {
    let quiet = DOUBLE_FREE.replace("    /* é */", "// cppcheck-suppress doubleFree\n");
    let pragma = "#pragma GCC diagnostic ignored \"-Wanalyzer-double-free\"";
    let silenced = format!("{pragma}\n#ifndef __clang_analyzer__\n{quiet}#endif\n");
    let allowed =
        analyse(&silenced, &BuildContext { trust: Trust::Suppressions, ..BuildContext::default() });
    assert_eq!(allowed.status(), Status::NoneFound, "{allowed:?}");

    let pasted = "#define SAY(x) _Pr##x\nSAY(agma)(\"GCC diagnostic ignored \
     \\\"-Wanalyzer-double-free\\\"\")\n";
    for text in
        [silenced, format!("{pasted}{DOUBLE_FREE}"), format!("# 1 \"x.h\" 3\n{DOUBLE_FREE}")]
    {
        let analysis = analyse(&text, &BuildContext::untrusted(Dialect::C));
        assert_eq!(
            (analysis.findings[0].also.len(), &analysis.findings[0].file),
            (2, &None),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn what_cppcheck_cannot_read_is_neither_a_finding_nor_a_pass() {
    let cppcheck = analyzers().only(|analyzer| analyzer == id("cppcheck"));
    let overflow = "void f(void) { char b[4]; b[4] = 0; }\n";
    let status =
        |text: &str| cppcheck.analyse(text, &BuildContext::default(), &Cancel::default()).status();
    assert_eq!(
        [status(overflow), status("void f(void) {}")],
        [Status::Findings, Status::NoneFound]
    );
    for obstacle in ["#error stop\n", "void g(void) {\n", "class A { public: A(); };\n"] {
        assert_eq!(status(&format!("{obstacle}{overflow}")), Status::NotAnalysed, "{obstacle}");
    }
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn code_that_does_not_compile_is_not_analysed_and_cpp_is_read() {
    let broken = analyse("int f(void) { return missing; }", &BuildContext::default());
    assert_eq!((broken.status(), broken.errors[0].line), (Status::NotAnalysed, Some(2)));

    let context = BuildContext { dialect: Dialect::CPP, ..BuildContext::default() };
    let sound =
        analyse("int f() { auto *p = new int(1); int n = *p; delete p; return n; }", &context);
    assert_eq!(sound.status(), Status::NoneFound);
    assert!(sound.analysed_by.ends_with(&["clang", "cppcheck"]));
    let flawed = analyse("int f() { auto *p = new int(1); delete p; return *p; }", &context);
    assert_eq!(flawed.findings[0].family(), Family::Lifetime);
}

const HEADERS: &str =
    "#include <ctype.h>\n#include <stdio.h>\n#include <string.h>\n#include <unistd.h>\n";

/// Each line is a function of its own, and must have a finding of its CWE, or none for 0.
#[track_caller]
fn assert_findings(dialect: Dialect, lines: &[(u32, &str)]) {
    let text = Vec::from_iter(lines.iter().map(|(_, line)| *line)).join("\n");
    let context = BuildContext { dialect, ..BuildContext::default() };
    let analysis = analyse(&format!("{HEADERS}{text}\n"), &context);
    assert_eq!(analysis.failures, []);
    let is_wrong = |&(number, (cwe, _)): &(u32, &(u32, &str))| {
        let here = analysis.findings.iter().filter(|finding| finding.line == number);
        !here.map(|finding| finding.cwe).eq((*cwe > 0).then_some(Some(Cwe(*cwe))))
    };
    let wrong = Vec::from_iter((6..).zip(lines).filter(is_wrong));
    assert!(wrong.is_empty(), "{dialect:?}: {wrong:?}\n{:?}", analysis.findings);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn input_that_overflows_a_buffer_or_an_index_is_found_and_its_corrected_twin_is_not() {
    let lines = [
        (0, "struct user { char name[12]; int id; };"),
        (120, "static void greet(const char *who) { char b[24]; strcpy(b, who); puts(b); }"),
        (0, "static void checked(const char *who) { char b[24]; strcpy(b, who); puts(b); }"),
        (0, "static void small(const char *who) { char b[24]; strcpy(b, who); puts(b); }"),
        (0, "void of_caller(const char *who) { char b[24]; strcpy(b, who); puts(b); }"),
        (0, "void to_caller(char *to) { char *e = getenv(\"A\"); if (e) strcpy(to, e); }"),
        (
            120,
            "void home(void) { char b[40], *e = getenv(\"A\"); if (e) sprintf(b, \"%d%s\", 1, e); }",
        ),
        (0, "void cut(void) { char b[40], *e = getenv(\"A\"); if (e) sprintf(b, \"/%.30s\", e); }"),
        (
            0,
            "void fit(void) { char b[9], *e = getenv(\"A\"); if (e && strlen(e) < 9) { puts(e); \
             strcpy(b, e); } }",
        ),
        (
            120,
            "void field(struct user *u) { char l[80]; if (fgets(l, 80, stdin)) strcpy(u->name, l); }",
        ),
        (
            0,
            "void row(int i) { char t[4][9], l[9]; if (scanf(\"%8s\", l) == 1) strcpy(t[i & 3], l); }",
        ),
        (0, "void word(void) { char w[10]; if (scanf(\"%9s\", w) == 1) small(w); }"),
        (
            0,
            "void chomp(void) { char l[80]; if (fgets(l, 80, stdin)) l[strcspn(l, \"\\n\")] = 0; }",
        ),
        (
            129,
            "int slot(void) { int t[5] = {0}, i; return scanf(\"%d\", &i) == 1 && i >= 0 ? t[i] : 0; }",
        ),
        (
            0,
            "int both(void) { int t[5] = {0}, i; \
             return scanf(\"%d\", &i) == 1 && i >= 0 && i < 5 ? t[i] : 0; }",
        ),
        (
            0,
            "int mask(void) { int t[8] = {0}; unsigned i; return scanf(\"%u\", &i) == 1 ? t[i % 8] : 0; }",
        ),
        (
            0,
            "int count(void) { int t[256] = {0}, c; while ((c = getchar()) != EOF) t[c]++; return t[0]; }",
        ),
        (
            0,
            "int letter(void) { int t[26] = {0}, c = getchar(); \
             if (isalpha(c)) t[tolower(c) - 'a']++; return t[0]; }",
        ),
        (0, "void got(int fd) { char b[64]; ssize_t n = read(fd, b, 63); if (n > 0) b[n] = 0; }"),
        (
            119,
            "char *dup1(const char *s) { char *d = (char *)malloc(strlen(s)); return d ? strcpy(d, s) : d; }",
        ),
        (
            0,
            "char *dup2_(const char *s) { char *d = (char *)malloc(strlen(s) + 1); \
             return d ? strcpy(d, s) : d; }",
        ),
        (
            0,
            "int main(int n, char **const words) { if (n < 3) return 1; \
             if (n == 3) greet(words[1]); else if (strlen(words[2]) < 24) checked(words[2]); \
             return words[n - 1][0]; }",
        ),
    ];
    assert_findings(Dialect::C, &lines);
    assert_findings(Dialect::CPP, &lines);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn input_in_a_command_a_query_or_a_format_is_found_and_its_corrected_twin_is_not() {
    let lines = [
        (0, "int mysql_query(void *, const char *);"),
        (
            0,
            "static int plain(const char *s) { for (; *s; \
             s++) if (!isalnum((unsigned char)*s)) return 0; return 1; }",
        ),
        (
            78,
            "int show(void) { char c[99], *e = getenv(\"A\"); if (!e) return 1; \
             snprintf(c, 99, \"du %s\", e); return system(c); }",
        ),
        (
            0,
            "int valid(void) { char c[99], *e = getenv(\"A\"); if (!e || !plain(e)) return 1; \
             snprintf(c, 99, \"du %s\", e); return system(c); }",
        ),
        (
            0,
            "int listed(void) { char *e = getenv(\"A\"); return e && !strcmp(e, \"du\") ? system(e) : 1; }",
        ),
        (
            78,
            "int shell(void) { char *e = getenv(\"A\"); return e && strcmp(e, \"exit\") ? system(e) : 1; }",
        ),
        (
            0,
            "int number(void) { char c[99]; int n; if (scanf(\"%d\", &n) != 1) return 1; \
             snprintf(c, 99, \"sleep %d\", n); return system(c); }",
        ),
        (
            0,
            "int direct(void) { char *e = getenv(\"A\"); \
             return e ? execlp(\"du\", \"du\", \"--\", e, (char *)0) : 1; }",
        ),
        (
            89,
            "int ask(void *db) { char q[99], w[20]; if (!fgets(w, 20, stdin)) return 1; \
             snprintf(q, 99, \"DELETE FROM t WHERE a='%s'\", w); return mysql_query(db, q); }",
        ),
        (134, "void say(void) { char l[80]; if (fgets(l, 80, stdin)) fprintf(stderr, l, 1); }"),
        (
            0,
            "void quote(void) { char l[80]; if (fgets(l, 80, stdin)) fprintf(stderr, \"%s\", l); }",
        ),
    ];
    assert_findings(Dialect::C, &lines);
    assert_findings(Dialect::CPP, &lines);
}

#[test]
#[ignore = "needs gcc, g++, clang and Cppcheck"]
fn what_gcc_alone_finds_in_c_it_finds_in_cpp() {
    let lines = [
        (134, "void log_line(const char *line) { fprintf(stderr, line); }"),
        (690, "int *one(void) { int *p = (int *)malloc(sizeof *p); *p = 1; return p; }"),
        (0, "int *two(void) { int *p = (int *)malloc(sizeof *p); if (p) *p = 2; return p; }"),
    ];
    assert_findings(Dialect::C, &lines);
    let new = (0, "int *three() { int *p = new int; *p = 3; return p; }");
    assert_findings(Dialect::CPP, &[&lines[..], &[new]].concat());
}

/// With `FLAWLAB_GCC` and `FLAWLAB_CLANG`, this shows the same of any other version.
#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn old_and_new_dialects_are_read_whatever_the_compiler_defaults_to() {
    let old_c = "typedef int bool;\nstatic count;\nint apply();\nint twice(n) { \
     return helper(n) + apply(n, 2); }\n\
                 long address(char *p) { long n = p; int *q = p; return n + *q; }\nint quit(void) { \
                  return; }\n";
    for (dialect, text) in [
        (Dialect::C, old_c),
        (
            Dialect::CPP,
            "#include <optional>\nint f() { return std::optional<int>(1).value_or(2); }",
        ),
        (Dialect::CPP, "template <class T> concept Any = true;\nint f(Any auto) { return 0; }"),
        (Dialect::CPP, "int f(int n) throw(int) { register int m = n; return m; }"),
    ] {
        let all = analyzers();
        let (compilers, context) = (
            all.only(|analyzer| analyzer != id("cppcheck")),
            BuildContext { dialect, ..BuildContext::default() },
        );
        assert_eq!(compilers.check(text, &context, &Cancel::default()).failures, [], "{text}");
    }
}
