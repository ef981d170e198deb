//! `flawlab data`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::*;

#[test]
fn stats_count_rows_kept_and_dropped() {
    let lab = Lab::new();
    lab.write("odd.csv", "Text;Bad\nint a;TRUE\n ;FALSE\nint b;FALSE\n");
    let stats = lab.json("data stats odd.csv --map code=Text,label=Bad");
    assert_eq!(["rows", "samples", "vulnerable", "pairs"].map(|key| &stats[key]), [3, 2, 1, 0]);
    assert_eq!(stats["dropped"].as_object().unwrap().values().collect::<Vec<_>>(), [1]);
}

#[test]
fn convert_moves_lines_with_their_text_and_records_what_it_did() {
    let lab = Lab::new();
    lab.run("data convert data.jsonl --paired --normalize full -o out.jsonl").exits(0);
    let rows = json_lines(&lab.read("out.jsonl"));
    assert_eq!(
        (rows.len(), &rows[0]["lines"], &rows[1]["id"]),
        (20, &json!([2]), &json!("id0:fixed"))
    );
    let hash = lab.json("data stats data.jsonl")["files"][0]["sha256"].as_str().unwrap().to_owned();
    let provenance = lab.read("out.jsonl.provenance.json");
    assert!(provenance.contains(&hash) && provenance.contains("normalize full"));
    lab.run("data convert data.jsonl -o ./data.jsonl").exits(2).says("overwrite");
}

#[test]
fn only_a_random_split_cuts_groups_and_check_names_them() {
    let lab = Lab::new();
    let mut rows = functions(200);
    for (n, row) in rows.iter_mut().enumerate() {
        row["cve"] = json!(format!("CVE-2020-{}", 1000 + n / 4));
    }
    lab.write_lines("data.jsonl", rows);
    let placements = |by: &str| {
        lab.run(&format!("data split data.jsonl --by {by} -o {by}.jsonl")).exits(0);
        let place = |row: &Value| format!("{} {}", row["cve"], row["split"]);
        json_lines(&lab.read(&format!("{by}.jsonl")))
            .iter()
            .map(place)
            .collect::<BTreeSet<_>>()
            .len()
    };
    assert!(placements("group") == 50 && placements("random") > 50);
    let crossing = |by| {
        lab.json(&format!("data check {by}.jsonl"))["leaks"]["ids"]["cves"]
            .as_array()
            .unwrap()
            .len()
    };
    assert!(crossing("group") == 0 && crossing("random") > 0);
}

#[test]
fn pool_removes_duplicates_and_sets_contradictions_aside() {
    let lab = Lab::new();
    let row = |(code, label)| json!({"code": code, "label": label});
    lab.write_lines("a.jsonl", [("int same;", 1), ("int disputed;", 1), ("int a;", 0)].map(row));
    lab.write_lines(
        "b.jsonl",
        [("int  same; // again", 1), ("int disputed;", 0), ("int b;", 0)].map(row),
    );
    let check = lab.json("data check a.jsonl b.jsonl");
    assert_eq!(["bodies", "across_datasets"].map(|key| &check["contradictions"][key]), [1, 1]);
    lab.run("data pool a.jsonl b.jsonl -o all.jsonl").exits(0);
    assert_eq!(
        ["all.jsonl", "all.contradictions.jsonl"].map(|name| lab.read(name).lines().count()),
        [3, 2]
    );
}

#[test]
fn data_sets_go_by_their_last_name_unless_two_share_it() {
    let lab = Lab::new();
    for (number, name) in ["x/a.jsonl", "x/b.jsonl", "y/b.jsonl"].into_iter().enumerate() {
        std::fs::create_dir_all(lab.path(name).parent().unwrap()).unwrap();
        lab.write_lines(name, [json!({"code": format!("int n{number};")})]);
    }
    lab.run("data pool x/a.jsonl x/b.jsonl y/b.jsonl -o all.jsonl").exits(0);
    let rows = json_lines(&lab.read("all.jsonl"));
    let ids: Vec<_> = rows.iter().map(|row| &row["id"]).collect();
    assert_eq!(ids, ["a.jsonl:1", "x/b.jsonl:1", "y/b.jsonl:1"]);
    let check = lab.json("data check x/ x/a.jsonl");
    assert_eq!(check["duplicates"]["ids"]["exact"], json!([["x:a.jsonl:1", "a.jsonl:1"]]));
    lab.run("data check x/a.jsonl ./x/a.jsonl").exits(2).says("twice");
}

#[test]
fn no_output_replaces_a_file_that_is_read() {
    let lab = Lab::new();
    lab.write("all.contradictions.jsonl", lab.read("data.jsonl"));
    lab.run("data convert . -o data.jsonl").exits(2).says("overwrite");
    lab.run("data pool all.contradictions.jsonl -o all.jsonl").exits(2).says("overwrite");
    lab.run("data pool data.jsonl -o all.jsonl").exits(0);
    assert_eq!(lab.read("all.contradictions.jsonl"), lab.read("data.jsonl"));
}

#[test]
fn a_pool_without_contradictions_removes_those_of_the_last() {
    let lab = Lab::new();
    let row = |(code, label)| json!({"code": code, "label": label});
    lab.write_lines("a.jsonl", [("int a;", 1), ("int a;", 0), ("int b;", 0)].map(row));
    for (source, is_written) in [("a.jsonl", true), ("data.jsonl", false)] {
        lab.run(&format!("data pool {source} -o all.jsonl")).exits(0);
        assert_eq!(lab.path("all.contradictions.jsonl").exists(), is_written);
    }
}

#[test]
fn samples_on_stdout_stand_alone_and_none_is_normalised_away() {
    let lab = Lab::new();
    let stdout = |arguments| {
        let output = lab.command(&format!("data {arguments} -o /dev/stdout")).output().unwrap();
        json_lines(&String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(stdout("split data.jsonl").len(), 10);
    lab.write_lines("a.jsonl", [json!({"code": "// gone"})]);
    assert_eq!(stdout("convert a.jsonl --normalize full --json")[0]["code"], "// gone");
}
