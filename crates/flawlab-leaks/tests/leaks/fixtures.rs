//! Generated samples in which nothing predicts the label until a test plants it.

use flawlab_core::{Sample, seed};
use flawlab_leaks::{Check, Checker};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

/// A function that resembles no other number's.
pub fn function(number: usize) -> String {
    let mut stream = seed::stream(number as u64, &["function"]);
    let lines = stream.random_range(4..12);
    let mut name =
        || String::from_iter([0; 2].map(|_| char::from(stream.random_range(b'g'..=b'z'))));
    let head = format!("int {}_fn(void)\n{{\n", name());
    let body: String =
        (0..lines).map(|_| format!("\t{} = {}({});\n", name(), name(), name())).collect();
    format!("{head}{body}\treturn 0;\n}}")
}

pub fn sample(id: &str, code: impl Into<String>, label: bool) -> Sample {
    Sample { id: id.into(), code: code.into(), label: Some(label), ..Sample::default() }
}

/// Unrelated samples with ids from `0`, the even ones vulnerable.
pub fn plain(count: usize) -> Vec<Sample> {
    (0..count)
        .map(|number| sample(&number.to_string(), function(number), number % 2 == 0))
        .collect()
}

/// Plain samples, the vulnerable ones with their code changed by `plant`.
pub fn planted(count: usize, plant: impl Fn(&str) -> String) -> Vec<Sample> {
    let mut samples = plain(count);
    samples.iter_mut().step_by(2).for_each(|sample| sample.code = plant(&sample.code));
    samples
}

/// A function and a fix that adds a check.
pub fn pair(name: &str, number: usize) -> [Sample; 2] {
    let flawed = function(number);
    let fixed = flawed.replace("\treturn", "\tcheck();\n\treturn");
    [sample(name, flawed, true), sample(&format!("{name}:fixed"), fixed, false)]
        .map(|half| Sample { pair: some(name), ..half })
}

pub fn some(text: impl ToString) -> Option<String> {
    Some(text.to_string())
}

pub fn ids(samples: &[Sample]) -> Vec<&str> {
    samples.iter().map(|sample| sample.id.as_str()).collect()
}

pub fn check_all(sources: Vec<(&str, Vec<Sample>)>) -> Check {
    let mut checker = Checker::new(0);
    for (source, samples) in sources {
        samples.into_iter().for_each(|sample| checker.add(source, sample));
    }
    checker.finish()
}

pub fn check(samples: Vec<Sample>) -> Check {
    check_all(vec![("data.jsonl", samples)])
}

/// Samples that draw on so few values that they are related in every method.
pub fn tangled() -> impl Strategy<Value = Vec<Sample>> {
    let rarely = |values: usize| prop::option::weighted(0.3, 1..values);
    let fields =
        (0..150_usize, any::<Option<bool>>(), [40, 40, 40, 150, 30].map(rarely), 2000..2020);
    prop::collection::vec(fields, 0..60).prop_map(|rows| {
        let rows = rows.into_iter().enumerate();
        rows.map(|(row, (body, label, [pair, commit, cve, fixed, project], year))| Sample {
            id: row.to_string(),
            code: format!("f{body}();"),
            label,
            pair: pair.and_then(some),
            commit: commit.and_then(some),
            cve: cve.map(|number| format!("CVE-2020-{number}")),
            fixed: fixed.map(|body| format!("f{body}();")),
            project: project.and_then(some),
            date: some(year),
            ..Sample::default()
        })
        .collect()
    })
}

pub fn seeded() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases: 100, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}
