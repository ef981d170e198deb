use std::collections::HashSet;

use flawlab_core::{Sample, TEST};
use flawlab_lang::Language;
use flawlab_leaks::{Pooled, pool};
use proptest::prelude::*;

use crate::fixtures::{check, function, ids, pair, plain, sample, seeded, some, tangled};

fn pool_two(first: Vec<Sample>, second: Vec<Sample>) -> Pooled {
    pool(vec![("a".into(), first), ("b".into(), second)])
}

#[test]
fn duplicates_go_and_contradictions_are_set_aside() {
    let second = vec![
        sample("0", function(0).replace('\t', "  "), true),
        sample("1", function(1), true),
        sample("2", function(9), true),
    ];
    let pooled = pool_two(plain(3), second);
    assert_eq!(ids(&pooled.samples), ["a:0", "a:2", "b:2"]);
    assert_eq!(ids(&pooled.contradictions), ["a:1", "b:1"]);
    let outcome = serde_json::to_value(&pooled.outcome).unwrap();
    let keys = ["read", "samples", "duplicates", "contradictions", "contradictory_bodies"];
    assert_eq!(keys.map(|key| outcome[key].as_u64().unwrap()), [6, 3, 1, 2, 1]);
}

#[test]
fn a_pair_or_a_test_row_outranks_an_earlier_copy() {
    let in_test = Sample { split: some(TEST), ..sample("t", function(1), false) };
    let pooled = pool_two(plain(2), [&pair("p", 0)[..], &[in_test]].concat());
    assert_eq!(ids(&pooled.samples), ["b:p", "b:p:fixed", "b:t"]);
}

#[test]
fn pairs_leave_whole_and_are_counted() {
    let first = [pair("1", 0), pair("2", 1)].concat();
    let mut second = [&pair("1", 0)[..], &[sample("x", function(1), false)]].concat();
    second[1].code = function(7);
    let pooled = pool_two(first, second);
    assert_eq!(ids(&pooled.samples), ["a:1", "a:1:fixed"]);
    assert_eq!(ids(&pooled.contradictions), ["a:2", "a:2:fixed", "b:x"]);
    assert!(pooled.outcome.to_string().contains("1 dropped and 1 set aside"));
}

#[test]
fn sets_of_one_name_keep_their_ids_and_pairs_apart() {
    let sets = [0, 1].map(|number| ("test.csv".to_owned(), pair("1", number).to_vec()));
    let pooled = pool(sets.to_vec());
    assert_eq!(ids(&pooled.samples)[2], "test.csv#2:1");
    assert_eq!(check(pooled.samples).pairs.whole, 2);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_pool_is_clean_and_its_counts_add_up(first in tangled(), second in tangled()) {
        let read = first.len() + second.len();
        let Pooled { samples, contradictions, outcome } = pool_two(first, second);
        prop_assert_eq!(samples.len() + contradictions.len() + outcome.total.duplicates, read);
        prop_assert_eq!(HashSet::<&str>::from_iter(ids(&samples)).len(), samples.len());
        for aside in contradictions.iter().filter(|aside| aside.pair.is_some()) {
            prop_assert!(samples.iter().all(|kept| kept.pair != aside.pair));
        }
        let again = pool(vec![("pool".into(), samples.clone())]);
        prop_assert_eq!(&again.samples, &samples);
        prop_assert_eq!(check(samples).contradictions.bodies, 0);
    }
}

#[test]
fn copies_are_told_by_the_rules_of_their_language() {
    let samples = [
        (Language::Python, "def f(a):\n  if a:\n    g(a // 2)\n  h()"),
        (Language::Python, "    def f(a):\n\t'Halves.'\n\tif a:  # why\n\t\tg(a // 2)\n\th()"),
        (Language::Python, "def f(a):\n  if a:\n    g(a // 2)\n    h()"),
        (Language::Python, "def f(a):\n  if a:\n    g(a // 4)\n  h()"),
        (Language::Java, "int f() { return 1; }"),
        (Language::Java, "/** One. */\nint f() {\n  return 1;\n}"),
        (Language::Lua, "function f(a) return a // 2 end"),
        (Language::Lua, "function f(a)\n  return a // 2\nend"),
        (Language::Lua, "function f(a) return a // 4 end"),
    ];
    let samples = samples.into_iter().enumerate().map(|(row, (language, code))| Sample {
        language: Some(language),
        ..sample(&row.to_string(), code, true)
    });
    let pooled = pool(vec![("a".into(), samples.collect())]);
    assert_eq!(ids(&pooled.samples), ["0", "2", "3", "4", "6", "8"]);
}
