//! Figures that were first measured with scikit-learn, on data that is not in the repository.

use std::path::Path;

use flawlab_core::{Sample, TEST, TRAIN, Task};
use flawlab_data::ReadOptions;
use flawlab_leaks::{By, SplitOptions, split, warnings};

use crate::fixtures::check_all;

fn load(name: &str) -> Option<Vec<Sample>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(name);
    if !path.exists() {
        eprintln!("skipped: there is no ../shared/data/{name} beside the checkout");
        return None;
    }
    Some(flawlab_data::load(path.to_str().unwrap(), &ReadOptions::default()).unwrap().samples)
}

#[test]
fn five_public_sets_contradict_each_other() {
    let Some(mut samples) = load("native/vulllm") else { return };
    let pooled = flawlab_leaks::pool(vec![("vulllm".into(), samples.clone())]);
    assert_eq!(pooled.outcome.contradictory_bodies, 119);
    let found = check_all(vec![("vulllm", pooled.contradictions)]);
    assert_eq!((found.contradictions.bodies, found.contradictions.across_datasets), (119, 71));

    samples.retain(|sample| sample.id.starts_with("bigvul.json:"));
    let whitespace = &check_all(vec![("vulllm", samples)]).shortcuts["whitespace"];
    assert!(whitespace.raw.auc > Some(0.9) && !whitespace.normalized.strong, "{whitespace:?}");
}

#[test]
fn big_vul_leaks_after_a_random_split_only() {
    let Some(samples) = load("bigvul-vulnerable.jsonl.gz") else { return };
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
