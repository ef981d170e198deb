//! What a model is sent, and what it never is.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::*;

/// A line that `--show-prompts` prints.
struct Prompt {
    id: String,
    text: String,
}

/// Returns the prompts that `eval` would send, and checks that it sends none.
fn shown(lab: &Lab, flags: &str) -> Vec<Prompt> {
    let server = Server::saying("");
    let ran = lab.run(&format!("{EVAL} {} --show-prompts {flags}", server.model())).exits(0);
    assert!(server.requests().is_empty() && !lab.path("flawlab-runs").exists());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    json_lines(&ran.out)
        .iter()
        .map(|line| Prompt { id: text(&line["id"]), text: text(&line["prompt"]) })
        .collect()
}

#[test]
fn a_detection_prompt_holds_the_code_and_nothing_else_of_a_sample() {
    let server = Server::saying("Yes");
    Lab::new().eval(&format!("{} --concurrency 1", server.model()));
    for request in server.requests() {
        let sent = request.to_string();
        assert!(
            ["MARKER", "CVE-2020", "id0", ":fixed", "copies"]
                .iter()
                .all(|leak| !sent.contains(leak)),
            "{sent}"
        );
        assert!(question(&request).contains("strcpy") != question(&request).contains("strlcpy"));
        assert_eq!(request["messages"].as_array().unwrap().len(), 7);
    }
    let flawed_first: BTreeSet<_> = server
        .requests()
        .iter()
        .step_by(2)
        .map(|request| question(request).contains("strcpy"))
        .collect();
    assert_eq!(flawed_first.len(), 2, "the order gives the labels away");
}

#[test]
fn all_four_tasks_are_asked_read_and_scored() {
    let server = Server::new(|_, request| match question(request).rsplit("// ").next().unwrap() {
        "Detection" => decent(request),
        "Assessment" => reply(if question(request).contains("Commit message: MARKER fix") {
            "High"
        } else {
            "Medium"
        }),
        "Location" => reply(
            question(request)
                .lines()
                .find(|line| line.contains("strcpy"))
                .unwrap()
                .split(':')
                .next()
                .unwrap(),
        ),
        _ => reply("An overflow allows a crash.\n\n// Code Start\nint rambling;"),
    });
    let lab = Lab::new();
    let report = lab.eval(&format!("{} --task all --context both --out run", server.model()));
    let results = report["results"].as_array().unwrap();
    let shape = |result: &Value| {
        json!([
            result["task"],
            result["variant"],
            result["n"],
            Vec::from_iter(result["baselines"].as_object().unwrap().keys())
        ])
    };
    assert_eq!(
        results.iter().map(shape).collect::<Vec<_>>(),
        [
            json!(["detect", null, 20, ["null:all", "null:coin", "null:rate", "null:shorter"]]),
            json!(["assess", null, 10, ["null:majority", "null:nearest", "null:rate"]]),
            json!(["assess", "context", 10, ["null:majority", "null:nearest", "null:rate"]]),
            json!(["locate", null, 10, ["null:longest-lines", "null:random-lines", "null:rate"]]),
            json!(["describe", null, 10, ["null:nearest", "null:shuffled"]]),
        ]
    );
    let found = [(0, "net"), (1, "accuracy"), (2, "accuracy"), (3, "f1")]
        .map(|(at, name)| metric(&results[at], name));
    assert_eq!(found, [0.7, 0.5, 0.2, 1.0]);
    assert!(metric(&results[4], "rouge_1") > metric(&results[4], "rouge_1_untrimmed"));
    let is_located =
        |answer: &&Value| answer["task"] == "locate" && answer["model"] == results[0]["model"];
    let answers = lab.stored("run", "answers");
    assert_eq!(
        answers.iter().find(is_located).map(|answer| (&answer["text"], &answer["lines"])),
        Some((&json!("2"), &json!([4])))
    );
}

#[test]
fn examples_are_shared_by_all_but_their_own_group() {
    let prompts = shown(&Lab::new(), "--train data.jsonl");
    let examples = |prompt: &String| prompt[..prompt.rfind("// Code Start").unwrap()].to_owned();
    for pair in prompts.chunks(2) {
        let name = pair[0].id.replace("id", "copy") + "(";
        assert_eq!(examples(&pair[0].text), examples(&pair[1].text));
        assert_eq!(
            (pair[0].text.matches(&name).count(), pair[0].text.matches("// Code Start").count()),
            (1, 4)
        );
        assert!(
            examples(&pair[0].text).contains("strcpy")
                && examples(&pair[0].text).contains("strlcpy")
        );
    }
    // The usual three, and one set with a substitute for each of them.
    assert_eq!(
        prompts.iter().map(|prompt| examples(&prompt.text)).collect::<BTreeSet<_>>().len(),
        4
    );
}

#[test]
fn the_test_split_is_asked_with_examples_from_the_training_split() {
    let lab = Lab::new();
    let mut rows = functions(10);
    for (n, row) in rows.iter_mut().enumerate() {
        row["split"] = json!(if n < 2 { "test" } else { "train" });
    }
    lab.write_lines("data.jsonl", rows);
    let prompts = shown(&lab, "");
    assert_eq!(
        prompts.iter().map(|prompt| &prompt.id).collect::<Vec<_>>(),
        ["id0", "id0:fixed", "id1", "id1:fixed"]
    );
    assert_eq!(prompts[0].text.matches("void copy").count(), 4);
}

#[test]
fn a_limit_draws_whole_pairs_by_the_seed_alone() {
    let lab = Lab::new();
    let ids =
        |flags| shown(&lab, flags).into_iter().map(|prompt| prompt.id).collect::<BTreeSet<_>>();
    let drawn = ids("--limit 7");
    assert!(
        drawn.len() == 6 && drawn.iter().all(|id| drawn.contains(id.trim_end_matches(":fixed")))
    );
    assert_ne!(drawn, ids("--limit 7 --seed 1"));
    lab.write_lines("data.jsonl", functions(10).into_iter().rev());
    assert_eq!(drawn, ids("--limit 7 --shots 0"));
}

#[test]
fn long_code_is_cut_and_counted_while_the_instruction_stays() {
    let lab = Lab::new();
    let server = Server::saying("Yes");
    let code = |last| format!("void f() {{\n{}{last};\n}}", "step(\"é\");\n".repeat(2000));
    let mut rows = functions(2);
    rows.push(
        json!({"id": "long", "label": 1, "code": code("gets(s)"), "fixed": code("fgets(s)")}),
    );
    lab.write_lines("data.jsonl", rows);

    let prompt = shown(&lab, "--max-input 300").pop().unwrap().text;
    assert!(
        prompt.len() < 1500
            && prompt.contains("Answer Yes or No")
            && prompt.contains("step(\"é\");\n// Code End\n// Detection")
    );
    let report = lab.eval(&format!("{} --max-input 300", server.model()));
    let result = &report["results"][0];
    assert_eq!(
        (&result["cut"], &result["pairs"]["identical_after_truncation"]),
        (&json!(2), &json!(1))
    );
    assert!(warns(&report, "of 3 examples"));
    let skipped = lab.eval(&format!("{} --max-input 300 --too-long skip", server.model()));
    assert_eq!(skipped["results"][0]["outcomes"], json!({"answered": 4, "too_long": 2}));
}

#[test]
fn a_budget_that_cannot_work_is_refused_before_any_request() {
    let lab = Lab::new();
    let server = Server::saying("Yes");
    lab.run(&format!("{EVAL} {} --window 512 --max-output 512", server.model()))
        .exits(2)
        .says("no room for a prompt");
    lab.run(&format!("{EVAL} {} --max-input 10", server.model()))
        .exits(2)
        .says("raise --max-input");
    assert!(server.requests().is_empty());
}

#[test]
fn normalising_steps_can_be_switched_off() {
    let lab = Lab::new();
    let first =
        |flags: &str| shown(&lab, &format!("--shots 0 --task locate {flags}")).remove(0).text;
    assert!(first("").contains("{\n2: strcpy"));
    assert!(first("--normalize none").contains("2:   /* copies */\n3: \n4:   strcpy"));
    assert!(first("--normalize blank-lines,whitespace").contains("2: /* copies */\n3: strcpy"));
}

#[test]
fn templates_can_be_replaced_from_a_file_as_windows_saves_it() {
    let lab = Lab::new();
    let edited =
        lab.run("prompts").exits(0).out.replace("Does the ", "Enthält the ").replace('\n', "\r\n");
    lab.write(
        "mine.toml",
        format!("\u{feff}{edited}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(
        shown(&lab, "--prompts mine.toml --shots 3")[0].text,
        shown(&lab, "")[0].text.replace("Does the ", "Enthält the ")
    );
}

#[test]
fn training_data_without_safe_rows_lends_its_fixes_as_examples() {
    let lab = Lab::new();
    let server = Server::saying("Yes");
    lab.run(&format!("eval --train data.jsonl --limit 2 {}", server.model())).exits(0);
    assert!(server.requests()[0].to_string().contains("strlcpy(to, from, 8)"));
}
