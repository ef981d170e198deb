//! Builds runs in memory, and scores them.

use flawlab_core::{Answer, Sample, Task, Variant};
use flawlab_run::{Case, Record, Run, Series, SeriesKey};
use flawlab_score::{Metrics, Report, Scored};

pub fn case(task: Task, number: usize, sample: Sample) -> Case {
    let sample = Sample { id: format!("s{number}"), code: format!("f{number}"), ..sample };
    Case {
        normalized: sample.code.clone(),
        sample,
        group: number as u32,
        tasks: vec![task],
        ..Case::default()
    }
}

/// Each sample is a group of its own.
pub fn labelled(labels: impl IntoIterator<Item = bool>) -> Vec<Case> {
    let sample = |label| Sample { label: Some(label), ..Sample::default() };
    labels
        .into_iter()
        .enumerate()
        .map(|(number, label)| case(Task::Detect, number, sample(label)))
        .collect()
}

/// The vulnerable half comes first.
pub fn pairs(count: usize) -> Vec<Case> {
    let mut cases = labelled([true, false].repeat(count));
    for (number, case) in cases.iter_mut().enumerate() {
        (case.group, case.sample.pair) = (number as u32 / 2, Some(format!("p{}", number / 2)));
    }
    cases
}

pub fn function(number: usize, length: u32, flawed: Vec<u32>) -> Case {
    Case {
        line_map: (1..=length).collect(),
        ..case(Task::Locate, number, Sample { lines: flawed, ..Sample::default() })
    }
}

pub fn verdict(flagged: bool) -> Answer {
    Answer { label: Some(flagged), ..Answer::default() }
}

/// Verdicts for so many correct, reversed, both flagged and both cleared pairs.
pub fn outcomes(counts: [usize; 4]) -> Vec<Answer> {
    let kinds = [[true, false], [false, true], [true, true], [false, false]];
    kinds
        .into_iter()
        .zip(counts)
        .flat_map(|(kind, count)| kind.repeat(count))
        .map(verdict)
        .collect()
}

/// Each model answers the cases in order. Those named `null:` are baselines.
pub fn run(cases: Vec<Case>, models: Vec<(&str, Vec<Answer>)>) -> Run {
    let mut run = Run { name: "run".into(), cases, ..Run::default() };
    for (model, answers) in models {
        let key = SeriesKey {
            model: model.into(),
            task: run.cases[0].tasks[0],
            variant: Variant::default(),
        };
        let record = |(case, answer): (&Case, Answer)| Record {
            id: case.sample.id.clone(),
            key: key.clone(),
            repeat: 0,
            time: None,
            answer,
        };
        run.records.extend(run.cases.iter().zip(answers).map(record));
        let baseline = model.starts_with("null:");
        run.manifest.series.push(Series { named: !baseline, baseline, ..Series::named(key) });
    }
    run
}

pub fn score(runs: &[Run]) -> Report {
    flawlab_score::score(runs, 400)
}

pub fn result_of(cases: Vec<Case>, answers: Vec<Answer>) -> Scored {
    score(&[run(cases, vec![("model", answers)])]).results.remove(0)
}

#[track_caller]
pub fn assert_metrics(metrics: &Metrics, expected: &[(&str, f64)]) {
    for &(name, value) in expected {
        let found = metrics.value(name);
        assert!(
            found.is_some_and(|found| (found - value).abs() < 1e-7),
            "{name} is {found:?}, not {value}"
        );
    }
}
