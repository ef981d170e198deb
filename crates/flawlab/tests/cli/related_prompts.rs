//! `eval --related`: what prompts show, and what the report makes of it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::*;

/// Writes pairs in which each function has three callees of its own, the second of them long.
fn lab_with_related(count: usize) -> Lab {
    let lab = Lab::new();
    let row = |(n, mut row): (usize, Value)| {
        let callee = |(rank, calls): (usize, usize)| {
            let name = format!("helper_{n}_{rank}");
            let text =
                format!("void {name}(void) {{ /* NOTE */ {}}}", "step(); ".repeat(calls + n % 3));
            json!({"role": "callee", "name": name, "file": "lib.c", "text": text})
        };
        row["related"] = [4, 150, 9].into_iter().enumerate().map(callee).collect();
        row["fixed"] = json!(
            row["fixed"]
                .as_str()
                .unwrap()
                .replace("strlcpy", &format!("{}strlcpy", "check(); ".repeat(30)))
        );
        row
    };
    lab.write_lines("data.jsonl", functions(count).into_iter().enumerate().map(row));
    lab
}

/// Each prompt by its sample's id and its variant.
fn prompts(lab: &Lab, flags: &str) -> BTreeMap<(String, String), String> {
    let server = Server::saying("No");
    let shown = lab
        .run(&format!(
            "{EVAL} {} --shots 0 --related compare --show-prompts {flags}",
            server.model()
        ))
        .exits(0);
    let text = |row: &Value, key: &str| row[key].as_str().unwrap_or_default().to_owned();
    json_lines(&shown.out)
        .iter()
        .map(|row| ((text(row, "id"), text(row, "variant")), text(row, "prompt")))
        .collect()
}

#[test]
fn both_halves_get_the_same_code_the_control_as_much_and_the_function_stays_whole() {
    let lab = lab_with_related(12);
    for (flags, ranks) in [("", "012"), ("--related-bytes 400", "02"), ("--max-input 600", "02")] {
        let prompts = prompts(&lab, flags);
        for n in 0..12 {
            let added = |id: String, variant: &str| {
                let (alone, with) =
                    (&prompts[&(id.clone(), String::new())], &prompts[&(id, variant.to_owned())]);
                let question = &alone[alone.find("Does the").unwrap()..];
                with.strip_suffix(question).unwrap().to_owned()
            };
            let [related, unrelated] = ["related", "unrelated"].map(|variant| {
                assert_eq!(
                    added(format!("id{n}"), variant),
                    added(format!("id{n}:fixed"), variant)
                );
                added(format!("id{n}"), variant)
            });
            let shown = String::from_iter(
                "012".chars().filter(|rank| related.contains(&format!("helper_{n}_{rank}"))),
            );
            assert_eq!(shown, ranks, "{flags}");
            assert!(!related.contains("NOTE") && !unrelated.contains(&format!("helper_{n}_")));
            assert!(related.len().abs_diff(unrelated.len()) * 10 <= related.len());
        }
    }
}

#[test]
fn a_single_pair_still_has_a_control_and_a_template_chooses_the_place() {
    let lab = lab_with_related(1);
    lab.write("mine.toml", "detect = 'Bad? {code} <{related}>'");
    let prompts = prompts(&lab, "--prompts mine.toml");
    let [alone, related, unrelated] = ["", "related", "unrelated"]
        .map(|variant| &prompts[&("id0".to_owned(), variant.to_owned())]);
    assert!(
        alone.contains("<>") && related.contains("<Other code") && !unrelated.contains("helper")
    );
    assert!(related.len().abs_diff(unrelated.len()) * 10 <= related.len());
}

#[test]
fn the_report_tells_help_from_length() {
    type Sees = fn(&str) -> bool;
    let has_own_helper: Sees = |prompt| {
        let number = prompt.split("void copy").nth(1).unwrap().split('(').next().unwrap();
        prompt.contains(&format!("helper_{number}_"))
    };
    let cases: [(Sees, &str); 4] = [
        (has_own_helper, "helps beyond its length"),
        (|prompt| prompt.contains("helper"), "helps no more than its length"),
        (|prompt| !prompt.contains("helper"), "hurts"),
        (|_| true, "does not clearly help"),
    ];
    for (sees, verdict) in cases {
        let server = Server::new(move |_, request| {
            reply(if sees(question(request)) && question(request).contains("strcpy") {
                "Yes"
            } else {
                "No"
            })
        });
        let lab = lab_with_related(20);
        let report = lab.eval(&format!("{} --shots 0 --related compare -o run", server.model()));
        assert_eq!(
            of_results(&report, "variant"),
            [Value::Null, json!("related"), json!("unrelated")]
        );
        assert_eq!(report["related"][0]["verdict"], verdict);
        assert_eq!(report["related"][0]["helps"], verdict == "helps beyond its length");
        assert!(!warns(&report, "leak") && lab.run("report run").exits(0).out.contains(verdict));
    }
}

#[test]
fn related_code_that_gives_the_label_away_is_reported() {
    let lab = Lab::new();
    let row = |n: usize| {
        let related =
            json!([{"role": "macro", "text": format!("#define {} {n}", ["RISKY", "CALM"][n % 2])}]);
        json!({"code": format!("int f{n}(void) {{ return g{n}(); }}"), "label": n % 2, "related": related.to_string()})
    };
    lab.write_lines("data.jsonl", (0..40).map(row));
    let server = Server::saying("No");
    let report = lab.eval(&format!("{} --related on", server.model()));
    assert!(warns(&report, "sees only the related code (null:related)"), "{}", report["warnings"]);
}

#[test]
fn the_flag_is_refused_where_it_would_do_nothing() {
    let (lab, server) = (Lab::new(), Server::saying("No"));
    lab.run(&format!("{EVAL} {} --related on", server.model())).exits(2).says("data mine");
    lab_with_related(4)
        .run(&format!("{EVAL} --model null:all --related on"))
        .exits(2)
        .says("--related has no effect");
}
