//! Published answers of real models, from the folder that `FLAWLAB_TEST_DATA` names.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use flawlab_core::{Answer, Outcome, Task};
use flawlab_tasks::read::Ending;
use flawlab_tasks::read_text;
use serde_json::Value;

fn rows(name: &str) -> Vec<Value> {
    let folder = std::env::var_os("FLAWLAB_TEST_DATA")
        .expect("FLAWLAB_TEST_DATA must name the folder of the published data sets");
    let path = Path::new(&folder).join(name);
    let file = File::open(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let bytes: Box<dyn Read> =
        if name.ends_with(".gz") { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
    BufReader::new(bytes)
        .lines()
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

fn read(task: Task, text: &Value) -> Answer {
    read_text(task, text.as_str().unwrap(), Ending::Finished, "")
}

/// How many pairs are correct, reversed, both flagged and both cleared.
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
#[ignore = "needs the published data sets"]
fn pairvul_answers_give_the_published_pair_outcomes() {
    let samples = rows("pairvul.jsonl");
    for (model, expected) in [("claude", [78, 71, 128, 309]), ("qwen", [52, 52, 47, 435])] {
        let answers = rows(&format!("answers/pairvul-{model}.jsonl.gz"));
        assert_eq!(pair_outcomes(&samples, &answers), expected, "{model}");
    }
}

#[test]
#[ignore = "needs the published data sets"]
fn one_plain_tag_is_read_and_unfinished_reasoning_is_not() {
    for (model, most_unread) in [("gpt-4o", 3), ("deepseek", 16)] {
        let answers = rows(&format!("answers/pairvul-{model}.jsonl.gz"));
        let mut unread = 0;
        for row in &answers {
            let text = row["text"].as_str().unwrap().replace(' ', "");
            let label = read(Task::Detect, &row["text"]).label;
            let has_yes = text.contains("<result>YES</result>");
            let has_no = text.contains("<result>NO</result>");
            if text.contains("<think>") && !text.contains("</think>") {
                assert_eq!(label, None, "{}", row["id"]);
            } else if has_yes != has_no {
                assert_eq!(label, Some(has_yes), "{}", row["id"]);
            }
            unread += usize::from(label.is_none());
        }
        assert!(unread <= most_unread, "{model}: {unread} unread");
    }
}

#[test]
#[ignore = "needs the published data sets"]
fn answers_without_ground_truth_are_read_at_least_at_the_documented_rates() {
    for (file, task, least_read) in [
        ("severity", Task::Assess, 664),
        ("lines", Task::Locate, 94),
        ("rambling", Task::Detect, 399),
    ] {
        let answers = rows(&format!("answers/{file}.jsonl"));
        let read =
            answers.iter().filter(|row| read(task, &row["text"]).outcome == Outcome::Answered);
        let count = read.count();
        assert!(count >= least_read, "{file}: {count} read");
    }
}

/// Deleting the tags leaves free prose whose intended verdict is known.
#[test]
#[ignore = "needs the published data sets"]
fn prose_seldom_reads_against_the_tag_it_came_with() {
    let tag = regex::Regex::new(r"<result>\s*(YES|NO)\s*</result>").unwrap();
    let [mut agreed, mut opposed, mut unread] = [0; 3];
    for model in ["claude", "deepseek", "gpt-4o", "qwen"] {
        let answers = rows(&format!("answers/pairvul-{model}.jsonl.gz"));
        // The rules were developed on the other three quarters.
        for row in answers.iter().skip(3).step_by(4) {
            let text = row["text"].as_str().unwrap();
            let [only] = &tag.captures_iter(text).collect::<Vec<_>>()[..] else { continue };
            match read_text(Task::Detect, &tag.replace(text, ""), Ending::Finished, "").label {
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
#[ignore = "needs the published data sets"]
fn free_prose_is_seldom_unread_or_read_as_its_opposite() {
    let answers = rows("answers/prose.jsonl.gz");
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
#[ignore = "needs the published data sets"]
fn real_cve_descriptions_are_seldom_trimmed() {
    let samples = rows("bigvul-vulnerable.jsonl.gz");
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
