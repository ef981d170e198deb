//! The transformations on a published data set.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use flawlab_lang::{Language, Normalize, Source, Transform};
use flawlab_transform::rewrite;

use crate::properties::assert_aligned;

#[test]
#[ignore = "needs the published data sets"]
fn nine_in_ten_of_pairvuls_pairs_are_renamed() {
    let folder = env::var_os("FLAWLAB_TEST_DATA").expect("FLAWLAB_TEST_DATA names a folder");
    let mut pairs: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for line in fs::read_to_string(Path::new(&folder).join("pairvul.jsonl")).unwrap().lines() {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let code = Source::new(row["code"].as_str().unwrap(), Language::C);
        pairs
            .entry(row["pair"].to_string())
            .or_default()
            .push(code.normalize(Normalize::FULL).text);
    }
    assert_eq!(pairs.len(), 586);
    let mut renamed = 0;
    for halves in pairs.values() {
        let sources: Vec<_> = halves.iter().map(|text| Source::new(text, Language::C)).collect();
        let Ok(rewritten) = rewrite(Transform::Rename, &sources, 1) else { continue };
        for (before, after) in halves.iter().zip(&rewritten) {
            assert_aligned(Transform::Rename, before, after);
        }
        renamed +=
            usize::from(halves.iter().zip(&rewritten).all(|(before, after)| *before != after.text));
    }
    assert!(renamed * 10 >= pairs.len() * 9, "only {renamed} pairs were renamed");
}
