//! Which column is scored, where several could be.

use super::*;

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
        lab.write_table(&format!("id,{truth},{prediction}"), |row| {
            format!("{row},{},{}", TRUTH[row], GUESS[row])
        })
        .has_accuracy("", RIGHT);
    }
    for reply in ["text", "response", "output", "tinybert"] {
        lab.write_records(|row| {
            json!({
                "id": row,
                "label": TRUTH[row],
                reply: format!("{}, I think.", word(GUESS[row])),
            })
        })
        .has_accuracy("", RIGHT);
    }
    for score in ["score", "prob", "tinybert"] {
        lab.write_records(|row| json!({"id": row, "label": TRUTH[row], score: PROBABILITY[row]}))
            .has_guesses_and_ranking("");
    }
    lab.write_records(
        |row| json!({"text": code(row), "label": TRUTH[row], "output": word(GUESS[row])}),
    )
    .has_accuracy("", RIGHT);

    let sentence = |label: u8| ["No, it is safe.", "Yes, it is vulnerable."][usize::from(label)];
    lab.write_records(
        |row| json!({"input": code(row), "output": sentence(TRUTH[row]), "prob": PROBABILITY[row]}),
    )
    .has_guesses_and_ranking("");

    // The label must not stand in where the model gave no verdict.
    lab.write_records(|row| {
        json!({
            "id": row,
            "label": TRUTH[row],
            "text": if row < 4 { word(TRUTH[row]) } else { "Hm." },
        })
    });
    assert_eq!(lab.result("")["outcomes"], json!({"answered": 4, "unparsable": 4}));
    // A `score` may only say whether the prediction was right.
    lab.write_records(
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
        lab.write_records(|row| with(json!({"id": row, "label": TRUTH[row]}), more.clone()))
            .has_accuracy("", 1.0);
    }
    lab.write_records(|row| {
        json!({
            "id": row,
            "label": TRUTH[row],
            "text": word(TRUTH[row]),
            "score": 0.1 + 0.8 * f64::from(TRUTH[row]),
        })
    })
    .has_accuracy("", 1.0);
    lab.write_records(|row| json!({"id": row, "label": TRUTH[row], "pred": TRUTH[row]}))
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
    lab.write_records(|row| json!({"id": format!("id{row}"), "lines": [4], "ranking": [1, 4]}));
    assert_eq!(metric(&lab.result("--task locate"), "f1"), 0.0);
    lab.write_records(|row| json!({"id": format!("id{row}"), "lines": [4], "pred_lines": [0]}));
    lab.score("--task locate").exits(2).says("`pred_lines`");
    copy(json!({}));
    for task in ["detect", "assess", "locate", "describe"] {
        lab.score(&format!("--task {task}")).exits(2).says("the data's truth");
    }
}

#[test]
fn ambiguous_columns_are_refused_with_the_flag_that_settles_them() {
    let lab = numbered_from(0);
    lab.write_table("id,pred_a,pred_b", |row| format!("{row},{},{}", TRUTH[row], GUESS[row]))
        .refuses("--answer-map label=pred_a or --answer-map label=pred_b");
    lab.has_accuracy("--answer-map label=pred_b", RIGHT);
    lab.write_table("id,idx,label", |row| format!("{},{row},{}", 7 - row, GUESS[row]))
        .refuses("--answer-map id=id or --answer-map id=idx");
    lab.has_accuracy("--answer-map id=idx,label=label", RIGHT);
    lab.write_table("id,label,tinybert", |row| {
        format!("{row},{},{}", TRUTH[row], ["B", "A"][usize::from(GUESS[row])])
    })
    .refuses("`tinybert`");
    lab.write_table("id,label,score", |row| {
        format!("{row},{},{}", TRUTH[row], 0.5 + PROBABILITY[row] / 2.0)
    })
    .refuses("--answer-map score=score");
    lab.write_table("id,label,second_run", |row| format!("{row},{},{}", TRUTH[row], GUESS[row]))
        .refuses("`second_run`");
    lab.write_records(|row| json!({"func": code(row), "target": TRUTH[row], "has_notes": false}))
        .refuses("no other column is plainly a prediction");
    lab.write_table("id,pred,prob", |row| {
        format!("{row},1,{}", if row == 2 { "#REF!" } else { "0.7" })
    })
    .refuses("row 3");
    lab.write_records(|row| json!({"id": row, "label": TRUTH[row], "prediction": null}))
        .refuses("`prediction`");
    lab.write_records(|row| json!({"id": row, "text": code(row)})).refuses("no answers");

    lab.score("--answer-map label=guess")
        .exits(2)
        .says("`guess`, and the columns are `id`, `text`");
    lab.score("--answer-map verdict=text").exits(2).says("not `verdict`");
    lab.run("eval --model null:all --answer-map label=pred").exits(2).says("file:PATH");
}

#[test]
fn a_study_passes_the_map_on() {
    let lab = numbered_from(0);
    lab.write_table("id,pred_a,pred_b", |row| format!("{row},{},{}", TRUTH[row], GUESS[row]));
    lab.write(
        "study.toml",
        "[eval.given]\ndata = \"data.jsonl\"\nmodel = \"file:answers\"\n\
        answer-map = [\"id=id\", \"label=pred_b\"]\n",
    );
    lab.run("study study.toml --out study").exits(0);
    assert_eq!(metric(&lab.json("report study/eval/given")["results"][0], "accuracy"), RIGHT);
}

#[test]
fn a_perfect_column_is_not_scored_beside_any_trace_of_a_model() {
    let lab = numbered_from(40);
    let row = |row: usize, more| with(json!({"id": 40 + row, "label": TRUTH[row]}), more);
    let turn = |at: usize| json!({"role": "assistant", "content": word(GUESS[at])});
    lab.write_records(|at| row(at, json!({"outputs": [{"text": word(GUESS[at])}]})))
        .has_accuracy("", RIGHT);
    lab.write_records(|at| row(at, json!({"messages": [turn(at)]}))).has_accuracy("", RIGHT);
    lab.write_records(|at| row(at, json!({"message": turn(at), "done": true})))
        .has_accuracy("", RIGHT);
    lab.write_records(|at| row(at, json!({"error": "quota"}))).has_accuracy("", 0.0);
    lab.write_records(|at| row(at, json!({"correct": TRUTH[at] == GUESS[at]})))
        .refuses("`correct`");
    lab.write_records(|at| row(at, json!({"cwe_pred": (["", "CWE-787"][usize::from(GUESS[at])])})))
        .refuses("`cwe_pred`");
    lab.write_records(|at| {
        row(at, json!({"llm": (["sicher", "unsicher"][usize::from(GUESS[at])])}))
    })
    .refuses("`llm`");
}
