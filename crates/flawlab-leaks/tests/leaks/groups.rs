use flawlab_core::Sample;
use flawlab_leaks::{folds, groups};
use proptest::prelude::*;

use crate::fixtures::{function, plain, sample, seeded, some};

fn groups_by(field: fn(&mut Sample) -> &mut Option<String>, values: &[&str]) -> Vec<u32> {
    let mut samples = plain(values.len());
    samples.iter_mut().zip(values).for_each(|(sample, value)| *field(sample) = some(value));
    groups(&samples)
}

#[test]
fn a_chain_of_pair_commit_cve_body_and_fix_is_one_group() {
    let mut samples = plain(8);
    (samples[1].pair, samples[2].pair) = (some("0"), some("0"));
    (samples[2].commit, samples[3].commit) = (some("abc"), some("abc"));
    (samples[3].cve, samples[4].cve) = (some("CVE-2020-1"), some("cve-2020-1, CVE-2020-2"));
    samples[5].code = format!("/* moved */ {}", function(4).replace('\t', "  "));
    samples[5].fixed = some(function(6));
    assert_eq!(groups(&samples), [0, 1, 1, 1, 1, 1, 1, 2]);
}

#[test]
fn a_commit_is_the_same_in_any_address() {
    let spellings = [
        "a44c89e8af",
        "A44C89E8AF?w=1",
        "a44c89e8af#diff-f8c0128e14031ed9307d47f10f601b54",
        "https://example.org/a/b/commit/a44c89e8af.patch",
        "https://example.org/commit/?id=a44c89e8af",
        "https://example.org/commit/?id=b44c89e8af",
    ];
    assert_eq!(groups_by(|sample| &mut sample.commit, &spellings), [0, 0, 0, 0, 0, 1]);
}

#[test]
fn placeholders_join_nothing() {
    for value in ["", " ", "None", "nan", "N/A", "0000000"] {
        assert_eq!(groups_by(|sample| &mut sample.commit, &[value; 2]), [0, 1], "{value}");
        assert_eq!(groups_by(|sample| &mut sample.cve, &[value; 2]), [0, 1], "{value}");
    }
    assert_eq!(groups_by(|sample| &mut sample.cve, &["CVE-XXXX-XXXX"; 2]), [0, 1]);
    assert_eq!(groups(&[sample("a", "// a", true), sample("b", "// b", true)]), [0, 1]);
}

#[test]
fn the_seed_decides_the_folds() {
    let groups: Vec<_> = (0..50).collect();
    assert_eq!(folds(&groups, 5, 1), folds(&groups, 5, 1));
    assert_ne!(folds(&groups, 5, 1), folds(&groups, 5, 2));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn folds_are_whole_and_even(groups in prop::collection::vec(0..30_u32, 1..100), count in 1..8_usize) {
        let folds = folds(&groups, count, 0);
        let mut largest_group = 0;
        for (group, fold) in groups.iter().zip(&folds) {
            let relatives: Vec<_> = (0..groups.len()).filter(|&row| groups[row] == *group).collect();
            prop_assert!(*fold < count && relatives.iter().all(|&row| folds[row] == *fold));
            largest_group = largest_group.max(relatives.len());
        }
        let sizes = (0..count).map(|fold| folds.iter().filter(|&&other| other == fold).count());
        prop_assert!(sizes.clone().max().unwrap() - sizes.min().unwrap() <= largest_group);
    }
}

#[test]
fn a_shortened_hash_is_the_commit_that_it_starts() {
    let full = "a44c89e8af".repeat(4);
    let spellings = ["a44c89e", &full, "a44c89e8af", "a44c89f"];
    assert_eq!(groups_by(|sample| &mut sample.commit, &spellings), [0, 0, 0, 1]);
}
