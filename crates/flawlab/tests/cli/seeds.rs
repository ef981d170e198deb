//! Results that differ only by seed.

use serde_json::{Value, json};

use crate::lab::*;

/// Evaluates, under `name`, answers that are right on so many of 200 pairs, and flag the others whole.
fn evaluate(lab: &Lab, name: &str, seed: u32, right: usize, flags: &str) -> String {
    let answers = (0..200).flat_map(|n| {
        [
            json!({"id": format!("id{n}"), "label": 1}),
            json!({"id": format!("id{n}:fixed"), "label": u8::from(n >= right)}),
        ]
    });
    let run = format!("{name}{seed}");
    lab.write_lines(&format!("{run}.jsonl"), answers);
    lab.eval(&format!("--model file:{run}.jsonl --name {name} --seed {seed} --out {run} {flags}"));
    run
}

fn on_net<'a>(report: &'a Value, key: &str) -> Vec<&'a Value> {
    report[key].as_array().unwrap().iter().filter(|it| it["metric"] == "net").collect()
}

#[test]
fn a_lead_that_one_lucky_seed_gives_is_not_called_clear() {
    let lab = Lab::new();
    lab.write_lines("data.jsonl", functions(200));
    let seeds = [("wild", [40, 100, 190]), ("calm", [78, 80, 82]), ("weak", [10, 12, 14])];
    let runs = seeds.map(|(name, rights)| {
        Vec::from_iter((1..).zip(rights).map(|(seed, right)| evaluate(&lab, name, seed, right, "")))
            .join(" ")
    });
    let command = format!("report {} --resamples 200", runs.join(" "));
    let report = lab.json(&command);

    let wild = &report["summaries"][0];
    assert_eq!(
        [&wild["name"], &wild["seeds"], &wild["data"]],
        [&json!("wild"), &json!([1, 2, 3]), &json!("data.jsonl")]
    );
    let [mean, sd] = ["mean", "sd"].map(|key| wild["metrics"]["net"][key].as_f64().unwrap());
    assert!((mean - 0.55).abs() < 1e-9 && (sd - 0.1425_f64.sqrt()).abs() < 1e-9, "{wild}");
    assert!(on_net(&report, "comparisons").iter().any(|it| it["a_name"] == "wild"
        && it["b_name"] == "calm"
        && it["holm_p"].as_f64() < Some(0.001)));
    let is_clear = |it: &Value| it["holm_p"].as_f64().unwrap() < 0.05;
    assert_eq!(
        Vec::from_iter(on_net(&report, "summary_comparisons").into_iter().map(is_clear)),
        [false, false, true]
    );
    assert!(!warns(&report, "they differ in seed"));

    let text = lab.run(&command).exits(0).out;
    assert!(
        text.contains("3 seeds") && text.contains("± 0.377") && text.lines().count() <= 30,
        "{text}"
    );
    assert!(lab.run(&format!("{command} --format latex")).out.contains("$\\pm$ 0.377"));
}

#[test]
fn runs_that_differ_in_more_than_the_seed_stay_apart() {
    let lab = Lab::new();
    lab.write_lines("data.jsonl", functions(200));
    evaluate(&lab, "m", 1, 50, "");
    evaluate(&lab, "m", 2, 60, "--normalize none");
    evaluate(&lab, "other", 3, 70, "");
    assert!(lab.json("report m1 m2 other3 --resamples 100")["summaries"].is_null());
}

#[test]
fn models_that_are_trained_and_split_by_other_seeds_are_averaged() {
    let lab = Lab::new();
    lab.write(
        "study.toml",
        "[defaults]\nresamples = 100\n\
         [split.parts]\ndata = 'starter'\nseed = [4, 5]\nby = ['group', 'random']\n\
         [train.net]\ndata = '@parts'\nmethod = 'devign'\nwidth = 8\nepochs = 1\nseed = [4, 5]\n\
         [eval.test]\ndata = '@parts'\nmodel = '@net'\n",
    );
    let report = lab.json("study study.toml");
    let summaries = report["summaries"].as_array().unwrap();
    assert_eq!((report["results"].as_array().unwrap().len(), summaries.len()), (4, 2));
    for summary in summaries {
        assert_eq!(summary["seeds"], json!([4, 5]));
        assert!(summary["name"].as_str().unwrap().contains('*'), "{summary}");
    }
    let paper = std::fs::read_to_string(lab.path("flawlab-runs/study/report.md")).unwrap();
    assert!(paper.contains("training seed 4 or 5"), "{paper}");
}

#[test]
fn files_with_one_name_are_one_method_in_tables_and_figures() {
    let lab = Lab::new();
    for (file, answers) in [("a", "1\n1\n"), ("b", "1\n0\n"), ("c", "0\n1\n"), ("d", "0\n0\n")] {
        lab.write(&format!("{file}.txt"), answers.repeat(10));
    }
    let models = "--model file:a.txt --model file:b.txt --model file:c.txt --model file:d.txt";
    let report = lab.eval(&format!("{models} --name M --name M --name M --name N --out run"));
    let [summary] = &report["summaries"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(summary["variant"].is_null());
    let interval =
        |metric: &str| ["low", "high"].map(|end| summary["metrics"][metric][end].clone());
    assert_eq!(
        (interval("f1"), interval("net")),
        ([0.0, 1.0].map(Value::from), [-1.0, 1.0].map(Value::from))
    );
    for figure in ["detector-map", "pair-outcomes", "differences-in-net"] {
        let drawn = lab.run(&format!("report run --figure {figure}")).exits(0).says("over seeds");
        assert!(!drawn.out.contains(".txt"), "{figure}");
    }
}

#[test]
fn one_name_does_not_make_two_known_models_one() {
    let lab = Lab::new();
    lab.eval("--model null:tokens --name X --seed 1 --out one");
    lab.eval("--model null:length --name X --seed 2 --out two");
    assert!(lab.json("report one two --resamples 100")["summaries"].is_null());
}
