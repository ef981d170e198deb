use std::collections::HashMap;

use flawlab_core::{Sample, TEST, TRAIN, VALIDATION};
use flawlab_leaks::{By, Split, SplitError, SplitOptions, groups, split};
use proptest::prelude::*;
use strum::VariantArray;

use crate::fixtures::{ids, plain, seeded, some, tangled};

fn by(by: By) -> SplitOptions {
    SplitOptions { by, ..SplitOptions::default() }
}

/// The samples and the vulnerable samples of training, validation and test.
fn sizes(done: &Split) -> [(usize, usize); 3] {
    [TRAIN, VALIDATION, TEST].map(|name| {
        let part = done.samples.iter().filter(|sample| sample.split == some(name));
        (part.clone().count(), part.filter(|sample| sample.label == Some(true)).count())
    })
}

/// 40 commits of five samples, one of them vulnerable; two commits to a project.
fn commits() -> Vec<Sample> {
    let rows = plain(200).into_iter().enumerate();
    rows.map(|(row, sample)| Sample {
        label: Some(row % 5 == 0),
        commit: some(format!("c{}", row / 5)),
        project: some(format!("p{}", row / 10)),
        date: some(1980 + row / 5),
        ..sample
    })
    .collect()
}

#[test]
fn every_method_gives_80_10_10_and_only_random_cuts_commits() {
    for &method in By::VARIANTS {
        let done = split(commits(), &by(method)).unwrap();
        assert_eq!(sizes(&done), [(160, 32), (20, 4), (20, 4)], "{method:?}");
        assert_eq!(done.outcome.groups_cut > 0, method == By::Random);
        assert_eq!(done.outcome.to_string().contains("Warning"), method == By::Random);
    }
}

#[test]
fn the_seed_decides_and_row_order_does_not() {
    let run =
        |samples, seed| split(samples, &SplitOptions { seed, ..by(By::Group) }).unwrap().samples;
    let mut backwards = run(commits().into_iter().rev().collect(), 1);
    backwards.reverse();
    assert_eq!(run(commits(), 1), backwards);
    assert_ne!(run(commits(), 2), backwards);
}

#[test]
fn by_date_the_newest_test_and_the_undated_train() {
    let mut samples = commits();
    samples[195..].iter_mut().for_each(|sample| sample.date = None);
    samples[0].date = some("2030-01");
    let done = split(samples, &by(By::Date)).unwrap();
    let parts = [1, 5, 170, 190, 195].map(|row| done.samples[row].split.as_deref().unwrap());
    assert_eq!(parts, [TEST, TRAIN, VALIDATION, TEST, TRAIN]);
    assert_eq!(done.outcome.without_field, 5);
}

#[test]
fn a_large_project_does_not_swell_a_held_out_part() {
    let mut samples = commits();
    samples[..30].iter_mut().for_each(|sample| sample.project = some("large"));
    for seed in 0..20 {
        let done = split(samples.clone(), &SplitOptions { seed, ..by(By::Project) }).unwrap();
        assert_eq!(sizes(&done), [(160, 32), (20, 4), (20, 4)]);
    }
}

#[test]
fn a_test_split_of_one_class_is_pointed_out() {
    let mut samples = commits();
    samples[150..].iter_mut().for_each(|sample| sample.label = Some(true));
    assert!(split(samples, &by(By::Date)).unwrap().outcome.to_string().contains("lacks a class"));
}

#[test]
fn undersampling_levels_the_training_part_only() {
    let options = SplitOptions { undersample: true, ..by(By::Random) };
    let done = split(commits(), &options).unwrap();
    assert_eq!(sizes(&done), [(64, 32), (20, 4), (20, 4)]);
    assert_eq!(
        (done.outcome.read, done.outcome.samples, done.outcome.undersampled),
        (200, 104, 96)
    );

    let one_class: Vec<_> = plain(40).into_iter().step_by(2).collect();
    let done = split(one_class, &options).unwrap();
    assert!(
        done.samples.len() == 20 && done.outcome.to_string().contains("Nothing was undersampled")
    );
}

#[test]
fn undersampling_spares_pairs() {
    let mut samples = commits();
    (0..200).filter(|row| row % 5 < 2).for_each(|row| samples[row].pair = some(row / 5));
    let done = split(samples, &SplitOptions { undersample: true, ..by(By::Group) }).unwrap();
    assert_eq!(done.samples.iter().filter(|sample| sample.pair.is_some()).count(), 80);
}

#[test]
fn published_splits_stay_unless_asked() {
    let mut samples = commits();
    samples.iter_mut().for_each(|sample| sample.split = some("holdout"));
    let done = split(samples.clone(), &by(By::Group)).unwrap();
    assert!(done.samples == samples && done.outcome.to_string().contains("--resplit"));
    let done = split(samples, &SplitOptions { resplit: true, ..by(By::Group) }).unwrap();
    assert_eq!(sizes(&done), [(160, 32), (20, 4), (20, 4)]);
}

#[test]
fn a_new_sample_follows_its_published_relatives() {
    let mut samples = commits();
    samples[0].split = some("holdout");
    let mut done = split(samples, &by(By::Group)).unwrap().samples;
    done.retain(|sample| sample.split == some("holdout"));
    assert_eq!(ids(&done), ["0", "1", "2", "3", "4"]);
}

#[test]
fn data_that_cannot_be_split_is_refused_with_the_cause() {
    let error = |samples, method| split(samples, &by(method)).unwrap_err();
    assert_eq!(error(plain(9), By::Date), SplitError::MissingField { by: By::Date });
    assert_eq!(error(plain(9), By::Project), SplitError::MissingField { by: By::Project });
    assert!(matches!(
        error(commits()[..10].to_vec(), By::Group),
        SplitError::TooFew { found: 2, .. }
    ));
    assert!(matches!(error(plain(0), By::Random), SplitError::TooFew { found: 0, .. }));
    assert_eq!(
        sizes(&split(plain(3), &by(By::Group)).unwrap()).map(|(samples, _)| samples),
        [1, 1, 1]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_group_is_cut_and_no_sample_lost(samples in tangled(), seed in 0..9_u64) {
        let groups = groups(&samples);
        for method in [By::Group, By::Project, By::Date] {
            let Ok(done) = split(samples.clone(), &SplitOptions { seed, ..by(method) }) else {
                prop_assert!(method == By::Project || groups.iter().all(|&group| group < 2));
                continue;
            };
            prop_assert_eq!(ids(&done.samples), ids(&samples));
            prop_assert!(sizes(&done).iter().all(|&(samples, _)| samples > 0));
            let (mut of_group, mut of_project) = (HashMap::new(), HashMap::new());
            for (sample, group) in done.samples.iter().zip(&groups) {
                prop_assert_eq!(*of_group.entry(group).or_insert(&sample.split), &sample.split);
                if let (By::Project, Some(project)) = (method, &sample.project) {
                    let first = *of_project.entry(project).or_insert(&sample.split);
                    prop_assert_eq!(first, &sample.split);
                }
            }
        }
    }
}
