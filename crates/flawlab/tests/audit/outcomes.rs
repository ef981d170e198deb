//! The four outcomes, and what separates them.

use serde_json::{Value, json};

use crate::lab::*;
use crate::project::*;

fn failed_checks(verdict: &Value) -> Vec<&str> {
    let checks = verdict["checks"].as_array().unwrap();
    assert_eq!(checks.len(), 10);
    checks
        .iter()
        .filter(|check| check["passed"] == false)
        .map(|check| check["name"].as_str().unwrap())
        .collect()
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn the_swaps_confirm_the_flawed_function_and_correct_the_bystander() {
    let lab = packet_lab();
    lab.open_audit("");
    let parse = |inputs: &[&str]| plan("packet.c", "parse(data, size);", inputs);
    assert_outcome(
        &lab.attempt("copy_name", &parse(&[OVERFLOW])),
        "confirmed",
        "follows the function both ways",
    );
    lab.propose("copy_name", &parse(&["more"])).exits(2).says("confirmed already");

    let explained = |plan: Value, text: &str| {
        lab.attempt("count_spaces --search-seconds 1", &with(plan, "explanation", text))
    };
    let (varied, why) =
        ([OVERFLOW, "", "a", "\u{2}ab", "a b"], "copy_name checks `data[0] > 16` for 8 bytes.");
    assert_outcome(
        &explained(parse(&varied), "It is `somewhere` else."),
        "undecided",
        "needs an `explanation`",
    );
    // Every line of the function runs here, but not the changed part of one.
    let spaceless = "if (!memchr(data, ' ', size)) parse(data, size);";
    let unreached = explained(plan("packet.c", spaceless, &varied), why);
    assert_outcome(&unreached, "undecided", "checks of a correction failed");
    assert_eq!(failed_checks(&unreached), ["all of its changed code ran"]);
    assert_eq!(unreached["disputed_lines_not_run"]["fixed"], json!([5]));
    let mut unsearchable = parse(&varied);
    let too_slow = "#include \"/src/packet.c\"\n#include <unistd.h>\n\
        int main(void) { unsigned char b[99]; usleep(20000); parse(b, read(0, b, 99)); return 0; }";
    unsearchable["files"]["harness.c"] = json!(too_slow);
    assert_eq!(
        failed_checks(&explained(unsearchable, why)),
        ["flawlab's own search found no difference"]
    );
    let corrected = explained(parse(&varied), why);
    assert_outcome(&corrected, "corrected", "data[0] > 16");
    assert_eq!(corrected["levels"]["disputed_code_run"], true);

    let replayed = lab.json("audit replay audit --search-seconds 1");
    assert_eq!(
        json!([replayed["cases"][0]["outcome"], replayed["cases"][1]["outcome"]]),
        json!(["confirmed", "corrected"])
    );
    lab.json("audit apply audit -o corrected.jsonl");
    let labels = |row: &Value| json!([row["label"], row["original_label"], row["audit"]]);
    let rows = json_lines(&lab.read("corrected.jsonl"));
    assert_eq!(
        Vec::from_iter(rows.iter().map(labels)),
        [json!([1, 1, "confirmed"]), json!([0, 1, "corrected"])]
    );
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_text_that_is_not_historys_is_never_corrected() {
    let lab = packet_lab();
    lab.write("data.jsonl", lab.read("data.jsonl").replace("int count = 0", "long count = 0"));
    lab.open_audit("");
    let parse = plan("packet.c", "parse(data, size);", &[OVERFLOW, "", "a", "ab", "a b"]);
    let verdict = lab
        .attempt("count_spaces --search-seconds 1", &with(parse, "explanation", "`data[0] > 16`"));
    assert_outcome(&verdict, "undecided", "the source is faithful");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn what_cannot_be_rebuilt_is_not_measured_and_says_why() {
    let lab = Lab::with_audit_tools();
    let commit = lab.repository(
        "repo",
        &[("packet.c", &format!("#include <string.h>\n«not C|»;\n{COPY_NAME}\n"))],
    );
    let [old, fixed] = revisions(COPY_NAME);
    let changed = |id, key, value: &str| with(row(id, COPY_NAME, &commit), key, value);
    let rows = [
        (row("broken", COPY_NAME, &commit), "the old revision was not built: /src/packet.c:2"),
        (changed("lost", "commit", &"0".repeat(40)), "has no commit"),
        (changed("option", "commit", "--upload-pack=touch ran"), "not a commit's hash"),
        (changed("helper", "repo", "ext::touch ran"), "cannot be fetched"),
        (changed("late", "code", &fixed), "after the fix"),
        (changed("other", "code", "int copy_name(void) { return 0; }"), "shares only"),
        (json!({"id": "alone", "code": old, "label": 1}), "neither a `repo`"),
        (pair("stateful", "int f(struct s *p) { return p->«a|b»; }"), "use --model"),
    ];
    lab.write_lines("data.jsonl", rows.iter().map(|(row, _)| row.clone()));
    let cases = &lab.json(RUN)["cases"];
    for (index, (_, reason)) in rows.iter().enumerate() {
        assert_outcome(&cases[index], "not_measured", reason);
    }
    assert!(!lab.path("ran").exists());
    let binding = lab.read(&format!("{}/reconstruct.json", lab.case_folder("broken")));
    let commits =
        &serde_json::from_str::<Value>(&binding).unwrap()["binding"]["history"]["commits"];
    assert!(commits[1] == commit && commits[0] != commit && commits[0].is_string());
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_failed_build_is_tried_again_on_request() {
    let lab = Lab::with_audit_tools();
    lab.write_lines(
        "data.jsonl",
        [pair("f", "int f(const char *text) { return «text[-1]|*text»; }")],
    );
    std::fs::create_dir(lab.path("library")).unwrap();
    let header = format!("#include \"{}\"", lab.path("library/needed.h").display());
    let plan = plan("function.c", &format!("{header}\nf(flawlab_string(data, size));"), &["a"]);
    lab.write("plans.json", json!({"f": plan}).to_string());
    let run = |more| {
        lab.open_audit(&format!("--plans plans.json --toolchain library {more}"))["cases"][0].take()
    };
    assert_outcome(&run(""), "not_measured", "needed.h");
    lab.write("library/needed.h", "");
    assert_eq!(run("")["attempts"], 1);
    assert_outcome(&run("--retry"), "confirmed", "asan fired");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_project_that_links_only_once_it_is_configured_is_built() {
    let lab = Lab::with_audit_tools();
    let function = "int f(const char *text) { return FIRST(«text - 1|text»); }";
    let commit = lab.repository(
        "repo",
        &[
            ("f.c", &format!("#include \"config.h\"\n{function}\n")),
            ("configure", "#!/bin/sh\necho '#define FIRST(text) *(text)' > config.h\n"),
        ],
    );
    lab.write_lines("data.jsonl", [row("f", function, &commit)]);
    assert_outcome(&lab.json(RUN)["cases"][0], "confirmed", "asan fired");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn silence_and_a_fault_on_both_sides_are_undecided() {
    let lab = Lab::with_audit_tools();
    lab.write_lines(
        "data.jsonl",
        [pair(
            "f",
            "int f(const uint8_t *p, size_t n) { return n > «1|2» ? p[2] : n ? p[8] : 0; }",
        )],
    );
    lab.open_audit("");
    let tried = |statements, input| lab.attempt("f", &plan("function.c", statements, &[input]));
    assert_outcome(&tried("f(data, size);", "abc"), "undecided", "did not fire");
    assert_outcome(&tried("f(data, size);", "a"), "undecided", "both revisions fail");
    lab.run(&format!("{RUN} --seed 1")).exits(2).says("other data or with other settings");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_flaky_fault_is_undecided_with_its_counts() {
    let lab = Lab::with_audit_tools();
    // One time in eight million, all 24 runs go one way.
    let by_chance = "int coin = fgetc(fopen(\"/dev/urandom\", \"r\")) & 1; \
         f(flawlab_bytes(\"123\", 2 + coin), 2 + coin);";
    lab.write_lines(
        "data.jsonl",
        [pair("f", "int f(const uint8_t *p, size_t n) { return n > «1|2» ? p[2] : 0; }")],
    );
    lab.json(
        "audit run --data data.jsonl --out audit --controller outside --repeats 24 --attempts 1",
    );
    assert_outcome(
        &lab.attempt("f", &plan("function.c", by_chance, &[])),
        "undecided",
        "of 24 runs of the old revision",
    );
    lab.propose("f", &plan("function.c", "", &[])).exits(2).says("--attempts");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_sandbox_that_cannot_fix_addresses_says_so() {
    let lab = packet_lab();
    std::fs::create_dir_all(lab.path("tools/bin")).unwrap();
    lab.write("tools/bin/setarch", "#!/bin/sh\nexit 1\n");
    assert!(lab.shell("chmod +x tools/bin/*").status().unwrap().success());
    lab.run(&format!("{RUN} --controller outside --toolchain tools"))
        .exits(0)
        .says("`setarch -R` fails");
}

#[test]
fn without_isolation_nothing_is_run() {
    let lab = Lab::new();
    let ran = lab.shell(&format!("PATH=/nowhere exec \"$0\" {RUN}")).output();
    Ran::from(ran.unwrap()).exits(2).says("never without isolation");
    assert!(!lab.path("audit").exists());
}
