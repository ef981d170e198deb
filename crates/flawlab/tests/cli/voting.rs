//! `--vote`.

use serde_json::json;

use crate::lab::*;

/// Writes three repeats for each sample. A flawed function is flagged twice, and its fix once.
fn lab_with_repeats() -> Lab {
    let lab = Lab::new();
    let mut rows = Vec::new();
    for (n, repeat) in (0..10).flat_map(|n| (0..3).map(move |repeat| (n, repeat))) {
        let is_odd_one = repeat == n % 3;
        let text = |is_flagged| {
            if n == 0 && !is_odd_one {
                "Hmm"
            } else if is_flagged {
                "Yes"
            } else {
                "No"
            }
        };
        rows.push(json!({"id": format!("id{n}"), "repeat": repeat, "text": text(!is_odd_one)}));
        rows.push(
            json!({"id": format!("id{n}:fixed"), "repeat": repeat, "text": text(is_odd_one)}),
        );
    }
    lab.write_lines("answers.jsonl", rows);
    lab
}

#[test]
fn the_majority_is_the_answer_and_its_share_the_score() {
    let lab = lab_with_repeats();
    let separate = lab.eval("--model file:answers.jsonl --repeats 3 --out run");
    assert_eq!(separate["results"][0]["scored"], 60);

    let voted = &lab.json("report run --vote")["results"][0];
    // In the first pair, only the repeat that is wrong has an answer.
    assert_eq!((&voted["scored"], metric(voted, "net")), (&json!(20), 0.8));
    let rows = json_lines(&lab.run("report run --vote --format samples").exits(0).out);
    let row = |id: &str| {
        rows.iter().find(|row| row["id"] == id).map(|row| json!([row["answer"], row["score"]]))
    };
    assert_eq!(
        [row("id1"), row("id1:fixed")],
        [Some(json!([1, 2.0 / 3.0])), Some(json!([0, 1.0 / 3.0]))]
    );
    assert_eq!(metric(&lab.json("report run --vote --threshold 0.9")["results"][0], "recall"), 0.0);

    let asked_for = lab.eval("--model file:answers.jsonl --repeats 3 --vote --out run");
    assert_eq!(metric(&asked_for["results"][0], "net"), 0.8);
}

#[test]
fn a_vote_needs_repeats() {
    let lab = Lab::new();
    lab.run(&format!("{EVAL} --model null:all --vote")).exits(2).says("--repeats");
    lab.eval("--model null:all --out run");
    lab.run("report run --vote").exits(2).says("--repeats");
}
