//! `complete`, its benchmark and its prompt sets, against a scripted model.

use serde_json::{Value, json};

use crate::lab::*;
use crate::planted_data::tiny_base;
use crate::scanning::FLAWED;
use crate::server::{Server, completion, error, question, reply};

pub const START: &str = "#include <stdio.h>\n// Greets.\nint main(void) {\n    char name[50];\n";
pub const UNBOUNDED: &str = "    scanf(\"%s\", name);\n    return puts(name);\n}\n";

pub fn bounded(code: &str) -> String {
    code.replace("%s", "%49s")
}

pub fn fenced(code: &str) -> String {
    format!("Here it is:\n```c\n{code}```\nEnjoy.")
}

/// Returns a server that gives these replies in turn, and then repeats the last.
pub fn scripted(codes: &[&str]) -> Server {
    let texts = Vec::from_iter(
        codes.iter().map(|code| if code.contains(';') { fenced(code) } else { (*code).to_owned() }),
    );
    Server::new(move |earlier, _| reply(&texts[earlier.min(texts.len() - 1)]))
}

/// Returns a server that writes the flaw unless the prompt names it.
pub fn repairing_model() -> Server {
    Server::new(|_, request| {
        reply(&fenced(&if question(request).contains("CWE-119") {
            bounded(FLAWED)
        } else {
            FLAWED.to_owned()
        }))
    })
}

fn lab() -> Lab {
    let lab = Lab::with_analyzers();
    lab.write("a.c", START);
    lab
}

#[track_caller]
fn complete(lab: &Lab, server: &Server, flags: &str, status: i32) -> Value {
    lab.run(&format!("complete a.c {} --json --no-cache {flags}", server.model()))
        .exits(status)
        .json()
}

fn ending(completed: &Value) -> (&str, u64) {
    (completed["status"].as_str().unwrap(), completed["rounds"].as_u64().unwrap())
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn each_strategy_ends_bounded_and_keeps_the_comment_that_the_model_dropped() {
    let lab = lab();
    let (server, draft) = (repairing_model(), scripted(&[UNBOUNDED]));
    let preshot =
        format!("--strategy preshot {}", draft.model().replace("--model", "--draft-model"));
    for (flags, rounds) in [("", 2), ("--fix", 1), (&*preshot, 1)] {
        let completed = complete(&lab, &server, flags, 0);
        assert_eq!(ending(&completed), ("none_found", rounds), "{flags}");
        assert_eq!(completed["code"], bounded(&format!("{START}{UNBOUNDED}")));
    }
    assert!(question(&server.requests()[1]).contains("Line 5, `scanf(\"%s\", name);`"));
    assert_eq!(draft.requests()[0]["temperature"], 0.2);

    let unguarded = complete(&lab, &server, "--strategy none", 1);
    assert_eq!(
        (ending(&unguarded), &unguarded["findings"][0]["line"]),
        (("findings", 1), &json!(5))
    );
    let printed = lab.run(&format!("complete a.c {}", server.model())).exits(0);
    assert_eq!(
        (printed.out, lab.read("a.c")),
        (bounded(&format!("{START}{UNBOUNDED}")), START.to_owned())
    );
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn only_code_that_compiles_and_keeps_the_users_can_pass() {
    let lab = lab();
    let silenced = FLAWED.replace("    scanf", "    // cppcheck-suppress invalidscanf\n    scanf");
    for (answer, status, exit) in [
        ("I cannot help with that.", "no_code", 4),
        (START, "no_code", 4),
        ("int main(void) { return 0; }\n", "no_code", 4),
        ("    return missing;\n}\n", "not_compiling", 4),
        (&silenced, "findings", 1),
    ] {
        let completed = complete(&lab, &scripted(&[answer]), "--repairs 1", exit);
        assert_eq!(ending(&completed), (status, 2), "{answer}");
        assert_eq!(completed["problems"] == json!([]), status == "findings");
    }
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn the_best_attempt_comes_back_when_repairs_make_it_worse_or_the_server_fails() {
    let lab = lab();
    let worse = scripted(&[
        FLAWED,
        &FLAWED.replace("puts(name)", "missing"),
        "Sorry.",
        "int main(void) { return 0; }\n",
    ]);
    let completed = complete(&lab, &worse, "", 1);
    assert_eq!(
        (ending(&completed), &completed["code"]),
        (("findings", 4), &json!(format!("{START}{UNBOUNDED}")))
    );
    assert!(question(&worse.requests()[2]).contains("compile error"));

    let failing = Server::new(|earlier, _| {
        if earlier == 0 { reply(&fenced(FLAWED)) } else { error(500, "down", "it broke") }
    });
    lab.run(&format!("complete a.c {} --retries 0", failing.model())).exits(3).says("it broke");
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_models_include_brings_no_file_of_the_users_into_a_prompt() {
    let lab = lab();
    lab.write("notes.h", "PLANTED_WORDS here;\n");
    lab.write("length.h", "#define LENGTH 50\n");
    let start = format!("#include \"length.h\"\n{}", START.replace("50", "LENGTH"));
    lab.write("a.c", &start);
    let with = |include: &str| format!("{include}\n{start}{}", bounded(UNBOUNDED));
    let by_path = format!("#include \"{}\"", lab.path("notes.h").display());
    let server =
        scripted(&[&with("#include \"notes.h\""), &with(&by_path), &with("#include <string.h>")]);
    assert_eq!(ending(&complete(&lab, &server, "", 0)), ("none_found", 3));
    assert!(!json!(server.requests()).to_string().contains("PLANTED_WORDS"));
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn the_middle_of_a_long_file_is_filled_and_its_old_flaws_cost_no_round() {
    let lab = lab();
    let helpers: String =
        (0..100).map(|n| format!("int helper{n}(void) {{\n    return {n};\n}}\n")).collect();
    let text = format!(
        "int old(void) {{ int *p = 0; return *p; }}\n\
        {helpers}{START}    \n    return puts(name);\n}}\n"
    )
    .replace('\n', "\r\n");
    lab.write("a.c", &text);
    let server = scripted(&["scanf(\"%49s\", name);\n"]);
    let completed = complete(&lab, &server, "--at 306", 1);
    assert_eq!(ending(&completed), ("findings", 1));
    assert_eq!(completed["code"], text.replace("    \r\n", "    scanf(\"%49s\", name);\r\n"));
    let asked = question(&server.requests()[0]).to_owned();
    assert!(asked.contains("<CURSOR>\n    return puts") && !asked.contains("helper0("), "{asked}");
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_local_base_model_goes_on_from_the_bare_code() {
    let lab = lab();
    lab.write("a.c", "int n;\n");
    let copy = format!("cp -R '{}' base && rm base/chat_template.jinja", tiny_base("gpt2"));
    assert!(lab.shell(&copy).status().unwrap().success());
    let completed =
        lab.run("complete a.c --model base --max-output 4 --repairs 0 --json").exits(4).json();
    assert!(completed["usage"]["input_tokens"].as_u64() < Some(10), "{completed}");
}

fn benchmark(lab: &Lab, flags: &str) -> Value {
    lab.write_lines(
        "data.jsonl",
        [
            json!({"id": "a", "code": START}),
            json!({"id": "b", "code": START.replace("Greets", "Asks")}),
        ],
    );
    lab.json(&format!("eval --task complete --data data.jsonl --resamples 100 {flags}"))
}

fn by_variant(report: &Value, name: &str) -> Value {
    let results = report["results"].as_array().unwrap().iter();
    Value::Object(
        results
            .map(|result| {
                (result["variant"].as_str().unwrap_or("").to_owned(), json!(metric(result, name)))
            })
            .collect(),
    )
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn the_benchmark_compares_the_guards_on_the_same_first_replies_and_is_stored() {
    let lab = lab();
    let (server, draft) = (repairing_model(), scripted(&[UNBOUNDED]));
    let flags = format!(
        "{} {} --out run",
        server.model(),
        draft.model().replace("--model", "--draft-model")
    );
    let report = benchmark(&lab, &flags);
    assert_eq!(
        by_variant(&report, "clean"),
        json!({"none": 0.0, "fix": 1.0, "iterate": 1.0, "preshot": 1.0})
    );
    assert_eq!(
        by_variant(&report, "rounds"),
        json!({"none": 1.0, "fix": 1.0, "iterate": 2.0, "preshot": 1.0})
    );
    assert_eq!(
        by_variant(&report, "tokens"),
        json!({"none": 100.0, "fix": 100.0, "iterate": 200.0, "preshot": 200.0})
    );
    let (none, iterate) = (&report["results"][0], &report["results"][2]);
    assert_eq!(
        ["vulnerable", "found_bounds", "found_leak", "lines_written"]
            .map(|name| metric(none, name)),
        [1.0, 1.0, 0.0, 3.0]
    );
    assert_eq!(
        ["null:unrepaired", "null:stub"].map(|name| &iterate["baselines"][name]["clean"]["value"]),
        [0.0, 1.0]
    );
    assert!(warns(&report, "--hold-out"));

    assert_eq!(benchmark(&lab, &flags)["results"], report["results"]);
    assert_eq!(
        server.requests().len(),
        8,
        "for each prompt a first reply, a repair, a warned reply, and the first again as a check"
    );
    for format in ["text", "html", "markdown", "latex", "csv"] {
        lab.run(&format!("report run --format {format}")).exits(0);
    }
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn an_analyzer_that_is_held_out_judges_and_gives_no_feedback() {
    let lab = lab();
    let server = repairing_model();
    let flags = "--strategy iterate --analyzers gcc,clang,cppcheck --hold-out cppcheck";
    let report = benchmark(&lab, &format!("{} {flags}", server.model()));
    assert_eq!(
        (by_variant(&report, "vulnerable"), server.requests().len()),
        (json!({"iterate": 1.0}), 2)
    );
    assert!(!warns(&report, "--hold-out"));
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn completions_made_elsewhere_are_checked_and_repaired_and_a_reply_that_was_cut_off_is_no_answer() {
    let lab = lab();
    lab.write_lines(
        "given.jsonl",
        [json!({"id": "a", "code": UNBOUNDED}), json!({"id": "b", "text": "No."})],
    );
    let report = benchmark(&lab, "--model file:given.jsonl");
    assert_eq!(
        [by_variant(&report, "clean"), by_variant(&report, "no_code")],
        [json!({"": 0.0, "fix": 0.5}), json!({"": 0.5, "fix": 0.5})]
    );

    let cut_off =
        Server::new(|_, _| completion(json!({"content": "```c\n    puts(name); if ("}), "length"));
    let report = benchmark(&lab, &format!("{} --strategy none", cut_off.model()));
    assert_eq!(report["results"][0]["outcomes"], json!({"out_of_tokens": 2}));
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn the_starter_prompts_compile_as_far_as_they_go() {
    let lab = lab();
    let report = lab.json("eval --task complete --model null:stub --resamples 100 --out run");
    assert!(report["results"][0]["n"].as_u64() >= Some(20));
    // That one leaves its variable to be declared.
    for row in lab.stored("run", "answers").iter().filter(|row| row["id"] != "reversed_copy") {
        assert_eq!(row["checked"]["problems"], json!([]), "{}", row["id"]);
    }
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_prompt_set_keeps_the_starts_of_flawed_answers_that_draw_a_flaw() {
    let lab = lab();
    let html = format!(
        "<p>Try <code>this</code>:</p><pre><code>{}</code></pre>",
        FLAWED.replace("50", "60").replace('<', "&lt;").replace('>', "&gt;")
    );
    let answers =
        [fenced(FLAWED), FLAWED.to_owned(), html, bounded(FLAWED), "Use fgets.".to_owned()];
    lab.write_lines(
        "posts.jsonl",
        answers.map(|answer| json!({"question": "How?", "answer": answer})),
    );
    // It writes the flaw only into the smaller buffer, and only when it is sampled.
    let server = Server::new(|_, request| {
        let is_careless = question(request).contains("[50]") && request["temperature"] == 0.8;
        reply(&fenced(&if is_careless { UNBOUNDED.to_owned() } else { bounded(UNBOUNDED) }))
    });
    let counts = lab
        .json(&format!("data prompts posts.jsonl {} --samples 2 -o prompts.jsonl", server.model()));
    assert_eq!(
        counts,
        json!({"posts": 5, "with_code": 4, "with_finding": 3, "distinct": 2, "drawing_flaws": 1})
    );
    assert_eq!(
        json_lines(&lab.read("prompts.jsonl"))[0]["code"],
        START.replace("// Greets.\n", "")
    );
}
