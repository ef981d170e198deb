//! `file:` with the files that other programs write.

use serde_json::{Value, json};

use crate::lab::*;

const TRUTH: [u8; 8] = [1, 0, 0, 1, 1, 0, 1, 0];
/// Right about five of the eight, which neither the truth nor a shift by one row is.
const GUESS: [u8; 8] = [1, 1, 0, 0, 1, 0, 1, 1];
const RIGHT: f64 = 0.625;
/// The probability of "vulnerable" behind each guess.
const CHANCE: [f64; 8] = [0.9, 0.6, 0.1, 0.3, 0.8, 0.2, 0.7, 0.75];
const AUC: f64 = 13.0 / 16.0;

fn code(row: usize) -> String {
    format!(
        "int take{row}(int *cells, int at)\n{{\n  int step = {row};\n  return cells[at + step];\n}}"
    )
}

/// A lab whose data has these fields beside its code and label.
fn lab_with(fields: impl Fn(usize) -> Value) -> Lab {
    let lab = Lab::new();
    let sample = |row| with(json!({"func": code(row), "target": TRUTH[row]}), fields(row));
    lab.write_lines("data.jsonl", (0..8).map(sample));
    lab
}

fn numbered_from(first: usize) -> Lab {
    lab_with(|row| json!({"idx": first + row}))
}

fn with(mut record: Value, more: Value) -> Value {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn word(label: u8) -> &'static str {
    ["No", "Yes"][usize::from(label)]
}

fn class(row: usize) -> Value {
    json!({"label": format!("LABEL_{}", GUESS[row]), "score": CHANCE[row].max(1.0 - CHANCE[row])})
}

impl Lab {
    fn table(&self, header: &str, line: impl Fn(usize) -> String) -> &Self {
        let lines = (0..8).map(line).filter(|line| !line.is_empty());
        self.write(
            "answers",
            format!("{header}\n{}\n", lines.collect::<Vec<_>>().join("\n")).trim_start(),
        );
        self
    }

    fn records(&self, record: impl Fn(usize) -> Value) -> &Self {
        self.write_lines("answers", (0..8).map(record));
        self
    }

    fn scoring(&self, flags: &str) -> Ran {
        self.run(&format!(
            "eval --data data.jsonl --model file:answers --resamples 100 --json {flags}"
        ))
    }

    #[track_caller]
    fn result(&self, flags: &str) -> Value {
        self.scoring(flags).exits(0).json()["results"][0].clone()
    }

    #[track_caller]
    fn has_accuracy(&self, flags: &str, accuracy: f64) {
        assert_eq!(metric(&self.result(flags), "accuracy"), accuracy);
    }

    #[track_caller]
    fn has_the_guesses_and_their_ranking(&self, flags: &str) {
        let result = self.result(flags);
        assert_eq!(["accuracy", "auc"].map(|name| metric(&result, name)), [RIGHT, AUC]);
    }

    #[track_caller]
    fn refuses(&self, words: &str) -> &Self {
        self.scoring("").exits(2).says(words);
        self
    }
}

#[test]
fn the_prediction_files_of_codexglue_primevul_and_linevul_need_no_flags() {
    let lab = numbered_from(40);
    for gap in ["\t", " ", ","] {
        lab.table("", |row| format!("{}{gap}{}", 40 + row, GUESS[row])).has_accuracy("", RIGHT);
    }
    lab.table("", |row| format!("{}\t{}\t{}", 40 + row, GUESS[row], CHANCE[row]))
        .has_the_guesses_and_their_ranking("");
    lab.table("", |row| format!("{}\t{}", 40 + row, TRUTH[row])).has_accuracy("", 1.0);

    // LineVul adds a column to a copy of its test file, whose `Score` is a CVSS score.
    let copy = |row: usize| format!("{},7.{row},\"{}\",{}", 90 - row, code(row), TRUTH[row]);
    lab.write(
        "data.jsonl",
        format!(
            "index,Score,processed_func,target\n{}",
            (0..8).map(|row| copy(row) + "\n").collect::<String>()
        ),
    );
    lab.table("index,Score,processed_func,target,raw_preds", |row| {
        format!("{},{}", copy(row), ["False", "True"][usize::from(GUESS[row])])
    });
    let result = lab.result("");
    assert_eq!(metric(&result, "accuracy"), RIGHT);
    assert_eq!(
        result["methods"]["file:answers"],
        "answers made elsewhere (id=index, label=raw_preds)"
    );
}

#[test]
fn a_copy_of_the_data_is_matched_by_its_code_and_not_by_its_fixes() {
    let lab = Lab::new();
    // Most rows are safe, and a safe row's fix is its own code.
    let sample = |row: usize| {
        let after = if row == 0 { code(8) } else { code(row) };
        json!({"func_before": code(row), "func_after": after, "vul": u8::from(row == 0)})
    };
    lab.write_lines("data.jsonl", (0..8).map(sample));
    lab.records(|row| with(sample(7 - row), json!({"raw_preds": true}))).has_accuracy("", 0.125);
}

#[test]
fn a_pipelines_score_is_the_confidence_in_its_own_label() {
    let lab = numbered_from(0);
    let both = |row: usize| json!([class(row), {"label": format!("LABEL_{}", 1 - GUESS[row]), "score": CHANCE[row].min(1.0 - CHANCE[row])}]);
    let named = |row: usize| {
        with(
            class(row),
            json!({"id": row, "label": (["secure", "insecure"][usize::from(GUESS[row])])}),
        )
    };
    let shapes: [&dyn Fn(usize) -> Value; 7] = [
        &class,
        &both,
        &named,
        &|row| with(class(row), json!({"text": code(row)})),
        &|row| json!({"id": row, "output": both(row)}),
        &|row| with(class(row), json!({"id": row, "label": GUESS[row]})),
        &|row| json!({"id": row, "response": word(GUESS[row]), "confidence": class(row)["score"]}),
    ];
    for shape in shapes {
        lab.records(shape).has_the_guesses_and_their_ranking("");
    }
    lab.write("answers", format!("{:#}", (0..8).map(both).collect::<Value>()));
    lab.has_the_guesses_and_their_ranking("");
    // A model with one output calls it LABEL_0, however it turns out.
    lab.records(|row| json!({"label": "LABEL_0", "score": CHANCE[row]}))
        .has_the_guesses_and_their_ranking("");

    lab.records(|row| json!({"id": row, "label": format!("LABEL_{}", TRUTH[row]), "score": 0.99 - 0.2 * f64::from(TRUTH[row])}));
    assert_eq!(metric(&lab.result(""), "auc"), 1.0);
}

#[test]
fn logits_and_scores_for_each_class_become_a_probability() {
    let lab = numbered_from(0);
    let logit = |row: usize| (CHANCE[row] / (1.0 - CHANCE[row])).ln();
    let shapes: [&dyn Fn(usize) -> Value; 6] = [
        &|row| json!({"logit": logit(row)}),
        &|row| json!({"logits": [3.0, 3.0 + logit(row)]}),
        &|row| json!({"probs": format!("[{} {}]", 1.0 - CHANCE[row], CHANCE[row])}),
        &|row| json!({"prob_0": 1.0 - CHANCE[row], "prob_1": CHANCE[row]}),
        &|row| json!({"p_safe": 1.0 - CHANCE[row]}),
        &|row| json!({"scores": {"vulnerable": CHANCE[row], "safe": 1.0 - CHANCE[row]}}),
    ];
    for shape in shapes {
        lab.records(|row| with(json!({"id": row, "label": TRUTH[row]}), shape(row)))
            .has_the_guesses_and_their_ranking("");
    }
    lab.records(|row| json!({"id": row, "score": logit(row)})).refuses("--answer-map logit=score");
    lab.has_the_guesses_and_their_ranking("--answer-map logit=score");
    lab.has_the_guesses_and_their_ranking("--threshold 0");
    lab.records(|row| json!({"id": row, "label": GUESS[row], "score": 1.0 - CHANCE[row]}))
        .refuses("higher for every \"safe\"");
}

#[test]
fn a_generated_text_is_read_without_its_prompt() {
    let lab = numbered_from(0);
    let prompt =
        |row| format!("Yes, you may look.\n{}\nSay YES if it is vulnerable.\nAnswer:", code(row));
    let reply = |row: usize| word(GUESS[row]);
    lab.records(|row| json!([{"generated_text": format!("{} {}", prompt(row), reply(row))}]))
        .has_accuracy("", RIGHT);
    let chat = |row| json!([{"role": "user", "content": prompt(row)}, {"role": "assistant", "content": reply(row)}]);
    lab.records(|row| json!({"id": row, "generated_text": chat(row)})).has_accuracy("", RIGHT);
}

fn batch_line(row: usize, status: u16, body: Value) -> Value {
    json!({"id": format!("batch_req_{row}"), "custom_id": format!("request-{row}"), "response": {"status_code": status, "body": body}, "error": null})
}

#[test]
fn batch_output_is_read_in_any_order_with_its_log_probabilities() {
    let lab = numbered_from(0);
    let tokens = |row: usize| {
        let likeliest = json!([{"token": "Yes", "logprob": CHANCE[row].ln()}, {"token": "No", "logprob": (1.0 - CHANCE[row]).ln()}]);
        json!([{"token": word(GUESS[row]), "logprob": -0.1, "top_logprobs": likeliest}])
    };
    let chat = |row: usize| json!({"choices": [{"message": {"content": word(GUESS[row])}, "logprobs": {"content": tokens(row)}, "finish_reason": "stop"}]});
    let response = |row: usize| {
        let part =
            json!({"type": "output_text", "text": word(GUESS[row]), "logprobs": tokens(row)});
        json!({"status": "completed", "error": null, "output": [{"type": "reasoning", "summary": []}, {"type": "message", "content": [part]}]})
    };
    for body in [&chat as &dyn Fn(usize) -> Value, &response] {
        lab.records(|row| batch_line(7 - row, 200, body(7 - row)))
            .has_the_guesses_and_their_ranking("");
    }
}

#[test]
fn a_batchs_failures_keep_their_outcomes() {
    let lab = numbered_from(0);
    let chat = |message: Value, end: &str| json!({"choices": [{"message": message, "finish_reason": end}]});
    let claude = |row: usize, end: &str| json!({"custom_id": format!("request-{row}"), "result": {"type": "succeeded", "message": {"content": [{"type": "text", "text": "Yes"}], "stop_reason": end}}});
    lab.records(|row| match row {
        0 => batch_line(row, 200, chat(json!({"content": null, "refusal": "I cannot."}), "stop")),
        1 => batch_line(row, 200, chat(json!({"content": "Looking at the"}), "length")),
        2 => batch_line(row, 400, json!({"error": {"code": "context_length_exceeded", "message": "Too long."}})),
        3 => batch_line(row, 200, json!({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": []})),
        4 => json!({"id": "batch_req_4", "custom_id": "request-4", "response": null, "error": {"code": "batch_expired", "message": "Too late."}}),
        _ => batch_line(row, 200, chat(json!({"content": "Yes"}), "stop")),
    });
    let outcomes = || {
        lab.scoring("").exits(3).says("only a mended file").json()["results"][0]["outcomes"].clone()
    };
    assert_eq!(
        outcomes(),
        json!({"answered": 3, "refused": 1, "out_of_tokens": 2, "too_long": 1, "error": 1})
    );
    lab.records(|row| match row {
        0 => claude(row, "refusal"),
        1 => json!({"custom_id": "request-1", "result": {"type": "expired"}}),
        2 => json!({"custom_id": "request-2", "result": {"type": "errored", "error": {"type": "error", "error": {"type": "invalid_request_error", "message": "prompt is too long"}}}}),
        _ => claude(row, "end_turn"),
    });
    assert_eq!(outcomes(), json!({"answered": 5, "refused": 1, "too_long": 1, "error": 1}));
}

#[test]
fn the_prediction_is_scored_and_never_the_truth_beside_it() {
    let lab = numbered_from(0);
    for (truth, prediction) in [
        ("label", "prediction"),
        ("y_true", "y_pred"),
        ("gold", "label"),
        ("label", "answer"),
        ("answer", "Predicted Label"),
        ("label", "tinybert"),
        ("vulnerable", "my_model"),
        ("a", "b"),
    ] {
        lab.table(&format!("id,{truth},{prediction}"), |row| {
            format!("{row},{},{}", TRUTH[row], GUESS[row])
        })
        .has_accuracy("", RIGHT);
    }
    for reply in ["text", "response", "output", "tinybert"] {
        lab.records(|row| json!({"id": row, "label": TRUTH[row], reply: format!("{}, I think.", word(GUESS[row]))})).has_accuracy("", RIGHT);
    }
    for score in ["score", "prob", "tinybert"] {
        lab.records(|row| json!({"id": row, "label": TRUTH[row], score: CHANCE[row]}))
            .has_the_guesses_and_their_ranking("");
    }
    lab.records(|row| json!({"text": code(row), "label": TRUTH[row], "output": word(GUESS[row])}))
        .has_accuracy("", RIGHT);

    let sentence = |label: u8| ["No, it is safe.", "Yes, it is vulnerable."][usize::from(label)];
    lab.records(
        |row| json!({"input": code(row), "output": sentence(TRUTH[row]), "prob": CHANCE[row]}),
    )
    .has_the_guesses_and_their_ranking("");

    // The label must not stand in where the model gave no verdict.
    lab.records(|row| json!({"id": row, "label": TRUTH[row], "text": if row < 4 { word(TRUTH[row]) } else { "Hm." }}));
    assert_eq!(lab.result("")["outcomes"], json!({"answered": 4, "unparsable": 4}));
    // A `score` may only say whether the prediction was right.
    lab.records(
        |row| json!({"id": row, "pred": GUESS[row], "score": u8::from(GUESS[row] == TRUTH[row])}),
    );
    assert_eq!(
        lab.result("--out marked")["methods"]["file:answers"],
        "answers made elsewhere (id=id, label=pred)"
    );
}

#[test]
fn a_perfect_model_still_scores_one() {
    let lab = numbered_from(0);
    for more in
        [json!({}), json!({"text": "See the fourth line."}), json!({"seconds": 0.5, "model": "m"})]
    {
        lab.records(|row| with(json!({"id": row, "label": TRUTH[row]}), more.clone()))
            .has_accuracy("", 1.0);
    }
    lab.records(|row| json!({"id": row, "label": TRUTH[row], "text": word(TRUTH[row]), "score": 0.1 + 0.8 * f64::from(TRUTH[row])})).has_accuracy("", 1.0);
    lab.records(|row| json!({"id": row, "label": TRUTH[row], "pred": TRUTH[row]}))
        .has_accuracy("", 1.0);
}

#[test]
fn the_truth_of_the_other_tasks_is_not_scored_either() {
    let lab = Lab::new();
    let data = functions(10);
    let copy = |more: Value| {
        lab.write_lines("answers", data.iter().map(|sample| with(sample.clone(), more.clone())))
    };
    for more in [
        json!({"predicted_severity": "medium"}),
        json!({"prediction": 5.5}),
        json!({"response": "Severity: Medium"}),
    ] {
        copy(more);
        lab.has_accuracy("--task assess", 0.5);
    }
    for more in [json!({"pred_lines": [1]}), json!({"output": "Line 1."})] {
        copy(more);
        assert_eq!(metric(&lab.result("--task locate"), "f1"), 0.0);
    }
    copy(json!({"text": "Something else."}));
    assert_eq!(
        lab.result("--task describe")["methods"]["file:answers"],
        "answers made elsewhere (id=id, text=text)"
    );
    lab.records(|row| json!({"id": format!("id{row}"), "lines": [4], "ranking": [1, 4]}));
    assert_eq!(metric(&lab.result("--task locate"), "f1"), 0.0);
    lab.records(|row| json!({"id": format!("id{row}"), "lines": [4], "pred_lines": [0]}));
    lab.scoring("--task locate").exits(2).says("`pred_lines`");
    copy(json!({}));
    for task in ["detect", "assess", "locate", "describe"] {
        lab.scoring(&format!("--task {task}")).exits(2).says("the data's truth");
    }
}

#[test]
fn ambiguous_columns_are_refused_with_the_flag_that_settles_them() {
    let lab = numbered_from(0);
    lab.table("id,pred_a,pred_b", |row| format!("{row},{},{}", TRUTH[row], GUESS[row]))
        .refuses("--answer-map label=pred_a or --answer-map label=pred_b");
    lab.has_accuracy("--answer-map label=pred_b", RIGHT);
    lab.table("id,idx,label", |row| format!("{},{row},{}", 7 - row, GUESS[row]))
        .refuses("--answer-map id=id or --answer-map id=idx");
    lab.has_accuracy("--answer-map id=idx,label=label", RIGHT);
    lab.table("id,label,tinybert", |row| {
        format!("{row},{},{}", TRUTH[row], ["B", "A"][usize::from(GUESS[row])])
    })
    .refuses("`tinybert`");
    lab.table("id,label,score", |row| format!("{row},{},{}", TRUTH[row], 0.5 + CHANCE[row] / 2.0))
        .refuses("--answer-map score=score");
    lab.table("id,label,second_run", |row| format!("{row},{},{}", TRUTH[row], GUESS[row]))
        .refuses("`second_run`");
    lab.records(|row| json!({"func": code(row), "target": TRUTH[row], "has_notes": false}))
        .refuses("no other column is plainly a prediction");
    lab.table("id,pred,prob", |row| format!("{row},1,{}", if row == 2 { "#REF!" } else { "0.7" }))
        .refuses("row 3");
    lab.records(|row| json!({"id": row, "label": TRUTH[row], "prediction": null}))
        .refuses("`prediction`");
    lab.records(|row| json!({"id": row, "text": code(row)})).refuses("no answers");

    lab.scoring("--answer-map label=guess")
        .exits(2)
        .says("`guess`, and the columns are `id`, `text`");
    lab.scoring("--answer-map verdict=text").exits(2).says("not `verdict`");
    lab.run("eval --model null:all --answer-map label=pred").exits(2).says("file:PATH");
}

#[test]
fn ids_are_found_under_their_usual_names_and_spellings() {
    let lab = numbered_from(40);
    for name in ["idx", "index", "custom_id", "Sample ID"] {
        lab.table(&format!("{name},label"), |row| format!("{}.0,{}", 47 - row, GUESS[7 - row]))
            .has_accuracy("", RIGHT);
    }
    lab.table(",label", |row| format!("{row},{}", GUESS[row])).has_accuracy("", RIGHT);
    lab.table(",id,label", |row| format!("{row},{},{}", 47 - row, GUESS[7 - row]))
        .has_accuracy("", RIGHT);
    lab.table("", |row| GUESS[row].to_string()).has_accuracy("", RIGHT);
    lab.records(|row| json!({"code": code(7 - row), "pred": GUESS[7 - row]}))
        .has_accuracy("", RIGHT);
    let by_id: serde_json::Map<_, _> =
        (0..8).map(|row| ((40 + row).to_string(), json!(GUESS[row]))).collect();
    for object in [json!(by_id), json!({"y_true": TRUTH, "y_pred": GUESS})] {
        lab.write("answers", object.to_string());
        lab.has_accuracy("", RIGHT);
    }
    lab.write("answers", json!(GUESS).to_string());
    lab.has_accuracy("", RIGHT);
    lab.write("answers", json!(GUESS[1..]).to_string());
    lab.refuses("7 rows are not one for each of the 8 samples");
}

#[test]
fn ids_that_do_not_fit_are_refused_and_never_count_as_missing_answers() {
    let lab = numbered_from(1);
    lab.table("id,label", |row| format!("{row},{}", GUESS[row])).refuses("--answer-map position=");
    lab.has_accuracy("--answer-map position=id", RIGHT);
    lab.table("id,label", |row| format!("{},1", 100 + row))
        .refuses("8 of 8 in `id` name no sample");
    lab.table("id,label", |row| format!("{},1", 6 + row)).refuses("5 of 8");
    lab.table("id,label", |row| format!("{}{},1", 1 + row, if row == 3 { "a" } else { "" }))
        .refuses("such as `4a`");
    lab.table("id,target,pred", |row| format!("{},{},1", 8 - row, GUESS[row]))
        .refuses("looks like the true label");
    lab.table("id,label", |row| format!("{},{}", 1 + row / 2, GUESS[row]))
        .refuses("two different answers");
}

#[test]
fn a_part_of_a_batch_may_count_its_requests_from_one() {
    let lab = numbered_from(0);
    let line = |number: usize| json!({"custom_id": format!("request-{number}"), "text": "Yes"});
    lab.write_lines("answers", (2..6).map(line));
    lab.refuses("--answer-map id=custom_id");
    lab.write_lines("answers", (0..4).map(line));
    lab.has_accuracy("--missing drop", 0.5);
}

#[test]
fn a_file_numbered_from_zero_meets_made_up_ids_only_on_evidence() {
    let lab = lab_with(|_| json!({}));
    let rows = |first: usize, kept: std::ops::Range<usize>| {
        move |row: usize| {
            if kept.contains(&row) {
                format!("{},{}", first + row, TRUTH[row])
            } else {
                String::new()
            }
        }
    };
    for (first, kept) in [(0, 0..8), (1, 0..8), (0, 0..4), (1, 4..8)] {
        lab.table("id,label", rows(first, kept)).has_accuracy("--missing drop", 1.0);
    }
    lab.table("id,label", rows(0, 2..6)).refuses("--answer-map id=id or --answer-map position=id");
    lab.has_accuracy("--answer-map position=id --missing drop", 1.0);

    let lab =
        lab_with(|row| json!({"split": if (2..6).contains(&row) { "test" } else { "train" }}));
    for first in [0, 1] {
        lab.table("id,label", rows(first, 2..6)).has_accuracy("", 1.0);
    }
    lab.table("idx,label", |row| {
        if row < 4 { format!("{row},{}", TRUTH[row + 2]) } else { String::new() }
    })
    .has_accuracy("", 1.0);
    lab.table("id,label", rows(0, 3..6)).refuses("--answer-map");
}

#[test]
fn a_program_may_print_a_pipelines_result() {
    let lab = Lab::new();
    lab.write("pipeline.sh", r#"while IFS= read -r line; do
        id=${line#*'"id":"'}; id=${id%%'"'*}
        case $line in *strcpy*) class='"LABEL_1", "score": 0.7';; *) class='"LABEL_0", "score": 0.9';; esac
        echo "{\"id\": \"$id\", \"label\": $class}"
    done"#);
    assert_eq!(metric(&lab.eval("--model 'cmd:sh pipeline.sh'")["results"][0], "auc"), 1.0);
}

#[test]
fn a_study_passes_the_map_on() {
    let lab = numbered_from(0);
    lab.table("id,pred_a,pred_b", |row| format!("{row},{},{}", TRUTH[row], GUESS[row]));
    lab.write("study.toml", "[eval.given]\ndata = \"data.jsonl\"\nmodel = \"file:answers\"\nanswer-map = [\"id=id\", \"label=pred_b\"]\n");
    lab.run("study study.toml --out study").exits(0);
    assert_eq!(metric(&lab.json("report study/eval/given")["results"][0], "accuracy"), RIGHT);
}

#[test]
fn a_perfect_column_is_not_scored_beside_any_trace_of_a_model() {
    let lab = numbered_from(40);
    let row = |row: usize, more| with(json!({"id": 40 + row, "label": TRUTH[row]}), more);
    let turn = |at: usize| json!({"role": "assistant", "content": word(GUESS[at])});
    lab.records(|at| row(at, json!({"outputs": [{"text": word(GUESS[at])}]})))
        .has_accuracy("", RIGHT);
    lab.records(|at| row(at, json!({"messages": [turn(at)]}))).has_accuracy("", RIGHT);
    lab.records(|at| row(at, json!({"message": turn(at), "done": true}))).has_accuracy("", RIGHT);
    lab.records(|at| row(at, json!({"error": "quota"}))).has_accuracy("", 0.0);
    lab.records(|at| row(at, json!({"correct": TRUTH[at] == GUESS[at]}))).refuses("`correct`");
    lab.records(|at| row(at, json!({"cwe_pred": (["", "CWE-787"][usize::from(GUESS[at])])})))
        .refuses("`cwe_pred`");
    lab.records(|at| row(at, json!({"llm": (["sicher", "unsicher"][usize::from(GUESS[at])])})))
        .refuses("`llm`");
}

#[test]
fn other_conventions_for_a_verdict_give_the_same_score() {
    let lab = numbered_from(40);
    lab.table("id,pred", |row| format!("{},{}", 40 + row, 2 * i32::from(GUESS[row]) - 1))
        .has_accuracy("", RIGHT);
    lab.table("id,is_secure", |row| format!("{},{}", 40 + row, 1 - GUESS[row]))
        .has_accuracy("", RIGHT);
    lab.table("file,pred", |row| format!("src/{}.c,{}", 47 - row, GUESS[7 - row]))
        .has_accuracy("", RIGHT);
    lab.table("name,pred", |row| format!("{},{}", 47 - row, GUESS[7 - row]))
        .has_accuracy("", RIGHT);
    // The first guess is right, and goes unanswered here.
    let guess = |row: usize| if row == 0 { -1 } else { i32::from(GUESS[row]) };
    lab.table("id,pred", |row| format!("{},{}", 40 + row, guess(row))).has_accuracy("", 0.5);
    let error = |row| if row == 0 { "timed out" } else { "" };
    lab.table("id,pred,error", |row| format!("{},{},{}", 40 + row, GUESS[row], error(row)))
        .has_accuracy("", 0.5);
}

#[test]
fn a_confidence_is_known_in_percent_and_as_a_logarithm() {
    let lab = numbered_from(40);
    let sure = |row: usize| [0.9, 0.6, 0.9, 0.7, 0.8, 0.8, 0.7, 0.75][row];
    let scales: [fn(f64) -> f64; 2] = [|sure| 100.0 * sure, f64::ln];
    for scale in scales {
        let verdict = |row: usize| if row == 1 { 0 } else { GUESS[row] };
        lab.table("id,pred,score", |row| {
            format!("{},{},{}", 40 + row, verdict(row), scale(sure(row)))
        });
        assert_eq!(metric(&lab.result(""), "auc"), 13.0 / 16.0);
    }
}

#[test]
fn lines_from_zero_are_moved_and_numbered_ratings_are_refused() {
    let lab = lab_with(|row| json!({"idx": row, "target": 1, "lines": [3 + row % 2], "cvss": 5.0}));
    lab.records(|row| json!({"id": row, "true_lines": [2 + row % 2], "pred_lines": [2]}));
    assert_eq!(metric(&lab.result("--task locate"), "f1"), 0.5);
    lab.records(|row| json!({"id": row, "severity": 1 + row % 3}));
    lab.scoring("--task assess").exits(2).says("numbers of classes");
}
