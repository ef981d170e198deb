//! What users stored with an earlier flawlab. These fixtures are never made again.

use serde_json::Value;

use crate::lab::*;

/// Later reports may have more keys.
#[track_caller]
fn assert_holds(found: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, value)| assert_holds(&found[key], value, &format!("{path}.{key}"))),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, item)| assert_holds(&found[at], item, &format!("{path}[{at}]"))),
        Value::Number(number) => assert!(
            found.as_f64().is_some_and(|found| (found - number.as_f64().unwrap()).abs() < 1e-9),
            "{path} is {found}"
        ),
        _ => assert_eq!(found, expected, "{path}"),
    }
}

#[test]
fn a_run_of_format_1_opens_whole_and_scores_as_it_did() {
    let (lab, run) = (Lab::new(), fixture("tests/fixtures/run-format-1"));
    let expected = serde_json::from_str(include_str!("../fixtures/run-format-1.json")).unwrap();
    let report = lab.json(&format!("report '{run}'"));
    assert_holds(&report, &expected, "report");
    assert!(!warns(&report, "Damaged"));
    assert_eq!(lab.json(&format!("report '{run}' --read judge"))["results"][0]["pending"], 0);
    lab.run(&format!("report '{run}' --format html")).exits(0);
}
