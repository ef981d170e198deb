//! What repair proves before it edits. The findings are made up, so no analyzer can hide an unsafe
//! edit by rejecting it. In each text, `@` stands on the line of the finding.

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
    -Wcast-qual -Wredundant-decls -D_XOPEN_SOURCE=700 -fsyntax-only";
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

#[test]
fn memory_is_freed_if_every_use_only_borrows_it() {
    for middle in [
        "strcpy(p, \"a b\"); puts(strchr(p, ' ') + 1);",
        "while (n--) { p[n] = 0; if (p[n] == **out) continue; }",
        "if (n) { free(p); p = NULL; }",
        "switch (n) { case 1: free(p); return 1; default: p[0] = 0; }",
    ] {
        edited(LEAK, &leaking(middle), "free(p); return n");
    }
    let callee = "static int first(const char *text) { return text[0]; }\n";
    edited(
        LEAK,
        &format!(
            "{callee}int f(void) {{\n    char *p = calloc(2, 1), *q = p;\n    if (!p) return 0;\n    @return first(q);\n}}"
        ),
        "{ int result = first(q); free(p); return result; }",
    );
}

#[test]
fn memory_that_anything_else_can_reach_is_not_freed() {
    let uses = [
        "kept = p;",
        "kept = p + 1;",
        "kept = &p[2];",
        "*out = strchr(p, '=');",
        "q = strstr(p, \"a\"); kept = q;",
        "q = p; q++; keep(q);",
        "kept = n ? p : NULL;",
        "kept = (n, p);",
        "kept = strcpy(p, \"a\");",
        "kept = fgets(p, 16, stdin);",
        "kept = q = p;",
        "strtok(p, \",\");",
        "strtol(p, out, 10);",
        "putenv(p);",
        "setvbuf(stdout, p, _IOFBF, 16);",
        "keep(p);",
        "keep(&p);",
        "keep((void *) ((long) p ^ 1));",
        "n = (int) (long) p;",
        "sprintf(*out, \"%p\", p);",
        "memcpy(out, &p, sizeof p);",
        "{ struct box b = { p }; keep(&b); }",
        "{ static char *last; last = p; }",
        "q = p; free(q);",
        "if (n) free(p);",
        "n && (free(p), 1);",
        "if (n) p = kept;",
        "p++;",
        "q = realloc(p, 32);",
        "while (n--) { kept = q; q = p; }",
        "switch (n) { case 1: free(p); case 2: break; }",
        "do { if (n) break; free(p); } while (0);",
        "for (;;) { if (n--) { keep(p); continue; } break; }",
    ];
    refused(LEAK, NOT_OWNED, uses.map(leaking));
    refused(LEAK, "No edit", ["keep((p) + 1);", "keep((p) - 1);", "kept = &(p)[1];"].map(leaking));
    let callees = [
        "static void g(char *s) { kept = s; }",
        "static void g(char *s) { free(s); }",
        "static void h(char *s) { kept = s + 1; } static void g(char *s) { h(s); }",
        "static void g(char *s) { g(s); }",
        "#ifdef A\nstatic void g(char *s) { kept = s; }\n#else\nstatic void g(char *s) {}\n#endif",
        "#define g(s) keep(s)",
    ];
    refused(
        LEAK,
        NOT_OWNED,
        callees.map(|callee| format!("extern char *kept;\n{callee}\n{}", leaking("g(p);"))),
    );
    refused(LEAK, NOT_OWNED, [
        "void f(void) {\n static char *p;\n p = malloc(4);\n@}",
        "char *p;\nvoid f(void) {\n p = malloc(4);\n@}",
        "void f(char *p) {\n p = malloc(4);\n@}",
        "void f(void) {\n const char *p = strdup(\"a\");\n@}",
"typedef char text;\nvoid f(void) {\n const text *p = strdup(\"a\");\n@}",
"void f(void) {\n char *p;\n assert((p = malloc(4)) != NULL);\n@}",
        "struct s { char name[8]; }; char *kept;\nvoid f(void) {\n struct s *p = malloc(8);\n kept = p->name;\n@}",
        "int f(void) {\n char *q;\n { char *p = calloc(4, 1);\n q = p;\n @}\n return *q;\n}",
        "int f(char *s) {\n char *p = s;\n p = realloc(p, 9);\n if (p) *p = 0;\n @return 0;\n}",
    ].map(str::to_owned));
}

#[test]
fn a_block_from_a_helper_is_freed_only_if_the_helper_keeps_nothing() {
    let caller = "\nvoid f(void) {\n    char *p = make();\n    if (p) puts(p);\n@}";
    edited(
        LEAK,
        &format!("static char *make(void) {{ char *s = strdup(\"a\"); return s; }}{caller}"),
        "puts(p); free(p); }",
    );
    let helpers = [
        "static char *make(void) { static char *s; if (!s) s = malloc(4); return s; }",
        "char *all; static char *make(void) { char *s = malloc(4); all = s; return s; }",
        "static char *make(void) { char *s = malloc(9); return s + 8; }",
        "static char *make(void) { char *s = malloc(4); if (!s) s = \"\"; return s; }",
        "#define malloc(n) pool_get(n)\nstatic char *make(void) { return malloc(4); }",
    ];
    refused(LEAK, "no form", helpers.map(|helper| format!("{helper}{caller}")));
}

#[test]
fn the_head_of_a_list_is_not_freed_alone() {
    let code = "struct n { struct n *next; };\nvoid f(void) {\n struct n *p = malloc(8);\n p->next = malloc(8);\n@}";
    refused(LEAK, "only pointers to other blocks", [code.to_owned()]);
}

#[test]
fn what_may_hide_a_release_or_a_jump_stops_every_edit() {
    let declared = |prelude: &str, declaration: &str| {
        format!("{prelude}\nint f(void) {{\n    {declaration} = malloc(4);\n    @return 0;\n}}")
    };
    let auto = "#define AUTO __attribute__((cleanup(drop)))";
    refused(
        LEAK,
        HIDDEN,
        [
            declared("", "__attribute__((cleanup(drop))) char *p"),
            declared("", "char *p __attribute__((__cleanup__(drop)))"),
            declared("", "[[gnu::cleanup(drop)]] char *p"),
            declared(auto, "AUTO char *p"),
            declared(auto, "char *p AUTO"),
            declared("#define text __attribute__((cleanup(drop))) char", "text *p"),
            declared("", "g_autofree gchar *p"),
            declared("", "char *p __attribute__((cleanup(drop))); p"),
            declared("", "char *p CLEANUP(drop); p"),
            declared("", "char *p CLEANUP(drop) = NULL; p"),
            declared("", "char *p FREED; p"),
            declared("", "char *FREED p; p"),
            declared("", "CLEANUP(drop) char *p; p"),
            declared("", "_cleanup_free_ unsigned *p"),
            declared("", "g_autoptr(Text) p"),
        ],
    );
    let with_macro =
        |(definition, middle): (&str, &str)| format!("#define {definition}\n{}", leaking(middle));
    refused(
        LEAK,
        HIDDEN,
        [
            ("DONE free(p)", "DONE;"),
            ("DONE() free(p)", "DONE();"),
            ("INNER p\n#define SAVE() keep(INNER)", "SAVE();"),
            ("CHECK(x) if (!(x)) goto out", "CHECK(n);"),
            ("DROP(x) free(x##p)", "DROP();"),
            ("return free(p); return", ""),
            ("A", "\n#ifdef EARLY\n free(p);\n#endif\n"),
            ("A", "if (setjmp(buffer)) n = 0;"),
            ("A", "again: if (n--) goto again;"),
            ("A", "n = ({ free(p); 1; });"),
            ("A", "__asm__(\"\" : : \"r\"(p));"),
            ("A", "UNLOCK;"),
        ]
        .map(with_macro),
    );
    refused(
        LEAK,
        "may not be the C library's",
        [format!("#define free(p) pool_put(p)\n{}", leaking(""))],
    );
}

#[test]
fn macros_of_the_projects_headers_and_flags_count_too() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("outer.h"), "#include \"inner.h\"\n#include \"outer.h\"\n")
        .unwrap();
    std::fs::write(
        folder.path().join("inner.h"),
        "#if X\n# define FINISH() /* a\n b */ \\\r\n free(p)\n#endif\n",
    )
    .unwrap();
    let mut context = Context { folder: Some(folder.path().to_owned()), ..Context::default() };
    context.add_flags(&["-DLEAVE()=return 0".to_owned()], folder.path());
    let including = |middle| format!("#include \"outer.h\"\n{}", leaking(middle));
    refused_in(&context, LEAK, HIDDEN, ["FINISH();", "LEAVE();"].map(including));
    assert!(propose(&context, LEAK, &including("finish();")).is_ok());
}

#[test]
fn cpp_is_edited_only_where_it_reads_as_c() {
    let context = Context { language: Language::Cpp, ..Context::default() };
    assert!(propose(&context, LEAK, &leaking("std::strcpy(p, \"a\");")).is_ok());
    refused_in(
        &context,
        LEAK,
        "No edit",
        [
            "std::unique_ptr<char, decltype(&free)> owner(p, free);",
            "Owner owner(p);",
            "Owner owner{p};",
            "std::string_view view = p;",
            "char *&same = p;",
            "char &first = *p; kept = &first;",
            "auto later = [=] { free(p); };",
            "try { risky(); } catch (...) { free(p); }",
            "bind_reference(p[0]);",
            "queue << p;",
        ]
        .map(leaking),
    );
}

#[test]
fn a_file_is_closed_only_where_nobody_can_tell() {
    let opening = |call: &str, middle: &str| {
        let kind =
            if call.starts_with("fopen") || call.starts_with("popen") { "FILE *" } else { "int " };
        format!("int f(char *s) {{\n    {kind}p = {call};\n    {middle}\n    @return 1;\n}}")
    };
    let (reading, descriptor) = ("fopen(s, \"r\")", "open(s, O_RDONLY)");
    edited(
        LEAK,
        &opening(reading, "if (p) *s = (char) getc(p);"),
        "if (p != NULL) { fclose(p); } return 1;",
    );
    edited(
        LEAK,
        &opening(descriptor, "if (p < 0) return 0;\n    *s = (char) read(p, s, 1);"),
        "1); close(p); return 1;",
    );
    edited(
        LEAK,
        "int f(void) {\n    DIR *p = opendir(\".\");\n    struct dirent *e;\n    if (!p) return 0;\n    e = readdir(p);\n    @return e && e->d_ino == 4;\n}",
        "int result = e && e->d_ino == 4; closedir(p);",
    );
    refused(
        LEAK,
        NOT_OWNED,
        [
            opening(descriptor, "flock(p, LOCK_EX);"),
            opening(descriptor, "lockf(p, F_LOCK, 0);"),
            opening(descriptor, "mmap(0, 1, PROT_READ, MAP_SHARED, p, 0);"),
            opening(descriptor, "fdopen(p, \"r\");"),
            opening(descriptor, "dup2(p, 0);"),
            opening(descriptor, "if (p > 2) return read(p, s, 1);"),
            opening(descriptor, "sprintf(s, \"/dev/fd/%d\", p);"),
            opening(reading, "flock(fileno(p), LOCK_EX);"),
            opening(reading, "stdin = p;"),
        ],
    );
    refused(
        LEAK,
        NOTICED,
        [
            opening("open(\"/dev/null\", O_RDWR)", ""),
            opening(descriptor, ""),
"void f(int holds) {\n int p = open(\"fifo\", O_WRONLY);\n @if (holds) return;\n close(p);\n}".to_owned(),
            opening(descriptor, "read(p, s, 1); system(\"cat <&3\");"),
            opening("socket(1, 1, 0)", "bind(p, (void *) s, 8);"),
            opening("fopen(s, \"w\")", "fputs(s, p);"),
            opening("popen(s, \"r\")", "getc(p);"),
            format!("void g(void) {{ close(0); }}\n{}", opening(descriptor, "read(p, s, 1);")),
            // Any close drops the process's locks on that file, through whichever descriptor.
            format!(
                "void g(int other) {{ lockf(other, F_LOCK, 0); }}\n{}",
                opening(reading, "getc(p);")
            ),
        ],
    );
    refused(LEAK, "errno", [opening(reading, "getc(p); errno = EINVAL;")]);
}

#[test]
fn a_failed_realloc_frees_only_a_block_of_its_own_that_still_exists() {
    let resizing = |start: &str, size: &str| {
        format!(
            "char *f(char **s, size_t n) {{\n    char *p = {start};\n    if (!p) return s[n];\n    @p = realloc(p, {size});\n    return p;\n}}"
        )
    };
    edited(
        LEAK,
        &resizing("malloc(1)", "strlen(*s) + 1"),
        "{ void *resized = realloc(p, strlen(*s) + 1); if (!resized) { free(p); } p = resized; }",
    );
    edited(
        LEAK,
        "char *f(size_t n) {\n    size_t room = 1;\n    char *p = malloc(1);\n    while (room < n) room *= 2;\n    @p = realloc(p, room * 8);\n    return p;\n}",
        "&& new_size != 0",
    );
    for size in ["n", "n + 1", "strlen(*s)"] {
        edited(LEAK, &resizing("malloc(1)", size), "if (!resized && new_size != 0) { free(p); }");
    }
    refused(
        LEAK,
        NOT_OWNED,
        ["*s", "*s = malloc(1)", "malloc(1), *old = p", "get()"].map(|start| resizing(start, "8")),
    );
}

/// A program whose `main` allocates `p` and then runs `rest`.
fn using(rest: &str) -> String {
    format!(
        "int main(int argc, char **argv) {{\n    int i = 0, n = atoi(argv[argc - 1]);\n    char *p = malloc(n);\n    {rest}\n    return 0;\n}}"
    )
}

#[test]
fn a_check_fires_only_where_null_would_have_been_dereferenced() {
    edited(
        NULL,
        &using("@p[i] = 0;"),
        "malloc(n); if (p == NULL) { perror(\"malloc\"); exit(EXIT_FAILURE); } p[i]",
    );
    edited(NULL, &using("for (i = 0; i < n; i++)\n        @p[i] = 0;"), "if (n > 0 && p == NULL)");
    edited(NULL, &using("if (n == i) return 0;\n    @*p = 0;"), "return 0; if (p == NULL)");
    edited(NULL, &using("if (n > i) {\n        @*p = 0;\n    }"), "if (n > i) { if (p == NULL)");
    edited(
        NULL,
        &using("if (!p) {\n        puts(\"no\");\n    }\n    @p[i] = 0;"),
        "puts(\"no\"); exit(EXIT_FAILURE); } p[i]",
    );
    edited(NULL, &using("char c = 0;\n    @p[i] = c;"), "char c = 0; if (p == NULL)");
    refused(NULL, "among declarations", [using("@char c = *p;")]);
    refused(
        NULL,
        MAY_BE_VALID,
        [
            "@memset(p, 0, n);",
            "@snprintf(p, n, \"a\");",
            "@fgets(p, n, stdin);",
            "@printf(\"%s\", p);",
            "@n = read(0, p, 4);",
            "@n = sizeof *p;",
            "@argv[0] = &p[0];",
            "@n = n && *p;",
            "@n = n ? *p : 0;",
            "@while (n--) *p = 0;",
            "@*p = usage_or_value();",
            "@MAYBE(*p);",
            "@(p = argv[0], *p = 0);",
        ]
        .map(using),
    );
}

/// A function that handles one failure with `handler`, and then does not check `p`.
fn handling(kind: &str, handler: &str, before: &str, end: &str) -> String {
    format!(
        "{kind} f(int n) {{
    char *p, *q = malloc(4);
    if (!q) {handler}
    {before}
    p = malloc(4);
    @*p = *q = (char) n;
    {end}
}}"
    )
}

#[test]
fn a_function_fails_as_it_does_elsewhere_and_releases_what_it_holds() {
    let free = "free(p); free(q);";
    edited(
        NULL,
        &handling("int", "return -2;", "", &format!("{free} return n;")),
        "if (!p) { free(q); return -2; }",
    );
    edited(
        NULL,
        &handling("int", "return 0;", "", &format!("{free} return 1;")),
        "if (!p) { free(q); return 0; }",
    );
    edited(
        NULL,
        &handling("char *", "{ perror(\"f\"); return NULL; }", "", "free(q); return p;"),
        "perror(\"malloc\"); free(q); return NULL;",
    );
    edited(NULL, &(handling("void", "exit(7);", "", free) + MAIN), "perror(\"malloc\"); exit(7);");
    refused(
        NULL,
        "skip work",
        [
            "lock();",
            "busy = 1;",
            "keep(q);",
            "FILE *in = popen(\"a\", \"r\");",
            "char *r = q; if (n) free(r);",
        ]
        .map(|before| format!("int busy;\n{}", handling("int", "return -1;", before, "return 0;"))),
    );
}

#[test]
fn a_value_that_can_mean_yes_is_never_returned_for_a_failure() {
    let missing_list = "int is_banned(void) {\n FILE *in = fopen(\"a\", \"r\");\n char *p;\n if (!in) return 0;\n p = malloc(4);\n @*p = 0;\n return 1;\n}";
    let reason = "char *objection(int ok) {\n char *p;\n if (ok) return NULL;\n p = malloc(4);\n @*p = 0;\n return p;\n}";
    let cases = [
        handling("int", "return 0;", "", "return strcmp(p, q) == 0;"),
        handling("int", "return 0;", "", "if (*p) return 1; return 0;"),
        handling("int", "return -1;", "", "if (*p) return n; return -1;"),
        handling("int", "return -1;", "int at = -1;", "return at;"),
        handling("int", "return -1;", "", "return 1;") + "\nvoid g(void) { if (f(1)) enter(); }",
        handling("bool", "return -1;", "", "return 0;"),
        handling("char *", "return NULL;", "if (n) return NULL;", "return p;"),
        handling("void", "return;", "", ""),
        handling("int", "goto out;", "", "out: return 0;"),
        handling("int", "{ unlock(); return -1; }", "", "return 0;"),
        handling("int", "die();", "", "return 0;"),
        handling("int", "return 0;", "", "return 1;").replace("(!q)", "(!q || !n)"),
"int f(void) {\n char *p = getenv(\"A\");\n if (!p) return 0;\n p = strdup(p);\n @*p = 0;\n return 1;\n}".to_owned(),
format!("static char *load(void) {{ if (access(\"a\", 0)) return NULL; return malloc(4); }}\n{}",
 handling("int", "return 0;", "", "return 1;").replacen("malloc(4)", "load()", 1)),
missing_list.to_owned(),
        reason.to_owned(),
    ];
    refused(
        NULL,
        NO_CONVENTION,
        cases.iter().flat_map(|code| [code.clone(), format!("{code}{MAIN}")]),
    );
}

#[test]
fn only_a_program_is_ever_ended() {
    let make = "char *f(void) {\n    char *p = malloc(4);\n    @*p = 0;\n    return p;\n}";
    edited(NULL, &format!("{make}{MAIN}"), "exit(EXIT_FAILURE);");
    refused(
        NULL,
        NO_CONVENTION,
        [
            make.to_owned(),
            handling("void", "exit(1);", "", ""),
            format!("{make}\n#ifdef TEST{MAIN}\n#endif"),
            format!(
                "{make}\nint main(void) {{ char *s = f(); if (!s) puts(\"none\"); return 0; }}"
            ),
            format!("{make}\nint main(void) {{ atexit(commit); return 0; }}"),
            format!("{make}\nint main(void) {{ return is_allowed(); }}"),
            format!(
                "{make}\nint main(int n, char **v) {{ if (!strcmp(*v, \"a\")) return 1; return 0; }}"
            ),
        ],
    );
}

#[test]
fn a_width_needs_a_size_that_every_build_has() {
    let reading = |prelude: &str, parameter: &str, body: &str, buffer: &str| {
        format!(
            "{prelude}\nint f({parameter}) {{\n    {body}\n    @return scanf(\"%s\", {buffer});\n}}"
        )
    };
    edited(OVERRUN, &reading("#define N 4 + 4", "void", "char p[N * 2];", "p"), "%11s");
    edited(OVERRUN, &reading("enum { A = 010, B };", "void", "char p[B];", "p"), "%8s");
    edited(OVERRUN, &reading("char p[4];", "char rows[][9]", "", "rows[1]"), "%8s");
    edited(
        OVERRUN,
        &reading("struct a { char s[4]; }; typedef struct { char s[30]; } b;", "b *p", "", "p->s"),
        "%29s",
    );
    edited(
        OVERRUN,
        &reading(
            "struct a { char *s; };",
            "struct a *p",
            "p->s = malloc(20);\n    if (!p->s) return 0;",
            "p->s",
        ),
        "%19s",
    );
    refused(
        OVERRUN,
        NO_SIZE,
        [
            reading("", "char p[8]", "", "p"),
            reading("char p[4];", "char *p", "", "p"),
            reading("typedef char name[8];", "name p", "", "p"),
            reading("#ifndef N\n#define N 8\n#endif", "void", "char p[N];", "p"),
            reading("#define N 8\n#undef N\n#define N 80", "void", "char p[N];", "p"),
            reading("#if A\nchar p[8];\n#else\nchar p[80];\n#endif", "void", "", "p"),
            reading("", "void", "int p[8];", "(char *) p"),
            reading("", "void", "char p[8];", "p + 4"),
            reading("", "int n", "char p[n];", "p"),
            reading("", "void", "char *p = malloc(8); p = realloc(p, 80);", "p"),
            reading("", "void", "char *p = malloc(8); grow(&p);", "p"),
            reading("struct a { char *s; };", "struct a *p", "p->s = malloc(8); grow(p);", "p->s"),
            reading("struct a { int n; char s[2]; };", "struct a *p", "", "p->s"),
            reading("union a { char s[8]; char t[80]; };", "union a p", "", "p.s"),
            reading("struct a { char s[8]; };", "struct of_a_header *p", "", "p->s"),
        ],
    );
}

#[test]
fn the_reader_that_replaces_gets_hides_no_name_and_draws_no_warning() {
    let code = "int line, size;\nint f(void) {\n    char p[8];\n    @return gets(p) != NULL;\n}";
    edited(OVERRUN, code, "read_bounded_line(char *line2, size_t size2)");
}

#[test]
fn a_function_past_the_limits_is_refused() {
    let deep = format!("{}n++;{}", "{".repeat(5000), "}".repeat(5000));
    refused(LEAK, "too long", [leaking(&deep), leaking(&"n++;".repeat(5000))]);
}
