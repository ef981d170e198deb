use flawlab_core::{Sample, TEST, TRAIN, Task};
use flawlab_lang::Normalize;
use flawlab_leaks::{By, SplitOptions, split, warnings};
use flawlab_run::Warning;

use crate::fixtures::{function, pair, plain, planted, sample, some};

fn warn(test: &[Sample], train: &[Sample], normalize: Normalize) -> Vec<Warning> {
    warnings(&Vec::from_iter(test), &Vec::from_iter(train), normalize, 0)
}

#[track_caller]
fn assert_one(found: &[Warning], tasks: &[Task], words: &str) {
    assert!(
        found.len() == 1 && found[0].tasks == tasks && found[0].text.contains(words),
        "{found:?}"
    );
}

#[test]
fn clean_data_draws_no_warning() {
    let samples = plain(300);
    for rows in [0, 1, 4, 10, 100] {
        assert_eq!(warn(&samples[..rows], &samples[100..], Normalize::NONE), []);
        assert_eq!(warn(&samples[..rows], &[], Normalize::FULL), []);
    }
}

#[test]
fn a_random_split_draws_a_warning_and_the_default_does_not() {
    let mut samples = plain(200);
    for (row, sample) in samples.iter_mut().enumerate() {
        sample.label = Some(true);
        sample.cve = some(format!("CVE-2020-{}", 1 + row / 10));
        sample.description = some(format!("Flaw {}", row / 10));
    }
    let after = |by| {
        let done = split(samples.clone(), &SplitOptions { by, ..SplitOptions::default() }).unwrap();
        let part = |name| {
            done.samples.iter().filter(|sample| sample.split == some(name)).collect::<Vec<_>>()
        };
        warnings(&part(TEST), &part(TRAIN), Normalize::FULL, 0)
    };
    assert_one(
        &after(By::Random)[1..],
        &[Task::Describe],
        "20 of 20 test functions (100%; same CVE: 20",
    );
    assert_eq!(after(By::Group), []);
}

#[test]
fn a_shared_description_bears_only_on_tasks_that_can_copy_it() {
    let mut samples = plain(20);
    samples.iter_mut().for_each(|sample| sample.description = some("An overflow."));
    let found = warn(&samples[..10], &samples[10..], Normalize::FULL);
    assert_one(&found, &[Task::Describe], "same description: 5");
}

#[test]
fn whitespace_draws_a_warning_only_where_the_model_sees_it() {
    let samples = planted(100, |code| code.replace('\n', "\n "));
    assert_one(
        &warn(&samples, &[], Normalize::NONE),
        &[Task::Detect],
        "null:whitespace, cross-validated",
    );
    assert_one(
        &warn(&samples[..30], &samples[30..], Normalize::NONE),
        &[Task::Detect],
        "fitted on",
    );
    assert_eq!(warn(&samples, &[], Normalize::FULL), []);
}

#[test]
fn fixes_that_only_add_code_draw_the_shorter_half_warning() {
    let samples: Vec<_> = (0..20).flat_map(|number| pair(&number.to_string(), number)).collect();
    let found = warn(&samples, &[], Normalize::FULL);
    assert!(found.iter().any(|warning| warning.text.contains("100% of 20 pairs")), "{found:?}");
}

#[test]
fn two_files_that_number_their_pairs_alike_do_not_leak() {
    assert_eq!(warn(&pair("1", 0), &pair("1", 1), Normalize::FULL), []);
    let [flawed, fixed] = pair("1", 0);
    assert_one(&warn(&[flawed], &[fixed], Normalize::FULL), &[Task::Detect], "same pair: 1");
}

#[test]
fn contradictions_draw_a_warning() {
    let mut samples = plain(19);
    samples.push(sample("flipped", function(0), false));
    assert_one(&warn(&samples, &[], Normalize::FULL), &[Task::Detect], "2 of 20 test functions");
}
