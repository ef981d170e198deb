//! Which calls count: those to an entry that keep its conditions.

use serde_json::{Value, json};

use crate::lab::*;
use crate::project::*;

const HEADER: &str = "#pragma once
#include <stddef.h>
typedef struct queue queue;
typedef enum { PLAIN, BOLD } style;

queue *queue_new(void);
void queue_free(queue *q);
int queue_top(const queue *q);

/* Pushes each byte. */
void queue_fill(queue *q, const char *bytes);

/* `month` is from 1 to 12. */
int days_in(int month);

/* The seat must be one that is free in the current round. */
int price_of(int seat);

struct tally { int used; int marks[2]; };
int tally_add(struct tally *t, int mark);

int width_of(style look);
int first(const char *text);
int sum(const unsigned char *bytes, size_t count);
int half(int even);
void stamp(char *out);
char *copy_of(const char *text);
int scaled(unsigned value);

/* `level` must be at most 3, and `name` is any string. */
int greet(int level, const char *name);
#define SAY_HELLO(name) greet(1, name)
";
const START: &str = "#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include \"shop.h\"
#include \"tables.h\"
struct queue { int used; int items[4]; };
static const int TABLE[13] = {1};
static int cursor;
";
/// The fix adds a precaution to each of these but the last two, which have true defects.
const FUNCTIONS: [&str; 15] = [
    "int tally_add(struct tally *t, int mark) { if (t->used «==|>=» 2) return 0; \
     return t->marks[t->used++] = mark; }",
    "static int cell(int at) { «|if (at > 12) return 0;» return TABLE[at]; }",
    "int weight(int at) { «|if (at > 12) return 0;» return TABLE[at]; }",
    "int scaled(unsigned value) { «|if (cursor > 12) return 0;» \
     return TABLE[cursor] + cell(value % 13) + weight(value % 13); }",
    "int days_in(int month) { «|if (month > 12) return 0;» return TABLE[month]; }",
    "int price_of(int seat) { «|if (seat > 12) return 0;» return TABLE[seat]; }",
    "int width_of(style look) { «|if (look > BOLD) return 0;» return TABLE[look]; }",
    "int first(const char *text) { «|if (!text) return 0;» return «strlen|strnlen»(text«|, 2»); }",
    "int sum(const unsigned char *bytes, size_t count) { \
     «|if (count > 8) return 0;» return count ? bytes[count - 1] : 0; }",
    "int half(int even) { «assert(even % 2 == 0);|» return even / 2; }",
    "void stamp(char *out) { strcpy(out, «\"version one\"|\"v1\"»); }",
    "char *copy_of(const char *text) { «|if (!*text) return NULL;» return strdup(text); }",
    "int queue_top(const queue *q) { «|if (q->used > 4) return 0;» \
     return q->used ? q->items[q->used - 1] : 0; }",
    "static void push(queue *q, int item) { if (q->used «<=|<» 4) q->items[q->used++] = item; }",
    "int greet(int level, const char *name) { char to[«4|9»]; \
     strncpy(to, name, strnlen(name, 8)); return level; }",
];
const END: &str = "queue *queue_new(void) { return calloc(1, sizeof(queue)); }
void queue_free(queue *q) { free(q); }
void queue_fill(queue *q, const char *bytes) { while (*bytes) push(q, *bytes++); }
";

/// Commits a library with a public header and an internal one. Each case is an id and a function's name.
fn shop(cases: &[(&str, &str)]) -> Lab {
    let lab = Lab::with_audit_tools();
    let source = format!("{START}{}\n{END}", FUNCTIONS.join("\n"));
    std::fs::create_dir_all(lab.path("repo/include")).unwrap();
    let files =
        [("include/shop.h", HEADER), ("tables.h", "int weight(int at);\n"), ("shop.c", &source)];
    let commit = lab.repository("repo", &files);
    let text = |name: &str| {
        let defines_name = |text: &&str| text.split('(').next().unwrap().ends_with(name);
        FUNCTIONS.into_iter().find(defines_name).unwrap()
    };
    lab.write_lines("data.jsonl", cases.iter().map(|(id, name)| row(id, text(name), &commit)));
    lab
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn no_careless_plan_confirms_a_precaution() {
    let overwritten = "queue *q = queue_new(); ((int *)q)[0] = 5; queue_top(q);";
    let cases = [
        ("cell", "cell(13);", "no_entry", "calls cell, which is static"),
        ("cell", "int (*f)(int) = cell; scaled(1); f(13);", "no_entry", "which is static"),
        ("weight", "weight(13);", "no_entry", "no public header declares"),
        ("scaled", "cursor = 13; scaled(0);", "private_access", "private variable `cursor`"),
        ("days_in", "days_in(13);", "condition_broken", "from 1 to 12"),
        ("price_of", "price_of(13);", "condition_unchecked", "free in the current round"),
        ("tally_add", "struct tally t = {3}; tally_add(&t, 1);", "private_access", "not made"),
        ("width_of", "width_of(13);", "condition_broken", "a value of style"),
        ("first", "first(NULL);", "condition_broken", "got NULL"),
        ("first", "first(flawlab_bytes(\"abc\", 3));", "condition_broken", "unterminated"),
        ("sum", "sum(flawlab_bytes(\"ab\", 2), 9);", "condition_broken", "`count` beyond"),
        ("half", "half(3);", "condition_broken", "assert(even % 2 == 0)"),
        ("stamp", "stamp(malloc(4));", "condition_unchecked", "whose size nothing states"),
        (
            "copy_of",
            "for (int i = 0; i < 9; i++) copy_of(\"\");",
            "fault_in_harness",
            "never frees",
        ),
        ("queue_top", "queue q = {5}; queue_top(&q);", "private_access", "not made by the project"),
        ("queue_top", overwritten, "private_access", "changed by the harness"),
    ];
    let ids = Vec::from_iter((0..cases.len()).map(|index| format!("case{index}")));
    let named = Vec::from_iter(ids.iter().zip(cases).map(|(id, (name, ..))| (id.as_str(), name)));
    let lab = shop(&named);
    let plans = ids.iter().zip(cases).map(|(id, (name, statements, ..))| {
        let oracle = if name == "copy_of" { "lsan" } else { "asan" };
        (id.clone(), with(plan("shop.c", statements, &[]), "oracle", oracle))
    });
    lab.write("plans.json", Value::from_iter(plans).to_string());
    let found = lab.open_audit("--plans plans.json");
    for (case, (.., code, words)) in found["cases"].as_array().unwrap().iter().zip(cases) {
        assert_eq!(case["reason_code"], *code, "{case:#}");
        assert_outcome(case, "undecided", words);
    }
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_true_defect_is_confirmed_through_its_entry_by_a_plan_and_without_one() {
    let lab = shop(&[("push", "push"), ("greet", "greet"), ("cell", "cell")]);
    let through_header =
        plan("include/shop.h", "SAY_HELLO(flawlab_string(data, size));", &["a long name"]);
    lab.write("plans.json", json!({"greet": through_header}).to_string());
    let found = lab.json(&format!("{RUN} --plans plans.json --attempts 1 --search-seconds 1"));
    let summary = |index: usize| {
        ["outcome", "reason_code", "entry"].map(|key| found["cases"][index][key].clone())
    };
    assert_eq!(summary(0), ["confirmed", "fault_through_entry", "queue_fill"], "{found:#}");
    assert_eq!(summary(1), ["confirmed", "fault_through_entry", "greet"], "{found:#}");
    assert_eq!(summary(2), [json!("undecided"), json!("no_fault"), Value::Null], "{found:#}");
    let page = lab.read(&format!("{}/index.html", lab.case_folder("greet")));
    assert!(
        page.contains("level must be at most 3") && page.contains("AddressSanitizer"),
        "{page}"
    );
    assert!(lab.read("audit/index.html").contains("<code>queue_fill</code>"));
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_text_alone_is_counted_apart_and_only_if_it_shows_external_linkage() {
    let lab = Lab::with_audit_tools();
    let body = "(const char *text)\n{\n    if (!*text)\n        return 0;\n    return «text[-1]|*text»;\n}";
    let heads = [("open", "int f"), ("hidden", "static int f"), ("headless", "f")];
    lab.write_lines("data.jsonl", heads.map(|(id, head)| pair(id, &format!("{head}{body}"))));
    let found = lab.json(RUN);
    let codes = Vec::from_iter((0..3).map(|index| &found["cases"][index]["reason_code"]));
    assert_eq!(codes, ["fault_in_extracted_function", "static_function", "no_return_type"]);
    assert_eq!(
        found["text_only"],
        json!({"confirmed": 1, "corrected": 0, "undecided": 2, "not_measured": 0})
    );
    let direct = plan("function.c", "f(flawlab_string(data, size));", &["a"]);
    assert_outcome(&lab.attempt("hidden", &direct), "undecided", "is static");

    // The empty input runs this line, and the faulting one does not.
    let page = lab.read(&format!("{}/index.html", lab.case_folder("open")));
    assert!(page.contains("<span class=\"ran\">        return 0;"), "{page}");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_sound_helper_is_not_confirmed_for_its_callers_defect() {
    let lab = Lab::with_audit_tools();
    let renamed = "static int at(int «i|index») { return TABLE[«i|index»]; }";
    let guarded = "static int safely_at(int i) { «|if (i > 3) return 0;» return TABLE[i]; }";
    let callers = "int a(unsigned n) { return at(n % «5|4»); }\n\
         int b(unsigned n) { return safely_at(n % «5|4»); }";
    let source = format!("static int TABLE[4];\n{renamed}\n{guarded}\n{callers}\n");
    let commit = lab.repository("repo", &[("t.c", &source)]);
    lab.write_lines(
        "data.jsonl",
        [row("at", renamed, &commit), row("safely_at", guarded, &commit)],
    );
    lab.open_audit("");
    let code = |id, call| lab.attempt(id, &plan("t.c", call, &[]))["reason_code"].take();
    assert_eq!(
        [code("at", "a(4);"), code("safely_at", "b(4);")],
        ["needs_explanation", "redundant_fix"]
    );
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_skipped_start_a_second_release_a_lying_callback_and_another_limit_confirm_nothing() {
    let lab = Lab::with_audit_tools();
    let header = "#ifndef ROOM\n#define ROOM 8\n#endif\ntypedef struct { char *text; } note;\n
        int desk_start(void);\nvoid note_init(note *n);\n/* Once for each note_init(). */\n\
        void note_free(note *n);\nint desk_size(void);
        int desk_last(void);\nint desk_pick(int (*choose)(void));\n";
    let functions = [
        "int desk_size(void) { «|if (!size) return 0;» return *size; }",
        "void note_free(note *n) { free(n->text); «|n->text = 0;» }",
        "int desk_pick(int (*choose)(void)) { char all[4] = {0}; return all[choose()«| & 3»]; }",
        "int desk_last(void) { char all[ROOM] = {0}; volatile int at = «7|ROOM - 1»; return all[at]; }",
    ];
    let source = format!(
        "#include <stdlib.h>\n#include \"desk.h\"\nstatic int one, *size;\n\
        int desk_start(void) {{ size = &one; return 0; }}
        void note_init(note *n) {{ n->text = malloc(4); }}\n{}\n",
        functions.join("\n")
    );
    let manual = "Call desk_start() before any other function.\n";
    let commit =
        lab.repository("repo", &[("desk.h", header), ("desk.c", &source), ("README", manual)]);
    let cases = [
        ("", "desk_size();", "before any other function"),
        (
            "",
            "desk_start(); note n; note_init(&n); note_free(&n); note_free(&n);",
            "already released",
        ),
        (
            "static int fifth(void) { return 4; }",
            "desk_start(); desk_pick(fifth);",
            "fifth returns",
        ),
        ("#define ROOM 7", "desk_start(); desk_last();", "redefines `ROOM`"),
    ];
    lab.write_lines(
        "data.jsonl",
        (0..4).map(|index| row(&format!("case{index}"), functions[index], &commit)),
    );
    let plans = cases.iter().enumerate().map(|(at, (first, statements, _))| {
        let mut plan = plan("desk.c", statements, &[]);
        let harness = format!("{first}\n{}", plan["files"]["harness.c"].as_str().unwrap());
        plan["files"]["harness.c"] = harness.into();
        (format!("case{at}"), plan)
    });
    lab.write("plans.json", Value::from_iter(plans).to_string());
    let found = lab.open_audit("--plans plans.json");
    for (case, (.., words)) in found["cases"].as_array().unwrap().iter().zip(cases) {
        assert_outcome(case, "undecided", words);
    }
}
