//! The library, the completions and the man pages.

use flawlab::{Answer, Error, Evaluation, Report, Task};

use crate::lab::*;

#[test]
fn a_function_of_the_library_stands_in_one_table_with_the_commands_runs() {
    let lab = Lab::new();
    let data = lab.path("data.jsonl").display().to_string();
    let detecting = Evaluation::new(&data, Task::Detect).paired();
    let rule = |code: &str| {
        if code.contains("copy3") {
            Answer::score(f64::NAN)
        } else {
            Answer::verdict(code.contains("strcpy"))
        }
    };
    let report = detecting.run("rule", lab.path("library"), rule).unwrap();
    let scores = &report.results()[0];
    assert_eq!((scores.metrics["net"].value, scores.outcomes["unparsable"]), (Some(0.9), 2));
    let retrained = detecting.run("rule", lab.path("library"), |_| Answer::verdict(true));
    assert!(retrained.unwrap_err().to_string().contains("is not the model that gave"));
    assert!(matches!(
        detecting.limit(4).run("rule", lab.path("library"), rule),
        Err(Error::Invalid(_))
    ));

    lab.eval("--model null:none --out command");
    let both = lab.json("report library command");
    assert!(
        both["comparisons"][0]["a"] == "rule" && !warns(&both, "differ"),
        "{}",
        both["warnings"]
    );
    assert_eq!(
        Report::open([lab.path("library"), lab.path("command")]).unwrap().results().len(),
        2
    );

    // The flaw is on the fourth line, which is the second that a model sees.
    let located = Evaluation::new(data, Task::Locate)
        .run("second", lab.path("lines"), |_| Answer::lines([2]));
    assert_eq!(located.unwrap().results()[0].metrics["f1"].value, Some(1.0));
}

#[test]
fn completions_and_man_pages_know_every_command() {
    let lab = Lab::new();
    assert!(lab.run("completions bash").exits(0).out.contains("--draft-model"));
    assert!(lab.run("man").exits(0).out.contains("flawlab\\-study"));
    lab.run("man -o man").exits(0);
    assert!(lab.read("man/flawlab-audit-run.1").contains("\\-\\-sandbox"));
}

#[test]
fn the_starter_set_has_a_name_and_both_spellings_of_the_output_work() {
    let lab = Lab::new();
    assert_eq!(lab.json("data stats starter")["pairs"], 48);
    lab.json("data split starter --out split.jsonl");
    lab.json("eval --data split.jsonl --model null:all -o run");
    assert!(lab.path("run/manifest.json").exists());
}
