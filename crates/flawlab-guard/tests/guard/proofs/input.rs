//! Bounds for `scanf` and `gets`.

use super::*;

#[test]
#[ignore = "needs gcc"]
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
#[ignore = "needs gcc"]
fn the_reader_that_replaces_gets_hides_no_name_and_draws_no_warning() {
    let code = "int line, size;\nint f(void) {\n    char p[8];\n    @return gets(p) != NULL;\n}";
    edited(OVERRUN, code, "read_bounded_line(char *line2, size_t size2)");
}
