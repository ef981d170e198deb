//! Published answers of real models, read from `../shared/data` beside the checkout.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flawlab_core::read::{Ending, answer};
use flawlab_core::{Answer, Outcome, Task};
use serde_json::Value;

fn rows(name: &str) -> Option<Vec<Value>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(name);
    let Ok(file) = std::fs::File::open(&path) else {
        eprintln!("skipped: {} is absent", path.display());
        return None;
    };
    let bytes: Box<dyn Read> = if name.ends_with(".gz") {
        Box::new(flate2::read::GzDecoder::new(file))
    } else {
        Box::new(file)
    };
    Some(
        BufReader::new(bytes)
            .lines()
            .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
            .collect(),
    )
}

fn read(task: Task, text: &Value) -> Answer {
    answer(task, text.as_str().unwrap(), Ending::Finished, "")
}

/// Correct, reversed, both flagged and both cleared.
fn pair_outcomes(samples: &[Value], answers: &[Value]) -> [usize; 4] {
    let labels: HashMap<_, _> =
        answers.iter().map(|row| (&row["id"], read(Task::Detect, &row["text"]).label)).collect();
    let mut pairs: BTreeMap<String, [Option<bool>; 2]> = BTreeMap::new();
    for sample in samples {
        let half = usize::from(sample["label"] == 0);
        pairs.entry(sample["pair"].to_string()).or_default()[half] = labels[&sample["id"]];
    }
    [[true, false], [false, true], [true, true], [false, false]]
        .map(|outcome| pairs.values().filter(|pair| **pair == outcome.map(Some)).count())
}

#[test]
fn pairvul_answers_give_the_published_pair_outcomes() {
    let Some(samples) = rows("pairvul.jsonl") else { return };
    for (model, expected) in [("claude", [78, 71, 128, 309]), ("qwen", [52, 52, 47, 435])] {
        let Some(answers) = rows(&format!("answers/pairvul-{model}.jsonl.gz")) else { return };
        assert_eq!(pair_outcomes(&samples, &answers), expected, "{model}");
    }
}

#[test]
fn one_plain_tag_is_read_and_unfinished_reasoning_is_not() {
    for model in ["gpt-4o", "deepseek"] {
        let Some(answers) = rows(&format!("answers/pairvul-{model}.jsonl.gz")) else { return };
        let mut unread = 0;
        for row in &answers {
            let text = row["text"].as_str().unwrap().replace(' ', "");
            let label = read(Task::Detect, &row["text"]).label;
            let tags =
                (text.contains("<result>YES</result>"), text.contains("<result>NO</result>"));
            if text.contains("<think>") && !text.contains("</think>") {
                assert_eq!(label, None, "{}", row["id"]);
            } else if tags.0 != tags.1 {
                assert_eq!(label, Some(tags.0), "{}", row["id"]);
            }
            unread += usize::from(label.is_none());
        }
        assert_eq!(unread, if model == "deepseek" { 16 } else { 3 }, "{model}");
    }
}

#[test]
fn answers_without_ground_truth_are_read_at_the_documented_rates() {
    for (file, task, expected) in [
        ("severity", Task::Assess, 664),
        ("lines", Task::Locate, 94),
        ("rambling", Task::Detect, 399),
    ] {
        let Some(answers) = rows(&format!("answers/{file}.jsonl")) else { return };
        let read =
            answers.iter().filter(|row| read(task, &row["text"]).outcome == Outcome::Answered);
        assert_eq!(read.count(), expected, "{file}");
    }
}

/// Deleting the tags leaves free prose whose intended verdict is known.
#[test]
fn prose_seldom_reads_against_the_tag_it_came_with() {
    let tag = regex::Regex::new(r"<result>\s*(YES|NO)\s*</result>").unwrap();
    let [mut agreed, mut opposed, mut unread] = [0; 3];
    for model in ["claude", "deepseek", "gpt-4o", "qwen"] {
        let Some(answers) = rows(&format!("answers/pairvul-{model}.jsonl.gz")) else { return };
        // The rules were developed on the other three quarters.
        for row in answers.iter().skip(3).step_by(4) {
            let text = row["text"].as_str().unwrap();
            let [only] = &tag.captures_iter(text).collect::<Vec<_>>()[..] else { continue };
            match answer(Task::Detect, &tag.replace(text, ""), Ending::Finished, "").label {
                Some(label) if label == (&only[1] == "YES") => agreed += 1,
                Some(_) => opposed += 1,
                None => unread += 1,
            }
        }
    }
    println!("{agreed} agreed, {opposed} opposed, {unread} unread");
    assert!(opposed * 50 < agreed && unread * 4 < agreed);
}

/// The rules were developed on the even rows, counted from 0. The odd rows are held out.
#[test]
fn free_prose_is_seldom_unread_or_read_as_its_opposite() {
    let Some(answers) = rows("answers/prose.jsonl.gz") else { return };
    for (first_row, half) in ["development", "held out"].into_iter().enumerate() {
        // Each count is split by the authors' reading: safe, then vulnerable.
        let [mut all, mut unread, mut opposed] = [[0_usize; 2]; 3];
        for row in answers.iter().skip(first_row).step_by(2) {
            let vulnerable = row["authors_reading"] == 1;
            let label = read(Task::Detect, &row["text"]).label;
            all[usize::from(vulnerable)] += 1;
            unread[usize::from(vulnerable)] += usize::from(label.is_none());
            opposed[usize::from(vulnerable)] += usize::from(label == Some(!vulnerable));
        }
        println!("{half}: of {all:?}, {unread:?} unread and {opposed:?} opposed");
        let share = |counts: [usize; 2]| (counts[0] + counts[1]) as f64 / (all[0] + all[1]) as f64;
        assert!(share(unread) <= 0.06 && share(opposed) <= 0.044, "{half}");
    }
}

#[test]
fn real_cve_descriptions_are_seldom_trimmed() {
    let Some(samples) = rows("bigvul-vulnerable.jsonl.gz") else { return };
    let mut descriptions: Vec<&Value> = samples.iter().map(|row| &row["description"]).collect();
    descriptions.retain(|text| text.is_string());
    let words = |text: &str| text.split_whitespace().count();
    let mut trimmed = 0;
    for text in &descriptions {
        let read = read(Task::Describe, text);
        assert_eq!(read.outcome, Outcome::Answered, "{text}");
        trimmed += usize::from(words(&read.description.unwrap()) < words(text.as_str().unwrap()));
    }
    assert!(trimmed * 100 <= descriptions.len(), "{trimmed} of {}", descriptions.len());
}
