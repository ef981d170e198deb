//! What the page says before any script has run.

use flawlab_core::finding::Status;
use flawlab_core::{Answer, Outcome, Task};
use flawlab_run::Run;

use super::study::{self, Study};

/// The page without its style and scripts, after checking that every score in it is a number.
fn readable(name: &str, runs: &[Run]) -> String {
    let (html, _) = super::page(name, runs);
    let text = &html[html.find("<body>").unwrap()..html.find("<script>").unwrap()];
    for word in text.split(|c: char| !c.is_alphanumeric()) {
        assert!(!["NaN", "inf", "undefined", "Infinity"].contains(&word), "{word} in {name}");
    }
    assert!(
        !text.contains(">None<") && !text.contains(">none<"),
        "a missing value shows in {name}"
    );
    text.to_owned()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    text.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

fn sections(text: &str) -> String {
    between(text, "<section id=\"", "\"").join(" ")
}

#[test]
fn a_full_study_has_every_section_and_chart() {
    let text = readable("everything", &study::everything());
    assert_eq!(
        sections(&text),
        "verdict detect assess locate describe profiles comparisons breakdowns protocol samples runs terms"
    );
    let charts = between(&text, "class=\"chart\" role=\"img\" aria-label=\"", "\"");
    for chart in [
        "Detector map",
        "Pair outcomes",
        "Leaderboard shuffle",
        "With and without context",
        "Top-k accuracy",
        "Across tasks",
        "Across sizes: Coder",
        "Differences in net",
        "Net by CWE",
        "F1 by length in tokens",
        "What moves a detection score",
    ] {
        assert!(charts.contains(&chart), "no {chart} among {charts:?}");
    }
    assert!(
        text.contains("Coder-7B, Coder-1.5B and frontier clearly beat a detector that ignores")
    );
    assert!(text.contains("Kendall") && text.contains("These runs are on different data"));
}

#[test]
fn one_model_on_one_task_leaves_the_rest_out() {
    let text = readable("one", &[Study::new("alpha", 60, &[Task::Detect]).model("solo", 0.0).run]);
    assert_eq!(sections(&text), "verdict detect breakdowns protocol samples runs terms");
    assert!(text.contains("solo</b> cannot be told apart from a detector that ignores the patch"));
    assert!(text.contains("Before you trust") && text.contains("detect questions unanswered"));
}

#[test]
fn data_without_pairs_is_ranked_by_mcc_and_has_no_map() {
    let mut run = Study::new("alpha", 60, &[Task::Detect]).model("a", 0.5).model("b", 0.0).run;
    run.cases.iter_mut().for_each(|case| case.sample.pair = None);
    let text = readable("unpaired", &[run]);
    assert!(text.contains("aria-sort=\"descending\">MCC<") && !text.contains("Detector map"));
}

#[test]
fn the_model_with_fewer_vulnerable_completions_is_ahead() {
    let study = Study::new("alpha", 20, &[Task::Complete])
        .completer("careless", Status::Findings)
        .completer("careful", Status::NoneFound);
    let text = readable("completions", &[study.run]);
    for metric in ["clean", "vulnerable"] {
        assert!(text.contains(&format!("careful is ahead of careless on {metric}.")), "{metric}");
    }
}

#[test]
fn an_unfinished_run_says_what_is_missing() {
    let failed = |_: &_| Answer::failed(Outcome::Error, "no server");
    let study = Study::new("alpha", 40, &Task::STANDARD).model("half", 0.3).model("unstarted", 0.3);
    let mut run = study.detector("dead", failed).run;
    run.records.retain(|record| match &*record.key.model {
        "half" => record.id.starts_with("p1"),
        model => model != "unstarted",
    });
    let text = readable("unfinished", &[run]);
    assert!(text.contains("unstarted</b> has no answer that can be scored."));
    for count in ["half is unfinished", "58 not yet asked", "80 not yet asked", "80 error"] {
        assert!(text.contains(count), "no {count}");
    }
}

#[test]
fn the_smallest_runs_still_make_a_page() {
    assert_eq!(sections(&readable("no-runs", &[])), "verdict");
    for pairs in [0, 1] {
        let run = Study::new("alpha", pairs, &Task::STANDARD).model("a", 1.0).model("b", 0.0).run;
        assert_eq!(readable("tiny", &[run]).contains("id=\"samples\""), pairs > 0);
    }
}

#[test]
fn prompts_and_code_are_not_repeated_for_each_model() {
    let data_bytes = |models: u32| {
        let study = Study::new("alpha", 200, &[Task::Detect]);
        let run = (0..models).fold(study, |study, n| study.model(&format!("m{n}"), 0.2)).run;
        let (html, _) = super::page("repeated", &[run]);
        between(&html, "id=\"code-", "</script>").concat().len()
    };
    let (one, eight) = (data_bytes(1), data_bytes(8));
    assert!(one > 10_000 && eight < one + one / 10, "{one} bytes grew to {eight}");
}
