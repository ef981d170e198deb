//! Published files, which cannot be shipped. `FLAWLAB_TEST_DATA` names their folder.

use std::path::PathBuf;

use flawlab_data::ReadOptions;
use flawlab_lang::Language;

use crate::support::{load_path, mapping};

#[test]
#[ignore = "needs the published data sets in FLAWLAB_TEST_DATA"]
fn published_files_load_with_no_flags() {
    let folder =
        PathBuf::from(std::env::var_os("FLAWLAB_TEST_DATA").expect("FLAWLAB_TEST_DATA is set"));
    // The counts are of rows, samples, vulnerable samples and pairs.
    let expected = [
        ("native/bigvul-msr.csv", "bigvul", [200, 200, 100, 0]),
        ("native/linevul-lines.csv", "linevul-lines", [628, 628, 628, 0]),
        ("native/linevul-scale.csv.gz", "linevul", [16_295, 16_295, 651, 0]),
        ("native/primevul-test-paired.jsonl", "primevul-paired", [858, 858, 429, 429]),
        ("native/pairvul", "pairvul", [586, 1_172, 586, 586]),
        ("native/sven", "sven", [491, 982, 491, 491]),
        ("native/diversevul.csv", "diversevul", [47, 47, 47, 0]),
        ("native/vulllm", "instruction", [10_819, 10_819, 5_325, 0]),
        ("pairvul.jsonl", "flawlab", [1_172, 1_172, 586, 586]),
    ];
    let load = |name| load_path(&folder.join(name), &ReadOptions::default()).unwrap();
    for (name, layout, counts) in expected {
        let found = load(name).summary;
        assert_eq!(found.layout, layout);
        assert_eq!([found.rows, found.samples, found.vulnerable, found.pairs], counts, "{name}");
        let mut others = found.languages;
        others.retain(|language, _| !matches!(language, Language::C | Language::Cpp));
        let python = (layout == "sven").then_some((Language::Python, 240));
        assert_eq!(others, python.into_iter().collect(), "{name}");
    }

    // With no names of files, only the text tells SVEN's Python from its C and C++.
    let unnamed = load_path(&folder.join("native/sven"), &mapping(&[("file", "")])).unwrap();
    let is_python = |data: flawlab_data::DataSet| {
        data.samples.into_iter().map(|sample| sample.language == Some(Language::Python))
    };
    assert!(is_python(unnamed).eq(is_python(load("native/sven"))));

    let converted = load("bigvul-vulnerable.jsonl.gz");
    assert_eq!((converted.summary.samples, converted.summary.tasks["locate"]), (2_182, 1_606));
    for sample in load("native/bigvul-msr.csv").samples.iter().filter(|s| s.label == Some(true)) {
        let twin = converted.samples.iter().find(|twin| twin.id == format!("bigvul-{}", sample.id));
        assert_eq!(sample.lines, twin.unwrap().lines, "{}", sample.id);
    }
}
