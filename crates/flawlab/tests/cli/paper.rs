//! `--name`, `--metrics` and `--figure`.

use serde_json::json;

use crate::lab::*;

const MODELS: &str = "--model null:tokens --model null:length";

#[test]
fn a_name_stands_everywhere_and_can_change_without_a_new_run() {
    let lab = Lab::new();
    lab.write("yes.txt", "1\n".repeat(20));
    let models = "--model file:yes.txt --model null:length --out run";
    let report = lab.eval(&format!("{models} --name 'GPT/4o (old)' --name Length"));
    assert_eq!(of_results(&report, "name"), ["GPT/4o (old)", "Length"]);
    assert_eq!(of_results(&report, "model"), ["file:yes.txt", "null:length"]);
    assert_eq!(report["comparisons"][0]["b_name"], "Length");
    for flags in ["", "--full", "--format markdown", "--format latex", "--figure pair-outcomes"] {
        let text = lab.run(&format!("report run {flags}")).exits(0).out;
        assert!(text.contains("GPT/4o (old)") && !text.contains("file:yes.txt"), "{flags}: {text}");
    }
    assert_eq!(json_lines(&lab.run("report run --format samples").out)[0]["name"], "GPT/4o (old)");

    assert_eq!(of_results(&lab.eval(models), "name")[1], "Length");
    lab.eval(&format!("{models} --name A --name B"));
    assert_eq!(of_results(&lab.json("report run --name C --name D"), "name"), ["C", "D"]);
    assert_eq!(of_results(&lab.json("report run"), "name"), ["A", "B"]);
    lab.run("report run --name C").exits(2).says("file:yes.txt, null:length");
    lab.run(&format!("{EVAL} {models} --name A")).exits(2).says("one for each");
    lab.run(&format!("{EVAL} {models} --name A --name null:all")).exits(2).says("--name");
}

#[test]
fn in_a_study_each_name_goes_with_its_model() {
    let lab = Lab::new();
    let step = "[eval.test]\nmodel = ['null:tokens', 'null:length']\nresamples = 100\nname = ";
    lab.write("study.toml", format!("{step}['Tokens', 'Length']"));
    assert_eq!(of_results(&lab.json("study study.toml"), "name"), ["Tokens", "Length"]);
    lab.write("study.toml", format!("{step}['Tokens']"));
    lab.run("study study.toml").exits(2).says("study.toml:4");
}

#[test]
fn metrics_choose_the_columns_and_a_wrong_one_is_refused() {
    let lab = Lab::new();
    let report = lab.eval(&format!("{MODELS} --out run"));
    let csv =
        lab.run("report run --resamples 100 --format csv --metrics F1,flag-rate").exits(0).out;
    let rows = Vec::from_iter(csv.lines().map(|line| Vec::from_iter(line.split(','))));
    assert_eq!(rows[0][6..10], ["f1", "f1_low", "f1_high", "flag_rate"]);
    assert_eq!(
        json!(rows[1][6].parse::<f64>().unwrap()),
        report["results"][0]["metrics"]["f1"]["value"]
    );
    assert_eq!(rows.len(), 3);
    lab.run("report run --metrics f2 -o table.tex").exits(2).says("no result has `f2`");
    lab.run("report run --metrics f1 -o page.html").exits(2).says("no effect on the format html");
    assert!(!lab.path("table.tex").exists());
}

#[test]
fn a_figures_file_is_what_its_ending_says() {
    let lab = Lab::new();
    lab.eval(&format!("{MODELS} --out run"));
    for (file, start) in [("map.svg", "<?xml"), ("map.PDF", "%PDF")] {
        lab.run(&format!("report run --figure detector-map -o {file}"))
            .exits(0)
            .says("for its caption");
        assert!(std::fs::read(lab.path(file)).unwrap().starts_with(start.as_bytes()));
    }
    lab.run("report run --figure detector-map -o map.jpg").exits(2).says(".svg or .pdf or .png");
    lab.run("report run --figure map -o other.pdf")
        .exits(2)
        .says("it has detector-map, pair-outcomes");
    lab.run("report run -o other.pdf").exits(2);
    // Unicode has no letter at this code point, so no font has one.
    lab.run("report run --figure detector-map --name A\u{50000} --name B -o other.pdf")
        .exits(2)
        .says("no installed font");
    assert!(!lab.path("other.pdf").exists());
}

#[test]
fn the_caption_counts_what_was_scored_and_cites_only_what_was_used() {
    let lab = Lab::new();
    lab.write_lines("not-bigvul.jsonl", functions(10));
    lab.write_lines("half.jsonl", (0..5).map(|n| json!({"id": format!("id{n}"), "label": 1})));
    lab.json("eval --data not-bigvul.jsonl --model file:half.jsonl --name α≥1 --out run");
    let table = |flags| lab.run(&format!("report run --format latex {flags}")).exits(0).out;
    assert!(table("").contains("n = 10 in 10 groups"));
    let dropped = table("--missing drop");
    assert!(
        dropped.contains("n = 5 in at most 10 groups") && !dropped.contains("fan2020"),
        "{dropped}"
    );
    assert!(dropped.contains("{$\\alpha$$\\geq$1} &"), "{dropped}");
}
