//! Figures that were first measured with scikit-learn, on data that is not in the repository.

use std::path::Path;

use flawlab_core::{Sample, TEST, TRAIN, Task};
use flawlab_data::ReadOptions;
use flawlab_leaks::{By, SplitOptions, split, warnings};

use crate::fixtures::check_all;

fn load(name: &str) -> Vec<Sample> {
    let folder = std::env::var_os("FLAWLAB_TEST_DATA").expect("FLAWLAB_TEST_DATA is set");
    let path = Path::new(&folder).join(name);
    flawlab_data::load(path.to_str().unwrap(), &ReadOptions::default()).unwrap().samples
}

#[test]
#[ignore = "needs the published data sets in FLAWLAB_TEST_DATA"]
fn five_public_sets_contradict_each_other() {
    let mut samples = load("native/vulllm");
    let pooled = flawlab_leaks::pool(vec![("vulllm".into(), samples.clone())]);
    assert_eq!(pooled.outcome.contradictory_bodies, 119);
    let found = check_all(vec![("vulllm", pooled.contradictions)]);
    assert_eq!((found.contradictions.bodies, found.contradictions.across_datasets), (119, 71));

    samples.retain(|sample| sample.id.starts_with("bigvul.json:"));
    let whitespace = &check_all(vec![("vulllm", samples)]).shortcuts["whitespace"];
    assert!(whitespace.raw.auc > Some(0.9) && !whitespace.normalized.strong, "{whitespace:?}");
}

#[test]
#[ignore = "needs the published data sets in FLAWLAB_TEST_DATA"]
fn big_vul_leaks_after_a_random_split_only() {
    let samples = load("bigvul-vulnerable.jsonl.gz");
    for by in [By::Random, By::Group] {
        let done = split(samples.clone(), &SplitOptions { by, ..SplitOptions::default() }).unwrap();
        let part = |name| {
            Vec::from_iter(
                done.samples.iter().filter(|sample| sample.split.as_deref() == Some(name)),
            )
        };
        let found = warnings(&part(TEST), &part(TRAIN), Default::default(), 0);
        assert_eq!(
            found.iter().any(|warning| warning.tasks.contains(&Task::Describe)),
            by == By::Random
        );
    }
}
