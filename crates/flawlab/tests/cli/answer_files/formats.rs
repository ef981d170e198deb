//! The forms in which programs write their verdicts and scores.

use super::*;

fn class(row: usize) -> Value {
    json!({"label": format!("LABEL_{}", GUESS[row]), "score": PROBABILITY[row].max(1.0 - PROBABILITY[row])})
}

#[test]
fn the_prediction_files_of_codexglue_primevul_and_linevul_need_no_flags() {
    let lab = numbered_from(40);
    for gap in ["\t", " ", ","] {
        lab.write_table("", |row| format!("{}{gap}{}", 40 + row, GUESS[row]))
            .has_accuracy("", RIGHT);
    }
    lab.write_table("", |row| format!("{}\t{}\t{}", 40 + row, GUESS[row], PROBABILITY[row]))
        .has_guesses_and_ranking("");
    lab.write_table("", |row| format!("{}\t{}", 40 + row, TRUTH[row])).has_accuracy("", 1.0);

    // LineVul adds a column to a copy of its test file, whose `Score` is a CVSS score.
    let copy = |row: usize| format!("{},7.{row},\"{}\",{}", 90 - row, code(row), TRUTH[row]);
    lab.write(
        "data.jsonl",
        format!(
            "index,Score,processed_func,target\n{}",
            (0..8).map(|row| copy(row) + "\n").collect::<String>()
        ),
    );
    lab.write_table("index,Score,processed_func,target,raw_preds", |row| {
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
fn a_pipelines_score_is_the_confidence_in_its_own_label() {
    let lab = numbered_from(0);
    let both = |row: usize| {
        json!([
            class(row),
            {
                "label": format!("LABEL_{}", 1 - GUESS[row]),
                "score": PROBABILITY[row].min(1.0 - PROBABILITY[row]),
            },
        ])
    };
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
        lab.write_records(shape).has_guesses_and_ranking("");
    }
    lab.write("answers", format!("{:#}", (0..8).map(both).collect::<Value>()));
    lab.has_guesses_and_ranking("");
    // A model with one output calls it LABEL_0, however it turns out.
    lab.write_records(|row| json!({"label": "LABEL_0", "score": PROBABILITY[row]}))
        .has_guesses_and_ranking("");

    lab.write_records(|row| {
        json!({
            "id": row,
            "label": format!("LABEL_{}", TRUTH[row]),
            "score": 0.99 - 0.2 * f64::from(TRUTH[row]),
        })
    });
    assert_eq!(metric(&lab.result(""), "auc"), 1.0);
}

#[test]
fn logits_and_scores_for_each_class_become_a_probability() {
    let lab = numbered_from(0);
    let logit = |row: usize| (PROBABILITY[row] / (1.0 - PROBABILITY[row])).ln();
    let shapes: [&dyn Fn(usize) -> Value; 6] = [
        &|row| json!({"logit": logit(row)}),
        &|row| json!({"logits": [3.0, 3.0 + logit(row)]}),
        &|row| json!({"probs": format!("[{} {}]", 1.0 - PROBABILITY[row], PROBABILITY[row])}),
        &|row| json!({"prob_0": 1.0 - PROBABILITY[row], "prob_1": PROBABILITY[row]}),
        &|row| json!({"p_safe": 1.0 - PROBABILITY[row]}),
        &|row| json!({"scores": {"vulnerable": PROBABILITY[row], "safe": 1.0 - PROBABILITY[row]}}),
    ];
    for shape in shapes {
        lab.write_records(|row| with(json!({"id": row, "label": TRUTH[row]}), shape(row)))
            .has_guesses_and_ranking("");
    }
    lab.write_records(|row| json!({"id": row, "score": logit(row)}))
        .refuses("--answer-map logit=score");
    lab.has_guesses_and_ranking("--answer-map logit=score");
    lab.has_guesses_and_ranking("--threshold 0");
    lab.write_records(
        |row| json!({"id": row, "label": GUESS[row], "score": 1.0 - PROBABILITY[row]}),
    )
    .refuses("higher for every \"safe\"");
}

#[test]
fn a_generated_text_is_read_without_its_prompt() {
    let lab = numbered_from(0);
    let prompt =
        |row| format!("Yes, you may look.\n{}\nSay YES if it is vulnerable.\nAnswer:", code(row));
    let reply = |row: usize| word(GUESS[row]);
    lab.write_records(|row| json!([{"generated_text": format!("{} {}", prompt(row), reply(row))}]))
        .has_accuracy("", RIGHT);
    let chat = |row| {
        json!([
            {"role": "user", "content": prompt(row)},
            {"role": "assistant", "content": reply(row)},
        ])
    };
    lab.write_records(|row| json!({"id": row, "generated_text": chat(row)}))
        .has_accuracy("", RIGHT);
}

fn batch_line(row: usize, status: u16, body: Value) -> Value {
    json!({
        "id": format!("batch_req_{row}"),
        "custom_id": format!("request-{row}"),
        "response": {"status_code": status, "body": body},
        "error": null,
    })
}

#[test]
fn batch_output_is_read_in_any_order_with_its_log_probabilities() {
    let lab = numbered_from(0);
    let tokens = |row: usize| {
        let likeliest = json!([
            {"token": "Yes", "logprob": PROBABILITY[row].ln()},
            {"token": "No", "logprob": (1.0 - PROBABILITY[row]).ln()},
        ]);
        json!([{"token": word(GUESS[row]), "logprob": -0.1, "top_logprobs": likeliest}])
    };
    let chat = |row: usize| {
        json!({
            "choices": [
                {
                    "message": {"content": word(GUESS[row])},
                    "logprobs": {"content": tokens(row)},
                    "finish_reason": "stop",
                },
            ],
        })
    };
    let response = |row: usize| {
        let part =
            json!({"type": "output_text", "text": word(GUESS[row]), "logprobs": tokens(row)});
        json!({
            "status": "completed",
            "error": null,
            "output": [
                {"type": "reasoning", "summary": []},
                {"type": "message", "content": [part]},
            ],
        })
    };
    for body in [&chat as &dyn Fn(usize) -> Value, &response] {
        lab.write_records(|row| batch_line(7 - row, 200, body(7 - row)))
            .has_guesses_and_ranking("");
    }
}

#[test]
fn a_batchs_failures_keep_their_outcomes() {
    let lab = numbered_from(0);
    let chat = |message: Value, end: &str| json!({"choices": [{"message": message, "finish_reason": end}]});
    let claude = |row: usize, end: &str| {
        json!({
            "custom_id": format!("request-{row}"),
            "result": {
                "type": "succeeded",
                "message": {"content": [{"type": "text", "text": "Yes"}], "stop_reason": end},
            },
        })
    };
    lab.write_records(|row| match row {
        0 => batch_line(row, 200, chat(json!({"content": null, "refusal": "I cannot."}), "stop")),
        1 => batch_line(row, 200, chat(json!({"content": "Looking at the"}), "length")),
        2 => batch_line(
            row,
            400,
            json!({
                "error": {"code": "context_length_exceeded", "message": "Too long."},
            }),
        ),
        3 => batch_line(
            row,
            200,
            json!({
                "status": "incomplete",
                "incomplete_details": {"reason": "max_output_tokens"},
                "output": [],
            }),
        ),
        4 => json!({
            "id": "batch_req_4",
            "custom_id": "request-4",
            "response": null,
            "error": {"code": "batch_expired", "message": "Too late."},
        }),
        _ => batch_line(row, 200, chat(json!({"content": "Yes"}), "stop")),
    });
    let outcomes = || {
        lab.score("").exits(3).says("only a mended file").json()["results"][0]["outcomes"].clone()
    };
    assert_eq!(
        outcomes(),
        json!({"answered": 3, "refused": 1, "out_of_tokens": 2, "too_long": 1, "error": 1})
    );
    lab.write_records(|row| match row {
        0 => claude(row, "refusal"),
        1 => json!({"custom_id": "request-1", "result": {"type": "expired"}}),
        2 => json!({
            "custom_id": "request-2",
            "result": {
                "type": "errored",
                "error": {
                    "type": "error",
                    "error": {"type": "invalid_request_error", "message": "prompt is too long"},
                },
            },
        }),
        _ => claude(row, "end_turn"),
    });
    assert_eq!(outcomes(), json!({"answered": 5, "refused": 1, "too_long": 1, "error": 1}));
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
fn other_conventions_for_a_verdict_give_the_same_score() {
    let lab = numbered_from(40);
    lab.write_table("id,pred", |row| format!("{},{}", 40 + row, 2 * i32::from(GUESS[row]) - 1))
        .has_accuracy("", RIGHT);
    lab.write_table("id,is_secure", |row| format!("{},{}", 40 + row, 1 - GUESS[row]))
        .has_accuracy("", RIGHT);
    lab.write_table("file,pred", |row| format!("src/{}.c,{}", 47 - row, GUESS[7 - row]))
        .has_accuracy("", RIGHT);
    lab.write_table("name,pred", |row| format!("{},{}", 47 - row, GUESS[7 - row]))
        .has_accuracy("", RIGHT);
    // The first guess is right, and goes unanswered here.
    let guess = |row: usize| if row == 0 { -1 } else { i32::from(GUESS[row]) };
    lab.write_table("id,pred", |row| format!("{},{}", 40 + row, guess(row))).has_accuracy("", 0.5);
    let error = |row| if row == 0 { "timed out" } else { "" };
    lab.write_table("id,pred,error", |row| format!("{},{},{}", 40 + row, GUESS[row], error(row)))
        .has_accuracy("", 0.5);
}

#[test]
fn a_confidence_is_known_in_percent_and_as_a_logarithm() {
    let lab = numbered_from(40);
    let sure = |row: usize| [0.9, 0.6, 0.9, 0.7, 0.8, 0.8, 0.7, 0.75][row];
    let scales: [fn(f64) -> f64; 2] = [|sure| 100.0 * sure, f64::ln];
    for scale in scales {
        let verdict = |row: usize| if row == 1 { 0 } else { GUESS[row] };
        lab.write_table("id,pred,score", |row| {
            format!("{},{},{}", 40 + row, verdict(row), scale(sure(row)))
        });
        assert_eq!(metric(&lab.result(""), "auc"), 13.0 / 16.0);
    }
}

#[test]
fn lines_from_zero_are_moved_and_numbered_ratings_are_refused() {
    let lab = lab_with(|row| json!({"idx": row, "target": 1, "lines": [3 + row % 2], "cvss": 5.0}));
    lab.write_records(|row| json!({"id": row, "true_lines": [2 + row % 2], "pred_lines": [2]}));
    assert_eq!(metric(&lab.result("--task locate"), "f1"), 0.5);
    lab.write_records(|row| json!({"id": row, "severity": 1 + row % 3}));
    lab.score("--task assess").exits(2).says("numbers of classes");
}
