//! Which code is related to a function, in each language.

use serde_json::{Value, json};

use crate::history::History;
use crate::lab::*;

/// Each definition as `role file name`, sorted.
fn listed(row: &Value) -> Vec<String> {
    let line = |it: &Value| ["role", "file", "name"].map(|key| it[key].as_str().unwrap()).join(" ");
    let mut lines = Vec::from_iter(row["related"].as_array().into_iter().flatten().map(line));
    lines.sort();
    lines
}

/// Mines a project in which `«old|new»` marks what the fix changes, and returns the vulnerable half.
fn mined(lab: &Lab, files: &[(&str, &str)]) -> Value {
    let history = History::new(lab, "project");
    let commit = |side: usize| {
        let version = |text: &str| {
            let parts = text.split(['«', '»']).enumerate();
            parts
                .map(
                    |(at, part)| {
                        if at % 2 == 1 { part.split('|').nth(side).unwrap() } else { part }
                    },
                )
                .collect()
        };
        let texts: Vec<String> = files.iter().map(|(_, text)| version(text)).collect();
        history.commit(&Vec::from_iter(
            files.iter().zip(&texts).map(|((name, _), text)| (*name, &**text)),
        ))
    };
    let [_, fix] = [0, 1].map(commit);
    history
        .mine([json!({"cve": "CVE-1", "commit": fix, "description": "A flaw in target()."})], "");
    let [flawed, fixed] = json_lines(&lab.read("mined.jsonl")).try_into().unwrap();
    assert_eq!(flawed["related"], fixed["related"]);
    flawed
}

const C_PROJECT: &[(&str, &str)] = &[
    (
        "include/api.h",
        "typedef struct item item_t;\nstruct item { int size; };\nenum mode { FAST, SLOW };\n#define LIMIT 8\n\
         #ifdef DEBUG\n#define SAY(x) trace(x)\n#else\n#define SAY(x) say(x)\n#endif\nextern int total;\n",
    ),
    (
        "src/a.c",
        "#include <api.h>\nstatic int count, size;\nstatic int helper(void) { return 1; }\n\
         static void on_done(void) {}\n\
         int target(item_t *item, int count)\n{\n    int n = helper() + item->size + count, *total = &n;\n    \
         SAY(FAST);\n    «old_only();|new_only();»\n    shared(LIMIT, on_done, *total);\n    return target(item, n);\n}\n\
         int user(void) { return target(0, 0); }\n",
    ),
    (
        "src/b.c",
        "int total;\nstatic int helper(void) { return 2; }\nvoid say(int x) {}\nvoid trace(int x) {}\n\
         void old_only(void) {}\nvoid new_only(void) {}\nvoid shared(int a, void *b, int c) { «before|after»(); }\n",
    ),
    (
        "src/c.c",
        "#define LIMIT 9\nstatic int target(void) { return 0; }\nint other(void) { return target(); }\n",
    ),
    ("tests/t.c", "int check(void) { return target(0, 0); }\n"),
];

#[test]
#[ignore = "needs git"]
fn in_c_it_is_what_both_halves_use_as_it_was_before_the_fix() {
    let row = mined(&Lab::new(), C_PROJECT);
    let expected = [
        "callee src/a.c helper",
        "callee src/b.c say",
        "callee src/b.c shared",
        "caller src/a.c user",
        "global src/a.c on_done",
        "macro include/api.h LIMIT",
        "macro include/api.h SAY",
        "type include/api.h FAST",
        "type include/api.h item",
        "type include/api.h item_t",
    ];
    assert_eq!(listed(&row), expected);
    assert_eq!(row["related"][0]["name"], "helper");
    assert!(row["related"].to_string().contains("before()"));
}

#[test]
#[ignore = "needs git"]
fn what_fits_only_one_half_is_left_out() {
    let code = "struct grown { int a;«| int limit;» };\nstruct same { int b; };\n\
        struct retyped { char «*name|name[8]»; };\nchar «text[8]|*text»;\n\
        void copy(char *to«|, int size») {}\nvoid stays(void) {}\n\
        void target(struct grown *g, struct same *s«|, int n») { struct retyped r; stays(r.name, text); copy(0«|, g->limit»); }\n\
        void user(void) { target(0, 0«|, 0»); }\n";
    assert_eq!(
        listed(&mined(&Lab::new(), &[("a.c", code)])),
        ["callee a.c stays", "type a.c same"]
    );
}

#[test]
#[ignore = "needs git"]
fn in_cpp_methods_are_found_by_their_class() {
    let header = "template <class T> class Base { public: void reset() { wipe(); } };\n\
        class Reader : public Base<int> { public: int target(int n); int skip(int n); int skip(int n, int m); };\n\
        struct Other { int skip(int n) { return 0; } int target(int n) { return 0; } };\n";
    let code = "#include \"a.hpp\"\nint Reader::skip(int n) { return 1; }\nint Reader::skip(int n, int m) { return 2; }\n\
        int Reader::target(int n) { reset(); return skip(n, «1|2»); }\n\
        int right(Reader &r) { return r.target(1); }\nint wrong(Other *o) { return o->target(1); }\n";
    let row = mined(&Lab::new(), &[("a.hpp", header), ("a.cpp", code)]);
    assert_eq!(
        listed(&row),
        ["callee a.cpp skip", "callee a.hpp reset", "caller a.cpp right", "type a.hpp Reader"]
    );
    assert!(row["related"].to_string().contains("return 2") && row["language"] == "cpp");
}

#[test]
#[ignore = "needs git"]
fn in_python_imports_and_base_classes_are_followed() {
    let views = "import json\nfrom . import util\nfrom .base import Base, clean as scrub\n\nROOT = '/'\npath = 1\n\n\
        class View(Base):\n    \"\"\"Serves.\"\"\"\n\n    def target(self, path):\n        data = util.load(ROOT + «path|path.strip()»)\n        \
        self.log(json.dumps(data), other=View)\n        return scrub(data.get('a'))\n\n    def run(self):\n        self.target('')\n";
    let files = [
        ("src/app/__init__.py", ""),
        ("src/app/views.py", views),
        (
            "src/app/base.py",
            "def clean(x): pass\ndef other(): pass\nclass Base:\n    def log(self, x): pass\n    def get(self): pass\n",
        ),
        ("src/app/util.py", "def load(x): pass\n"),
        ("src/app/json.py", "def dumps(x): pass\ndef load(x): pass\n"),
    ];
    let row = mined(&Lab::new(), &files);
    let expected = [
        "callee src/app/base.py clean",
        "callee src/app/base.py log",
        "callee src/app/util.py load",
        "caller src/app/views.py run",
        "global src/app/views.py ROOT",
        "type src/app/views.py View",
    ];
    assert_eq!(listed(&row), expected);
    let class = row["related"].as_array().unwrap().iter().find(|it| it["name"] == "View").unwrap();
    assert_eq!(class["text"], "class View(Base):\n    \"\"\"Serves.\"\"\"");
    assert!(row["code"].as_str().unwrap().starts_with("    def target"));
}

#[test]
#[ignore = "needs git"]
fn in_java_a_method_is_found_by_its_receivers_type() {
    let service = "package com.example;\nimport com.example.db.Store;\nclass Service {\n    static final int LIMIT = 8;\n    \
        private Store store;\n    String target(String name) {\n        return store.find(«name|name.trim()», LIMIT).concat(name.find());\n    }\n    \
        void run() { target(\"\"); }\n}\n";
    let store = "package com.example.db;\npublic class Store {\n    String find(String a) { return \"one\"; }\n    \
        String find(java.util.Map<String, String> a, int b) { return \"two\"; }\n}\n";
    let files = [
        ("src/main/java/com/example/Service.java", service),
        ("src/main/java/com/example/db/Store.java", store),
        (
            "src/main/java/com/example/Cache.java",
            "class Cache { String find(String a, int b) { return a; } }",
        ),
    ];
    let row = mined(&Lab::new(), &files);
    let expected = [
        "callee db/Store.java find",
        "caller Service.java run",
        "global Service.java LIMIT",
        "global Service.java store",
    ];
    assert_eq!(
        listed(&row).join("\n").replace("src/main/java/com/example/", ""),
        expected.join("\n")
    );
    assert!(row["related"].to_string().contains("two"));
}

#[test]
#[ignore = "needs git"]
fn a_data_set_with_commits_gains_the_same_related_code() {
    let lab = Lab::new();
    let row = mined(&lab, C_PROJECT);
    let damaged =
        |key: &str| row[key].as_str().unwrap().replace("int target", "target").replace("    ", " ");
    lab.write_lines("rows.jsonl", [
        json!({"func": damaged("code"), "target": 1, "commit_id": row["commit"], "repo": row["repo"], "file": "a.c"}),
        json!({"func": damaged("fixed"), "target": 0, "commit_id": row["commit"], "repo": row["repo"]}),
        json!({"func": "int lost(void) { return 0; }", "target": 0, "commit_id": row["commit"], "repo": row["repo"]}),
        json!({"func": "int f(void) { return 0; }", "target": 0}),
    ]);
    for flags in ["", "--repo project"] {
        let ran =
            lab.run(&format!("data convert rows.jsonl --related {flags} -o out.jsonl")).exits(0);
        ran.says("2 of 4 samples")
            .says("1: its function is not found")
            .says("1: it names no commit");
        let rows = json_lines(&lab.read("out.jsonl"));
        assert_eq!([listed(&rows[0]), listed(&rows[1])], [listed(&row), listed(&row)]);
    }
}

#[test]
#[ignore = "needs git"]
fn of_two_classes_with_one_name_the_imported_one_is_taken() {
    let python = [
        (
            "a.py",
            "from deep.b import Root as Base\nclass A(Base):\n    def target(self):\n        self.clean(«1|2»)\n",
        ),
        ("near.py", "class Root:\n    def clean(self, x): pass\n"),
        ("deep/b.py", "class Root:\n    def clean(self, x): pass\n"),
    ];
    assert_eq!(listed(&mined(&Lab::new(), &python)), ["callee deep/b.py clean"]);
    let java = [
        (
            "p/A.java",
            "package p;\nimport q.Util;\nclass A { void target() { Util.check(«1|2»); } }",
        ),
        ("p/Util.java", "package p;\nclass Util { static void check(int n) {} }"),
        (
            "q/Util.java",
            "package q;\nclass Util { static void check(int n) {} static void check(long n) {} }",
        ),
    ];
    let expected =
        ["callee q/Util.java check", "callee q/Util.java check", "type q/Util.java Util"];
    assert_eq!(listed(&mined(&Lab::new(), &java)), expected);
}
