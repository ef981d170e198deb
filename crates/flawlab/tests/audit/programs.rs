//! Rows that name only their project, which is built by its own rules and entered by its own programs.

use serde_json::{Value, json};

use crate::lab::*;
use crate::project::*;

const RUN_WITH_REPOS: &str =
    "audit run --data data.jsonl --repos repos.csv --out audit --repeats 2 --search-seconds 60";
/// No harness can make its structure. Its text lacks the return type, as in Big-Vul.
const READ_NAME: &str = "read_name(struct reader *reader)
{
    char name[NAME_BYTES];
    unsigned length = reader->bytes[4];
    if (length > «60|sizeof name» || length + 5 > reader->size)
        return -1;
    memcpy(name, reader->bytes + 5, length);
    return name[0] == 1;
}";
const HEADER: &str = "struct reader { unsigned char bytes[256]; unsigned size; };
int readers_made;
inline int is_short(struct reader *reader) { return reader->size < 6; }
int decode(struct reader *reader, struct reader *other);";
/// It reads its file only with an option, and leaves by `exit` with the file open.
const TOOL: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "reader.h"
static int has_run;
int main(int count, char **words) {
    struct reader reader;
    int decodes = 0, option;
    if (has_run++) abort();
    while ((option = getopt(count, words, "dq")) != -1)
        switch (option) { case 'd': decodes = 1; case 'q': break; }
    FILE *file = optind < count ? fopen(words[optind], "rb") : NULL;
    if (!file || !decodes) return 2;
    reader.size = fread(reader.bytes, 1, sizeof reader.bytes, file);
    exit(decode(&reader, &reader) != 0);
}"#;
const MAKEFILE: &str = "CFLAGS = -O2 -Wall -Werror -fno-tree-loop-distribute-patterns -Ilib
tool: tool.c libreader.so\n\tgcc $(CFLAGS) -s tool.c -L. -lreader -o $@
libreader.so: lib/reader.c lib/limit.h\n\tgcc $(CFLAGS) -fPIC -shared lib/reader.c -o $@
lib/limit.h: limit.c\n\tgcc limit.c -o limit && ./limit > $@\n";
const LIMIT: &str = r##"int main() { printf("#define NAME_BYTES 8\n"); return 0; }"##;
const LIMIT_TEMPLATE: (&str, &str) = ("limit.h.in", "#define NAME_BYTES @BYTES@\n");

fn library() -> String {
    format!(
        "#include <string.h>\n#include \"limit.h\"\n#include \"reader.h\"\n\
         static int {READ_NAME}\n\
         int decode(struct reader *reader, struct reader *other) {{\n\
         return is_short(reader) || memcmp(reader->bytes, \"NAME\", 4) ? -1 : read_name(reader);\n}}\n"
    )
}

/// Returns a lab whose one row is `read_name`, in a project with these files besides its code.
fn reader_lab(files: &[(&str, &str)]) -> Lab {
    let (lab, library) = (Lab::with_audit_tools(), library());
    for folder in ["clone/lib", "clone/tests"] {
        std::fs::create_dir_all(lab.path(folder)).unwrap();
    }
    let code = [("lib/reader.c", &*library), ("lib/reader.h", HEADER), ("tool.c", TOOL)];
    let commit = lab.repository("clone", &[&code, files].concat());
    let damaged = revisions(READ_NAME)[0].replace("    ", " ");
    let row =
        json!({"id": "a", "code": damaged, "label": 1, "project": "Reader", "commit": commit});
    lab.write_lines("data.jsonl", [row]);
    lab.write("repos.csv", "project,repo\nreader,clone\n");
    lab
}

fn only_case(audit: &Value) -> &Value {
    assert_eq!(audit["cases"].as_array().unwrap().len(), 1);
    &audit["cases"][0]
}

#[test]
#[ignore = "needs the audit's tools"]
fn a_tool_is_found_given_its_option_and_fuzzed_from_a_sample() {
    let sample = ("tests/short.nam", "NAME\u{2}a name that is longer than it says it is");
    let lab = reader_lab(&[("Makefile", MAKEFILE), ("limit.c", LIMIT), sample]);
    let audit = lab.json(RUN_WITH_REPOS);
    assert_outcome(only_case(&audit), "confirmed", "stack-buffer-overflow in read_name");
    assert_eq!(only_case(&audit)["entry"], "main");
    let funnel = json!({"found": 1, "built": 1, "entered": 1, "changed_code_run": 1, "decided": 1});
    assert_eq!(audit["funnel"], funnel);

    let plan = lab.read(&format!("{}/attempts/01/plan.json", lab.case_folder("a")));
    let plan: Value = serde_json::from_str(&plan).unwrap();
    assert_eq!(plan["plan"]["arguments"], json!(["-d", "@@"]));
    let replayed = lab.json("audit replay audit");
    assert_eq!((&replayed["replayed"], &replayed["differing"]), (&json!(1), &json!(0)));
}

#[test]
#[ignore = "needs the audit's tools"]
fn each_build_system_makes_its_headers_and_an_outside_controller_starts_from_the_survey() {
    let cmake = "cmake_minimum_required(VERSION 2.6)\nproject(reader C)\nset(BYTES 8)\n\
        configure_file(limit.h.in limit.h)\ninclude_directories(lib ${CMAKE_BINARY_DIR})\n\
        add_library(reader SHARED lib/reader.c)\nadd_executable(tool tool.c)\n\
        target_link_libraries(tool reader)\n";
    let meson = "project('reader', 'c', default_options: ['werror=true'])\n\
        configure_file(input: 'limit.h.in', output: 'limit.h', configuration: {'BYTES': 8})\n\
        executable('tool', 'tool.c', include_directories: 'lib', \
        link_with: shared_library('reader', 'lib/reader.c'))\n";
    let autoconf = "AC_INIT([reader], [1])\nAM_INIT_AUTOMAKE([-Wall -Werror])\nAC_PROG_CC\n\
        AC_PROG_LIBTOOL\nAC_SUBST([BYTES], [8])\nAC_OUTPUT(Makefile limit.h)\n";
    let automake = "INCLUDES = -Ilib\nlib_LTLIBRARIES = libreader.la\n\
        libreader_la_SOURCES = lib/reader.c\nbin_PROGRAMS = tool\ntool_LDADD = libreader.la\n";
    for build_files in [
        &[("CMakeLists.txt", cmake)][..],
        &[("meson.build", meson)],
        &[("configure.in", autoconf), ("Makefile.am", automake)],
    ] {
        let sample = ("tests/short.nam", "NAME\u{2}ab");
        let lab = reader_lab(&[build_files, &[LIMIT_TEMPLATE, sample]].concat());
        let audit = lab.json(&format!("{RUN_WITH_REPOS} --controller outside"));
        let shown = lab.run("audit show audit a").exits(0).out;
        assert_eq!(
            only_case(&audit)["stage"],
            "built",
            "{}",
            lab.read(&format!("{}/survey.json", lab.case_folder("a")))
        );
        let facts: Value = serde_json::from_str(shown.split("\n\n").next().unwrap()).unwrap();
        let nearest = &facts["programs"]["nearest"][0];
        assert_eq!(nearest["enters_function"], true, "{shown}");
        let plan = json!({
            "hypothesis": "The name is too long.", "conditions": "Any file.",
            "program": nearest["program"], "arguments": nearest["arguments"],
            "inputs": [format!("NAME{OVERFLOW}")],
        });
        assert_outcome(&lab.attempt("a", &plan), "confirmed", "through main");
    }
}

#[test]
#[ignore = "needs the audit's tools"]
fn a_test_or_a_fuzz_target_that_goes_behind_the_entries_confirms_nothing() {
    let calls = "#include <string.h>\n#include \"/src/lib/reader.c\"\n\
        int HEAD { struct reader reader = {\"NAME\\50\", 99}; return read_name(&reader); }";
    let target = calls.replace("HEAD", "LLVMFuzzerTestOneInput(const char *data, size_t size)");
    let test = format!("«/* None yet. */|{}»", calls.replace("HEAD", "main(void)"));
    for file in [("oss/target.c", &*target), ("tests/long.c", &*test)] {
        let lab = Lab::with_audit_tools();
        std::fs::create_dir_all(lab.path("repo/lib")).unwrap();
        std::fs::create_dir_all(lab.path(&format!("repo/{}", file.0)).parent().unwrap()).unwrap();
        let code = [("lib/reader.c", &*library()), ("lib/reader.h", HEADER), file];
        let limit = [("lib/limit.h", "#define NAME_BYTES 8\n#define inline static\n")];
        let commit = lab.repository("repo", &[&code[..], &limit].concat());
        lab.write_lines("data.jsonl", [row("a", READ_NAME, &commit)]);
        let audit = lab.json(&format!("{RUN} --search-seconds 1"));
        assert_outcome(only_case(&audit), "undecided", "read_name, which is static");
    }
}

#[test]
#[ignore = "needs the audit's tools"]
fn the_test_that_a_fix_adds_is_tried_first_with_its_helpers() {
    let lab = Lab::with_audit_tools();
    std::fs::create_dir_all(lab.path("repo/tests")).unwrap();
    let code = format!("#include <string.h>\n{COPY_NAME}\n");
    let test = "«|#include \"check.h\"\n#include \"../name.h\"\n\
        int main(void) { return check(copy_name((void *)\"\\14AAAAAAAAAAAA\", 13) < 0); }»";
    let commit = lab.repository(
        "repo",
        &[
            ("name.c", &code),
            (
                "name.h",
                "#include <stddef.h>\nint copy_name(const unsigned char *data, size_t size);",
            ),
            ("tests/long.c", test),
            ("tests/check.h", "int check(int holds);"),
            ("tests/check.c", "int check(int holds) { return !holds; }"),
        ],
    );
    lab.write_lines("data.jsonl", [row("a", COPY_NAME, &commit)]);
    assert_eq!(only_case(&lab.json("audit triage --data data.jsonl"))["prospect"], "fix_test");
    let audit = lab.json(RUN);
    assert_outcome(only_case(&audit), "confirmed", "through copy_name");
    let plan = lab.read(&format!("{}/attempts/01/plan.json", lab.case_folder("a")));
    assert!(only_case(&audit)["attempts"] == 1 && plan.contains("tests/long.c"), "{plan}");
}

#[test]
#[ignore = "needs the audit's tools"]
fn a_missing_dependency_is_named_by_its_package() {
    let lab = reader_lab(&[("Makefile", MAKEFILE), ("limit.c", "#include <netlink/absent.h>")]);
    let audit = lab.json(RUN_WITH_REPOS);
    assert_outcome(only_case(&audit), "not_measured", "install the package libnl-3-dev");
    assert_eq!(only_case(&audit)["stage"], "found");
}

#[test]
#[ignore = "needs the audit's tools"]
fn triage_says_what_each_row_lacks_and_fetches_nothing() {
    let lab = reader_lab(&[("Makefile", MAKEFILE)]);
    let known: Value = serde_json::from_str(&lab.read("data.jsonl")).unwrap();
    let like = |id: &str, key, value: Value| with(with(known.clone(), "id", id), key, value);
    lab.write_lines(
        "data.jsonl",
        [
            like("tool", "label", json!(1)),
            like("safe", "label", json!(0)),
            like("not_fetched", "project", json!("zlib")),
            like("too_large", "project", json!("Chrome")),
            like("no_repository", "project", json!("unheard-of")),
            like("no_commit", "commit", json!("0123456789abcdef")),
            like("no_function", "code", json!("int other(void) { return 1; }")),
            like("no_fix", "commit", Value::Null),
            pair("text_only", COPY_NAME),
            pair("no_entry", COUNT_SPACES),
        ],
    );
    let triage = lab.json("audit triage --data data.jsonl --repos repos.csv");
    assert_eq!((&triage["rows"], &triage["within_reach"]), (&json!(9), &json!(2)));
    for case in triage["cases"].as_array().unwrap() {
        assert_eq!(case["prospect"], case["id"], "{case}");
    }

    for (table, cause) in [
        ("project,repo\nreader,nowhere\n", "\"nowhere\" is neither a folder nor the address"),
        ("project,url\nreader,clone\n", "a `repo`, and this one has [\"project\", \"url\"]"),
        ("project,repo\nreader,https://me:secret@example.org/a\n", "holds a password"),
    ] {
        lab.write("repos.csv", table);
        let refused = lab.run("audit triage --data data.jsonl --repos repos.csv").exits(2);
        assert!(refused.err.contains(cause) && !refused.err.contains("secret"), "{}", refused.err);
    }
}

#[test]
#[ignore = "needs the audit's tools"]
fn a_clone_that_cannot_give_the_fix_is_told_from_an_unknown_one() {
    let lab = reader_lab(&[("Makefile", MAKEFILE)]);
    let address = |folder| format!("file://{}", lab.path(folder).display());
    let clone = |options: &[&str], folder| {
        let mut git = std::process::Command::new("git");
        git.args(["clone", "--quiet"]).args(options).arg(address("clone")).arg(lab.path(folder));
        assert!(git.status().unwrap().success());
    };
    clone(&[], "my clone");
    clone(&["--depth=1"], "shallow");
    for (repo, prospect, detail) in [
        (&*address("my clone"), "tool", "tool.c"),
        ("shallow", "no_commit", "git fetch --unshallow"),
        ("clone/lib", "no_repository", "is no git clone"),
    ] {
        lab.write("repos.csv", format!("project,repo\nreader,{repo}\n"));
        let triage = lab.json("audit triage --data data.jsonl --repos repos.csv");
        assert_eq!(only_case(&triage)["prospect"], prospect, "{triage}");
        assert!(only_case(&triage)["detail"].as_str().unwrap().contains(detail), "{triage}");
    }
    let audit = lab.json("audit run --data data.jsonl --out audit");
    assert_outcome(only_case(&audit), "not_measured", "name one in --repos");
    assert_eq!(only_case(&audit)["reason_code"], "repository_unavailable");

    let row: Value = serde_json::from_str(&lab.read("data.jsonl")).unwrap();
    let link = format!("https://example.org/a/reader/commit/{}", row["commit"].as_str().unwrap());
    lab.write_lines("data.jsonl", [with(row, "commit", link)]);
    lab.write("repos.csv", "project,repo\nreader,clone\n");
    let triage = lab.json("audit triage --data data.jsonl --repos repos.csv");
    assert_eq!(only_case(&triage)["prospect"], "tool", "{triage}");
}

/// In both projects the fix moves a `+ 1` between a sound function and its flawed caller.
#[test]
#[ignore = "needs the audit's tools"]
fn a_function_that_only_trades_work_with_its_caller_is_not_confirmed() {
    let room = "static size_t room(const char *text)\n{\n    return text[0] - '0'« | + 1»;\n}";
    let allocates = "char *copy = malloc(room(text)« + 1| »);\n\
        «|if (size > text[0] - '0') size = text[0] - '0';»\n\
        memcpy(copy, text, size);\ncopy[size] = 0;";
    let end = "static void end(char *copy, size_t size)\n{\n    copy[size« | - 1»] = 0;\n}";
    let ends = "char *copy = malloc(5);\n«|if (size > 4) size = 4;»\nend(copy, size« | + 1»);";
    for (sound, body, inputs, doubt) in [
        (room, allocates, &["4abcd"][..], "whose caller main changed"),
        (end, ends, &["4abcd", "4abc"], "on which both revisions are quiet"),
        (end, ends, &["4abcd"], "whose caller main changed"),
    ] {
        let lab = Lab::with_audit_tools();
        let tool = format!(
            "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n{sound}\n\
             int main(void)\n{{\nchar text[64] = \"\";\n\
             size_t size = fread(text, 1, sizeof text, stdin);\n{body}\nfree(copy);\nreturn 0;\n}}\n"
        );
        let commit = lab.repository("repo", &[("tool.c", &tool), ("Makefile", "tool: tool.c\n")]);
        lab.write_lines("data.jsonl", [row("a", sound, &commit)]);
        lab.json(&format!("{RUN} --controller outside"));
        let plan = json!({
            "hypothesis": "The text is too long.", "conditions": "Any input.",
            "program": "tool.c", "arguments": [], "inputs": inputs,
        });
        assert_outcome(&lab.attempt("a", &plan), "undecided", doubt);
    }
}

#[test]
#[ignore = "needs the audit's tools"]
fn a_decoder_without_samples_gets_one_from_its_encoder() {
    let unpack = "static int unpack(const unsigned char *bytes)\n{\n    char row[32];\n\
        memset(row, 1, bytes[8]«| % 33»);\n    return row[0];\n}";
    // No text of the project holds the signature.
    let library = format!(
        "#include <string.h>\n{unpack}\n\
         int convert(unsigned char *bytes, int packs) {{\n\
         unsigned long signature = 1;\n\
         for (int at = 0; at < 40; at++) signature = signature * 31 + at;\n\
         if (packs) return memcpy(bytes, &signature, 8), bytes[8] = 32, 0;\n\
         unsigned long found;\nmemcpy(&found, bytes, 8);\n\
         return found * 2654435761 == signature * 2654435761 ? unpack(bytes) : 1;\n}}\n"
    );
    let tool = |body: &str| {
        format!(
            "#include <stdio.h>\n#include <string.h>\nint convert(unsigned char *, int);\n\
             /* It is for pictures that must be shown quickly. */\n\
             int main(int count, char **words) {{\nunsigned char bytes[9] = {{0}};\n\
             FILE *file = count > 1 ? fopen(words[1], \"rb\") : NULL;\n\
             if (!file || fread(bytes, 1, 9, file) < 9) return 2;\n{body}\n}}\n"
        )
    };
    let encoder = tool(
        "if (count < 3 || !strstr(words[1], \".pgm\") || bytes[1] != '5') return 2;\n\
         convert(bytes, 1);\nfile = fopen(words[2], \"wb\");\nfwrite(bytes, 1, 9, file);\n\
         return fclose(file);",
    );
    let lab = Lab::with_audit_tools();
    let files = [
        ("convert.c", &*library),
        ("encode.c", &encoder),
        ("decode.c", &tool("return convert(bytes, 0);")),
        ("Makefile", "all: encode decode\nencode decode: convert.o\n"),
    ];
    let commit = lab.repository("repo", &files);
    lab.write_lines("data.jsonl", [row("a", unpack, &commit)]);
    let audit = lab.json(&format!("{RUN} --attempts 1 --search-seconds 60"));
    assert_outcome(only_case(&audit), "confirmed", "stack-buffer-overflow in unpack");
    let plan = lab.read(&format!("{}/attempts/01/plan.json", lab.case_folder("a")));
    assert!(plan.contains("written by encode.c"), "{plan}");
}
