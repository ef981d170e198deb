//! Published files, which cannot be shipped. They are looked for in `../shared/data`.

use std::path::Path;

use flawlab_data::ReadOptions;

use crate::support::{load_path, mapping};

#[test]
#[allow(clippy::print_stderr)]
fn published_files_load_with_no_flags() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    if !folder.is_dir() {
        eprintln!("skipped: there is no {}", folder.display());
        return;
    }
    // Rows, samples, vulnerable samples and pairs.
    let expected = [
        ("native/bigvul-msr.csv", "bigvul", [200, 200, 100, 0]),
        ("native/linevul-lines.csv", "linevul-lines", [628, 628, 628, 0]),
        ("native/linevul-scale.csv.gz", "linevul", [16_295, 16_295, 651, 0]),
        ("native/primevul-test-paired.jsonl", "primevul-paired", [858, 858, 429, 429]),
        ("native/pairvul", "pairvul", [586, 1_172, 586, 586]),
        ("native/sven", "sven", [491, 742, 371, 371]),
        ("native/diversevul.csv", "diversevul", [47, 47, 47, 0]),
        ("native/vulllm", "instruction", [10_819, 10_819, 5_325, 0]),
        ("pairvul.jsonl", "flawlab", [1_172, 1_172, 586, 586]),
    ];
    let load = |name| load_path(&folder.join(name), &ReadOptions::default()).unwrap();
    for (name, layout, counts) in expected {
        let found = load(name).summary;
        assert_eq!(found.layout, layout);
        assert_eq!([found.rows, found.samples, found.vulnerable, found.pairs], counts, "{name}");
    }

    // With no names of files, only the text tells SVEN's Python from its C and C++.
    let unnamed = load_path(&folder.join("native/sven"), &mapping(&[("file", "")])).unwrap();
    let code = |data: flawlab_data::DataSet| data.samples.into_iter().map(|sample| sample.code);
    assert!(code(unnamed).eq(code(load("native/sven"))));

    let converted = load("bigvul-vulnerable.jsonl.gz");
    assert_eq!((converted.summary.samples, converted.summary.tasks["locate"]), (2_182, 1_606));
    for sample in load("native/bigvul-msr.csv").samples.iter().filter(|s| s.label == Some(true)) {
        let twin = converted.samples.iter().find(|twin| twin.id == format!("bigvul-{}", sample.id));
        assert_eq!(sample.lines, twin.unwrap().lines, "{}", sample.id);
    }
}
