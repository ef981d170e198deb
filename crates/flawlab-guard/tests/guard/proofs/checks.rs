//! Checks for NULL, and how they fail.

use super::*;

/// A program whose `main` allocates `p` and then runs `rest`.
fn using(rest: &str) -> String {
    format!(
        "int main(int argc, char **argv) {{\n    int i = 0, n = atoi(argv[argc - 1]);\n    char \
         *p = malloc(n);\n    {rest}\n    return 0;\n}}"
    )
}

#[test]
#[ignore = "needs gcc"]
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
#[ignore = "needs gcc"]
fn a_function_fails_as_it_does_elsewhere_and_releases_what_it_holds() {
    let free = "free(p); free(q);";
    edited(
        NULL,
        &handling("int", "return -2;", "", &format!("{free} return n > 1;")),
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
    let missing_list = "int is_banned(void) {\n FILE *in = fopen(\"a\", \"r\");\n char *p;\n if \
     (!in) return 0;\n p = malloc(4);\n @*p = 0;\n return 1;\n}";
    let reason = "char *objection(int ok) {\n char *p;\n if (ok) return NULL;\n p = malloc(4);\n \
     @*p = 0;\n return p;\n}";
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
"int f(void) {\n char *p = getenv(\"A\");\n if (!p) return 0;\n p = strdup(p);\n @*p = 0;\n \
 return 1;\n}".to_owned(),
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
#[ignore = "needs gcc"]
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
#[ignore = "needs gcc"]
fn a_negative_value_is_no_failure_where_it_can_be_a_result() {
    let ending = |rest: &str| {
        format!(
            "int other(char *);\nint f(const char *s) {{\n    int at = 0;\n    char *p, *key = \
             strdup(s);\n    if (!key) return -1;\n    p = malloc(8);\n    @*p = *key;\n    {rest}\n}}"
        )
    };
    let results = [
        "at = other(p); return at;",
        "while (p[at]) at--; return at;",
        "return atoi(p);",
        "return !*p - 1;",
    ];
    refused(NULL, NO_CONVENTION, results.map(ending));
    edited(NULL, &ending("while (key[at]) at++;\n    return at;"), "free(key); return -1;");
    let optional = "int f(void) {\n    FILE *p, *extra = fopen(\"a\", \"r\");\n    if (!extra) \
     return -1;\n    fclose(extra);\n    p = fopen(\"b\", \"r\");\n    @return fgetc(p) > 0;\n}";
    refused(NULL, NO_CONVENTION, [optional.to_owned()]);
}

#[test]
fn no_exit_is_added_where_the_status_answers_or_the_process_forks_and_no_lock_file_is_left() {
    refused(
        NULL,
        NO_CONVENTION,
        [
            "@*p = 0;\n    if (n) exit(EXIT_SUCCESS);\n    exit(EXIT_FAILURE);",
            "fork();\n    @*p = 0;",
        ]
        .map(using),
    );
    let locking = "int f(void) {\n    char *p, *a = malloc(8);\n    int lock;\n    if (!a) return \
     -1;\n    lock = open(\"l\", O_CREAT | O_EXCL | O_WRONLY, 0600);\n    p = malloc(8);\n    @*p \
     = 0;\n    return 0;\n}";
    refused(NULL, "No edit is offered", [locking.to_owned()]);
}
