//! Releases, and `realloc` over its own pointer.

use super::*;

#[test]
#[ignore = "needs gcc"]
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
            "{callee}int f(void) {{\n    char *p = calloc(2, 1), *q = p;\n    if (!p) \
             return 0;\n    @return first(q);\n}}"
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
    refused(
        LEAK,
        NOT_OWNED,
        [
            "void f(void) {\n static char *p;\n p = malloc(4);\n@}",
            "char *p;\nvoid f(void) {\n p = malloc(4);\n@}",
            "void f(char *p) {\n p = malloc(4);\n@}",
            "void f(void) {\n const char *p = strdup(\"a\");\n@}",
            "typedef char text;\nvoid f(void) {\n const text *p = strdup(\"a\");\n@}",
            "void f(void) {\n char *p;\n assert((p = malloc(4)) != NULL);\n@}",
            "struct s { char name[8]; }; char *kept;\n\
         void f(void) {\n struct s *p = malloc(8);\n kept = p->name;\n@}",
            "int f(void) {\n char *q;\n { char *p = calloc(4, 1);\n q = p;\n @}\n return *q;\n}",
            "int f(char *s) {\n char *p = s;\n p = realloc(p, 9);\n if (p) *p = 0;\n @return 0;\n}",
        ]
        .map(str::to_owned),
    );
}

#[test]
#[ignore = "needs gcc"]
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
    let code = "struct n { struct n *next; };\n\
     void f(void) {\n struct n *p = malloc(8);\n p->next = malloc(8);\n@}";
    refused(LEAK, "only pointers to other blocks", [code.to_owned()]);
}

#[test]
#[ignore = "needs gcc"]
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
        "int f(void) {\n    DIR *p = opendir(\".\");\n    struct dirent *e;\n    if (!p) \
          return 0;\n    e = readdir(p);\n    @return e && e->d_ino == 4;\n}",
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
#[ignore = "needs gcc"]
fn a_failed_realloc_frees_only_a_block_of_its_own_that_still_exists() {
    let resizing = |start: &str, size: &str| {
        format!(
            "char *f(char **s, size_t n) {{\n    char *p = {start};\n    if (!p) return \
             s[n];\n    @p = realloc(p, {size});\n    return p;\n}}"
        )
    };
    edited(
        LEAK,
        &resizing("malloc(1)", "strlen(*s) + 1"),
        "{ void *resized = realloc(p, strlen(*s) + 1); if (!resized) { free(p); } p = resized; }",
    );
    edited(
        LEAK,
        "char *f(size_t n) {\n    size_t room = 1;\n    char *p = malloc(1);\n    while (room < \
         n) room *= 2;\n    @p = realloc(p, room * 8);\n    return p;\n}",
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

#[test]
#[ignore = "needs gcc"]
fn a_distance_to_another_block_hands_the_block_over() {
    refused(LEAK, NOT_OWNED, ["*out += p - q;", "n = q - p;"].map(leaking));
    edited(
        LEAK,
        &leaking("n = strchr(p, 0) - p;").replace("malloc(16)", "calloc(16, 1)"),
        "free(p);",
    );
}

#[test]
#[ignore = "needs gcc"]
fn a_release_never_stands_on_the_line_of_an_if() {
    let code =
        "void f(int n) {\n    char *p = calloc(8, 1);\n    if (!p) return;\n    @if (n) puts(p); }";
    edited(LEAK, code, "puts(p); free(p); }");
}

#[test]
fn a_log_that_another_file_may_write_stays_open() {
    let logging = "void note(void);\nint main(void) {\n    FILE *p = fopen(\"log\", \
     \"a\");\n    if (!p) return 1;\n    fputs(\"a\", p);\n    note();\n    @return 0;\n}";
    refused(LEAK, NOTICED, [logging.to_owned()]);
}
