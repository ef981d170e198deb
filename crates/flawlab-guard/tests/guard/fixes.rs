//! Repairs with no model: each program is run before and after, and must do the same.

use std::io::Write;
use std::process::{Command, Stdio};

use flawlab_core::Cancel;
use flawlab_core::finding::Status;
use flawlab_guard::BuildContext;
use flawlab_guard::fix::{Fixed, Fixer};

use crate::analyzers;

const HEADERS: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

fn fix(text: &str) -> Fixed {
    let (analyzers, context, cancel) = (analyzers(), &BuildContext::default(), &Cancel::default());
    let before = analyzers.check(text, context, cancel);
    assert_eq!((before.status(), &before.errors[..]), (Status::Findings, &[][..]), "{text}");
    Fixer { analyzers, context, cancel, accepts: &|_| true }.fix_all(text, before)
}

/// The exit status and the output for each input, in a folder that holds `in.txt`.
fn behaviour(text: &str, inputs: &[&str]) -> Vec<(Option<i32>, String)> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.c"), text).unwrap();
    std::fs::write(folder.path().join("in.txt"), "7 8\n").unwrap();
    assert!(
        Command::new("gcc")
            .args(["-w", "a.c"])
            .current_dir(&folder)
            .output()
            .unwrap()
            .status
            .success()
    );
    let run = |input: &&str| {
        let mut command = Command::new("./a.out");
        // It makes glibc overwrite what is freed, so that a use after that changes the output.
        command
            .current_dir(&folder)
            .env("MALLOC_PERTURB_", "85")
            .env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        drop(child.stdin.take().unwrap().write_all(input.as_bytes()));
        let output = child.wait_with_output().unwrap();
        (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
    };
    inputs.iter().map(run).collect()
}

/// In `edit`, lines that start with `-` or `+` are only before or only after the repair.
#[track_caller]
fn check(edit: &str, inputs: &[&str]) {
    let side = |other: char| {
        let lines = edit.split_inclusive('\n').filter(|line| !line.starts_with(other));
        let text: String =
            lines.map(|line| line.strip_prefix(['-', '+']).unwrap_or(line)).collect();
        if text.contains("#include") { text } else { format!("{HEADERS}{text}") }
    };
    let (before, after) = (side('+'), side('-'));
    let fixed = fix(&before);
    assert!(fixed.text == after, "{}\n{:#?}", fixed.text, fixed.analysis.findings);
    assert_eq!(fixed.analysis.status(), Status::NoneFound, "{:#?}", fixed.analysis);
    let expected = behaviour(&before, inputs);
    assert!(expected.iter().all(|(status, output)| status.is_some() && !output.is_empty()));
    assert_eq!(behaviour(&after, inputs), expected);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn allocations_are_checked_where_they_are_made() {
    check(
        r#"struct node { int value; };
static struct node *make(int value) {
    struct node *made = (struct node *) malloc(sizeof *made); // One node.
+    if (made == NULL) {
+        perror("malloc");
+        exit(EXIT_FAILURE);
+    }
    made->value = value;
    return made;
}
int main(void) {
    struct node *one = make(getchar());
    printf("%d\n", one->value);
+    free(one);
    return 0;
}
"#,
        &["a", "z"],
    );
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_check_is_in_the_style_of_the_file_and_brings_its_header() {
    check(
        "#include <stdio.h>\r\n+#include <stdlib.h>\r\nint main(int argc, char **argv)\r\n\
         {\r\n\tif(!argc)\r\n\t{\r\n\t\treturn 3;\r\n\t}\r\n\tFILE *in = fopen(\"in.txt\", \"r\");\r
+\tif(!in)\r\n+\t{\r\n+\t\tperror(\"fopen\");\r\n+\t\texit(EXIT_FAILURE);\r\n\
 +\t}\r\n\tfseek(in, 2, SEEK_SET);\r\n\tputchar(fgetc(in));\r\n\tfclose(in);\r\n\treturn 0;\r\n}\r\n",
        &[""],
    );
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn scanf_gets_a_width_for_each_buffer() {
    check(
        r#"#define LONGEST 7
struct pet { char name[LONGEST + 1]; };
int main(void) {
  struct pet pet;
  char rows[2][12], rest[6];
  int age;
-  if (scanf("%s %d %*s %%%s %[^]x]", pet.name, &age, rows[1], rest) != 4) return 1;
+  if (scanf("%7s %d %*s %%%11s %5[^]x]", pet.name, &age, rows[1], rest) != 4) return 1;
  printf("%s %d %s %s\n", pet.name, age, rows[1], rest);
  return 0;
}
"#,
        &["Rex 3 a %b c]", "1234567 3 a %12345678901 12345x"],
    );
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn gets_reads_every_line_that_fits_as_it_did() {
    check(
        r#"#include <stdio.h>
+
+static char *read_bounded_line(char *line, size_t size) {
+    size_t length = 0;
+    int next = getchar();
+    if (next == EOF) {
+        return NULL;
+    }
+    while (next != EOF && next != '\n') {
+        if (length + 1 < size) {
+            line[length++] = (char) next;
+        }
+        next = getchar();
+    }
+    line[length] = '\0';
+    return next == EOF && !feof(stdin) ? NULL : line;
+}
char *gets(char *);
int main(void) {
    char first[8] = "", line[5];
-    gets(first);
+    read_bounded_line(first, sizeof(first));
-    while (gets(line) != NULL)
+    while (read_bounded_line(line, sizeof(line)) != NULL)
        printf("%s[%s]", first, line);
    return 0;
}
"#,
        &["a\nb\n\nc", "1234567\n1234\nx\n", "a\0b\nc\n"],
    );
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn realloc_keeps_the_handler_that_follows_it() {
    check(
        r#"static int sum(int count) {
    int *all = calloc(1, sizeof *all);
    if (all == NULL) return -1;
-    all = (int *) realloc(all, 200 * sizeof *all);
+    {
+        void *resized = realloc(all, 200 * sizeof *all);
+        if (resized == NULL) {
+            free(all);
+        }
+        all = (int *) resized;
+    }
    if (all == NULL) return -1;
    all[1] = count;
    count += all[1];
    free(all);
    return count;
}
int main(void) { return printf("%d", sum(getchar())) < 0; }
"#,
        &["a"],
    );
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn each_way_out_releases_what_it_holds_after_its_last_use() {
    check(
        r#"static int first(int skip) {
    char *text = calloc(4, 1);
    if (text == NULL)
        return -1;
    FILE *in = fopen("in.txt", "r");
-    if (in == NULL || skip)
-        return -2;
+    if (in == NULL || skip) {
+        free(text);
+        if (in != NULL) {
+            fclose(in);
+        }
+        return -2;
+    }
    text[0] = (char) fgetc(in);
    fclose(in);
-    return atoi(text);
+    {
+        int result = atoi(text);
+        free(text);
+        return result;
+    }
}
int main(void) { return printf("%d", first(getchar() == 'y')) < 0; }
"#,
        &["y", "n"],
    );
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_descriptor_is_closed() {
    check(
        r#"#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
    char first;
    int in = open("in.txt", O_RDONLY);
    if (in < 0) return 1;
    if (read(in, &first, 1) != 1 || putchar(first) == getchar()) {
+        close(in);
        return 2;
    }
    return close(in);
}
"#,
        &["7", "8"],
    );
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn what_cannot_be_fixed_safely_is_left_as_it_is() {
    for body in [
        // The size of the buffer is not known here.
        "int f(char *to) { return scanf(\"%s\", to); }",
        // It no longer points to the start of its block.
        "int f(void) { char *p = calloc(4, 1); if (!p) return 0; p++; return 1; }",
        // The callee keeps it, whatever an analyzer thinks of a `const`.
        "void keep(const char *);\nvoid f(void) { char *p = calloc(4, 1); if (p) keep(p); }",
        // The caller still owns the old block.
        "int *f(int **all) { int *p = all[2]; p = realloc(p, 64); return p; }",
        // A library has no way to give up that is sure to be right.
        "int *f(void) { int *p = malloc(4); *p = 1; return p; }",
    ] {
        let text = format!("{HEADERS}{body}\n");
        let fixed = fix(&text);
        assert_eq!(fixed.text, text);
    }
}
