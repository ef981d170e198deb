use std::fs;

use flawlab_core::Sample;
use flawlab_data::{DataError, DataSet, Provenance, ReadOptions, add_fixes, write};
use serde_json::{Value, json};

use crate::support::*;

pub fn round_trip(samples: &[Sample], name: &str) -> DataSet {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join(name), samples, &Provenance::default()).unwrap();
    load_path(folder.path(), &ReadOptions::default()).unwrap()
}

#[test]
fn what_is_written_reads_back_the_same() {
    let lineless = Sample {
        id: "a".into(),
        code: FLAWED.into(),
        fixed: Some(FIXED.into()),
        ..Sample::default()
    };
    for samples in [vec![lineless], flawlab_data::starter()] {
        for name in ["a.jsonl", "a.jsonl.gz", "a.jsonl.zst"] {
            assert_eq!(round_trip(&samples, name).samples, samples, "{name}");
        }
    }
}

#[test]
fn provenance_is_carried_on_until_the_file_is_edited() {
    let folder = tempfile::tempdir().unwrap();
    let original = read("func,target\nf();,1\n");
    let mut data = original.clone();
    for step in ["first", "second"] {
        let path = folder.path().join(step);
        let provenance =
            Provenance { sources: vec![data.summary], steps: vec![step.into()], advisories: None };
        write(&path, &data.samples, &provenance).unwrap();
        data = load_path(&path, &ReadOptions::default()).unwrap();
    }
    let record = fs::read(folder.path().join("second.provenance.json")).unwrap();
    let record: Value = serde_json::from_slice(&record).unwrap();
    let earlier = &record["sources"][0]["files"][0]["provenance"];
    assert_eq!((&record["steps"], &earlier["steps"]), (&json!(["second"]), &json!(["first"])));
    assert_eq!(earlier["sources"][0]["files"][0]["sha256"], original.summary.files[0].sha256);

    let path = folder.path().join("second");
    fs::write(&path, "{\"code\": \"g();\"}").unwrap();
    let edited = load_path(&path, &ReadOptions::default()).unwrap().summary;
    assert!(edited.files[0].provenance.is_none() && edited.warnings[0].contains("has changed"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_resumable() {
    let error = write("/dev/full".as_ref(), &flawlab_data::starter(), &Provenance::default());
    assert!(error.unwrap_err().is_resumable());
}

#[test]
fn json_lines_are_not_written_under_another_formats_name() {
    let folder = tempfile::tempdir().unwrap();
    let error = write(&folder.path().join("a.CSV.gz"), &[], &Provenance::default()).unwrap_err();
    assert!(error.to_string().contains(".jsonl"));
}

#[test]
fn fixes_are_added_to_unpaired_vulnerable_samples_only() {
    let data = read(jsonl(&[
        json!({"id": "a", "code": FLAWED, "label": 1, "fixed": FIXED, "cve": "CVE-2020-1"}),
        json!({"id": "b", "code": FLAWED, "label": 1, "fixed": FIXED, "pair": "a"}),
        json!({"id": "c", "code": SAFE, "label": 0, "fixed": FIXED}),
        json!({"id": "d", "code": FLAWED, "label": 1}),
    ]));
    assert_eq!(
        (data.summary.with_fix, &data.summary.notes["broken_pair"].ids[..]),
        (1, &["b".to_owned()][..])
    );
    let paired = add_fixes(data.samples.clone()).unwrap();
    assert_eq!(paired[2..], data.samples[1..]);
    assert_eq!((paired[0].pair.as_deref(), &paired[0].lines[..]), (Some("a:pair"), &[4][..]));
    let fix =
        json!({"id": "a:fixed", "code": FIXED, "label": 0, "pair": "a:pair", "cve": "CVE-2020-1"});
    assert_eq!(serde_json::to_value(&paired[1]).unwrap(), fix);
    assert_eq!(add_fixes(paired.clone()).unwrap(), paired);

    let clash = vec![data.samples[0].clone(), paired[1].clone()];
    assert!(matches!(add_fixes(clash), Err(DataError::IdClash(id)) if id == "a:fixed"));
}
