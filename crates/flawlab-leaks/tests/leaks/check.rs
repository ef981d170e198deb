use flawlab_core::{Sample, TEST, TRAIN};
use flawlab_leaks::Check;
use serde_json::json;

use crate::fixtures::{check, check_all, function, pair, plain, planted, sample, some};

fn auc(check: &Check, shortcut: &str) -> f64 {
    check.shortcuts[shortcut].raw.auc.unwrap()
}

fn with_splits(mut samples: Vec<Sample>, first_test_row: usize) -> Vec<Sample> {
    for (row, sample) in samples.iter_mut().enumerate() {
        sample.split = some(if row < first_test_row { TRAIN } else { TEST });
    }
    samples
}

#[test]
fn clean_data_has_no_findings() {
    let found = check(with_splits(plain(200), 160));
    assert_eq!((found.samples, found.groups), (200, 200));
    assert_eq!(
        (found.duplicates.exact, found.duplicates.near, found.contradictions.bodies),
        (0, 0, 0)
    );
    assert_eq!((found.leaks.splits, found.leaks.groups, found.leaks.near), (2, 0, 0));
    assert!(!found.to_string().contains("Warning"), "{found}");
}

#[test]
fn undefined_figures_are_null() {
    for samples in [plain(0), plain(1), pair("a", 0).to_vec()] {
        let found = serde_json::to_value(check(samples)).unwrap();
        assert_eq!(found["shortcuts"]["tokens"].get("auc"), Some(&json!(null)));
        assert_eq!(found["duplicates"]["exact"], 0);
        assert_eq!(found["contradictions"]["across_datasets"], 0);
    }
}

#[test]
fn copies_of_training_functions_are_all_reported() {
    let mut samples = plain(10);
    samples.extend([
        sample("copy", function(0), true),
        sample("restyled", function(1).replace('\t', "    /* step */ "), false),
        sample("flipped", function(2), false),
        sample("edited", function(3).replace("return 0", "return 1"), false),
    ]);
    let found = check(with_splits(samples, 10));
    assert_eq!(found.duplicates.ids.exact, [["0", "copy"], ["2", "flipped"]]);
    assert_eq!(found.duplicates.ids.near, [["1", "restyled"], ["3", "edited"]]);
    assert_eq!(
        (found.duplicates.exact, found.duplicates.near, found.duplicates.reformatted),
        (2, 2, 1)
    );
    assert_eq!(found.contradictions.ids.bodies, [["2", "flipped"]]);
    assert_eq!(found.leaks.ids.bodies, [["0", "copy"], ["1", "restyled"], ["2", "flipped"]]);
    assert_eq!(found.leaks.ids.near, [["3", "edited"]]);
}

#[test]
fn a_commit_cve_or_description_in_two_splits_is_reported_with_its_rows() {
    let mut samples = with_splits(plain(20), 10);
    (samples[1].commit, samples[11].commit) = (some("abc"), some("abc?w=1"));
    (samples[3].commit, samples[5].commit) = (some("def"), some("def"));
    (samples[2].cve, samples[12].cve) = (some("CVE-2020-1"), some("CVE-2020-1"));
    (samples[4].description, samples[14].description) = (some("An overflow"), some("an  overflow"));
    let leaks = check(samples).leaks;
    assert_eq!(leaks.ids.commits, [["1", "11"]]);
    assert_eq!(leaks.ids.cves, [["2", "12"]]);
    assert_eq!(leaks.ids.descriptions, [["4", "14"]]);
    assert_eq!((leaks.groups, leaks.commits, leaks.cves, leaks.descriptions), (2, 1, 1, 1));
}

#[test]
fn a_leading_space_on_the_positives_is_a_shortcut_until_normalised() {
    let found = check(planted(100, |code| code.replace('\n', "\n ")));
    assert!(auc(&found, "whitespace") > 0.99);
    let normalized = found.shortcuts["whitespace"].normalized.auc.unwrap();
    assert!((normalized - 0.5).abs() < 0.15, "{normalized}");
    assert!(found.to_string().contains("Warning: a shortcut unless the code is normalised"));
}

#[test]
fn names_that_give_the_label_away_are_exposed() {
    let mut samples = planted(100, |code| code.replace("_fn", "_bad"));
    samples.iter_mut().for_each(|sample| sample.code = sample.code.replace("_fn", "_goodB2G"));
    let found = check(samples);
    assert!(auc(&found, "names") > 0.99 && auc(&found, "whitespace") < 0.65, "{found}");
}

#[test]
fn comments_length_and_project_are_shortcuts_too() {
    let found = check(planted(100, |code| code.replace("\treturn", "\t/* FLAW */\n\treturn")));
    assert!(found.shortcuts["tokens"].raw.strong && !found.shortcuts["tokens"].normalized.strong);

    let mut samples = planted(100, |code| code.repeat(3));
    samples.iter_mut().for_each(|sample| sample.project = some(sample.label.unwrap()));
    let found = check(samples);
    assert!(auc(&found, "length") > 0.95 && auc(&found, "project") > 0.99, "{found}");
}

#[test]
fn copies_within_a_group_do_not_pass_for_a_shortcut() {
    let copies = plain(60).into_iter().flat_map(|sample| vec![sample; 4]);
    assert!(auc(&check(copies.collect()), "tokens") < 0.7);
}

#[test]
fn broken_and_equal_pairs_are_counted_and_a_fix_is_no_duplicate() {
    let mut samples = [pair("a", 0), pair("b", 1), pair("c", 2), pair("d", 3)].concat();
    samples[3].code = function(1).replace('\t', " ");
    samples[5].label = Some(true);
    samples.pop();
    let found = check(samples);
    assert_eq!(found.pairs.ids.equal_bodies, [["b", "b:fixed"]]);
    assert_eq!(found.pairs.ids.broken, [vec!["c", "c:fixed"], vec!["d"]]);
    assert_eq!((found.pairs.whole, found.pairs.shorter_is_vulnerable.value), (2, Some(0.75)));
    assert_eq!(found.duplicates.near, 0);
}

#[test]
fn a_fix_counts_as_a_safe_body() {
    let first = Sample { fixed: some(function(1)), ..sample("first", function(0), true) };
    let found = check(vec![first, sample("second", function(1), true)]);
    assert_eq!(found.contradictions.ids.bodies, [["first", "second"]]);
    assert!(found.datasets[0].fixes_as_safe);
}

#[test]
fn malformed_functions_are_named_in_safe_text() {
    let cut = sample("cut\u{1b}[2J", function(0).replace('}', ""), true);
    let found = check(vec![cut, sample("remark", "// nothing", false)]);
    assert_eq!((found.malformed.unbalanced, found.malformed.no_code), (1, 1));
    let text = found.to_string();
    assert!(text.contains("cut\\u{1b}[2J") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn data_sets_share_bodies_but_not_pair_numbers() {
    let first = pair("1", 0).to_vec();
    let second = [&pair("1", 1)[..], &[sample("x", function(0), false)]].concat();
    let found = check_all(vec![("a.csv", first), ("b.csv", second)]);
    assert_eq!(found.contradictions.ids.across_datasets, [["a.csv:1", "b.csv:x"]]);
    assert_eq!((found.pairs.whole, found.pairs.broken, found.groups), (2, 0, 2));
}

#[test]
fn a_folder_holds_data_sets_each_with_its_own_shortcuts() {
    let mut samples = plain(200);
    for (row, sample) in samples.iter_mut().enumerate() {
        let file = ["clean_train.json", "clean_test.json", "leaky.json", "leaky.json"][row / 50];
        sample.id = format!("{file}:{row}");
        if row >= 100 && sample.label == Some(true) {
            sample.code = sample.code.replace('\t', "  ");
        }
    }
    let found = check_all(vec![("sets/", samples)]);
    let sets: Vec<_> = found.datasets.iter().map(|set| (set.name.as_str(), set.samples)).collect();
    assert_eq!(sets, [("sets/clean", 100), ("sets/leaky", 100)]);
    assert!(!found.datasets[0].shortcuts["whitespace"].raw.strong);
    assert_eq!(found.shortcuts["whitespace"].dataset, some("sets/leaky"));
}

#[test]
fn a_large_set_is_counted_whole_and_measured_on_a_sample() {
    let row =
        |row: usize| sample(&row.to_string(), format!("f{}", row % 20_500), row.is_multiple_of(2));
    let found = check((0..21_000).map(row).collect());
    assert_eq!((found.samples, found.duplicates.exact), (21_000, 500));
    assert!(found.to_string().contains("seeded sample of 20000 functions"));
}

#[test]
fn a_copy_with_the_same_body_counts_as_reformatted_beside_a_similar_one() {
    let code = [function(1), function(2), function(3)].concat();
    let similar = code.replacen("return 0", "return 1", 1);
    let spaced = code.replace('\t', "  ");
    let check =
        check(vec![sample("a", similar, true), sample("b", code, true), sample("c", spaced, true)]);
    assert_eq!((check.duplicates.near, check.duplicates.reformatted), (2, 1));
    assert_eq!(check.duplicates.ids.near, [["a", "b"], ["b", "c"]]);
}
