//! How answers find their samples.

use super::*;

#[test]
fn a_copy_of_the_data_is_matched_by_its_code_and_not_by_its_fixes() {
    let lab = Lab::new();
    // Most rows are safe, and a safe row's fix is its own code.
    let sample = |row: usize| {
        let after = if row == 0 { code(8) } else { code(row) };
        json!({"func_before": code(row), "func_after": after, "vul": u8::from(row == 0)})
    };
    lab.write_lines("data.jsonl", (0..8).map(sample));
    lab.write_records(|row| with(sample(7 - row), json!({"raw_preds": true})))
        .has_accuracy("", 0.125);
}

#[test]
fn ids_are_found_under_their_usual_names_and_spellings() {
    let lab = numbered_from(40);
    for name in ["idx", "index", "custom_id", "Sample ID"] {
        lab.write_table(&format!("{name},label"), |row| {
            format!("{}.0,{}", 47 - row, GUESS[7 - row])
        })
        .has_accuracy("", RIGHT);
    }
    lab.write_table(",label", |row| format!("{row},{}", GUESS[row])).has_accuracy("", RIGHT);
    lab.write_table(",id,label", |row| format!("{row},{},{}", 47 - row, GUESS[7 - row]))
        .has_accuracy("", RIGHT);
    lab.write_table("", |row| GUESS[row].to_string()).has_accuracy("", RIGHT);
    lab.write_records(|row| json!({"code": code(7 - row), "pred": GUESS[7 - row]}))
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
    lab.write_table("id,label", |row| format!("{row},{}", GUESS[row]))
        .refuses("--answer-map position=");
    lab.has_accuracy("--answer-map position=id", RIGHT);
    lab.write_table("id,label", |row| format!("{},1", 100 + row))
        .refuses("8 of 8 in `id` name no sample");
    lab.write_table("id,label", |row| format!("{},1", 6 + row)).refuses("5 of 8");
    lab.write_table("id,label", |row| format!("{}{},1", 1 + row, if row == 3 { "a" } else { "" }))
        .refuses("such as `4a`");
    lab.write_table("id,target,pred", |row| format!("{},{},1", 8 - row, GUESS[row]))
        .refuses("looks like the true label");
    lab.write_table("id,label", |row| format!("{},{}", 1 + row / 2, GUESS[row]))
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
        lab.write_table("id,label", rows(first, kept)).has_accuracy("--missing drop", 1.0);
    }
    lab.write_table("id,label", rows(0, 2..6))
        .refuses("--answer-map id=id or --answer-map position=id");
    lab.has_accuracy("--answer-map position=id --missing drop", 1.0);

    let lab =
        lab_with(|row| json!({"split": if (2..6).contains(&row) { "test" } else { "train" }}));
    for first in [0, 1] {
        lab.write_table("id,label", rows(first, 2..6)).has_accuracy("", 1.0);
    }
    lab.write_table("idx,label", |row| {
        if row < 4 { format!("{row},{}", TRUTH[row + 2]) } else { String::new() }
    })
    .has_accuracy("", 1.0);
    lab.write_table("id,label", rows(0, 3..6)).refuses("--answer-map");
}
