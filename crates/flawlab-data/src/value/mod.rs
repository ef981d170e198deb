//! One cell as one value, however it was typed or exported.

pub mod chat;
pub mod code_cell;
pub mod commit_url;
pub mod date;
pub mod lines;
pub mod names;
mod predicted;
mod python;
pub mod reply;

use std::borrow::Cow;
use std::sync::Arc;

use flawlab_core::testing::Tests;
use flawlab_core::{Related, Severity};
use serde::Deserialize;
use serde_json::Value;

use crate::error::Expected;
use crate::text::unify_line_ends;
pub use predicted::predicted_label;

/// A row, as each column's [`crate::text::column_key`] and value. Integers past 64 bits are strings.
pub type Cells = Vec<(Arc<str>, Value)>;

/// What a cell holds: a value, nothing, or something other than was expected.
pub type Parsed<T> = Result<Option<T>, Expected>;

/// What exporters and spreadsheets write where a value is missing.
const PLACEHOLDERS: [&str; 13] =
    ["", "none", "nan", "null", "n/a", "na", "#n/a", "<na>", "nat", "unknown", "-", "[]", "{}"];

/// Trims `text`, and returns `None` if it is a placeholder.
fn filled(text: &str) -> Option<&str> {
    let text = text.trim();
    PLACEHOLDERS.iter().all(|placeholder| !text.eq_ignore_ascii_case(placeholder)).then_some(text)
}

/// Parses the list or object in a cell of text, which is written as JSON or as Python prints it.
/// Any other value is returned as it is.
pub fn unpacked(value: &Value) -> Cow<'_, Value> {
    let nested = value.as_str().filter(|text| text.trim_ascii_start().starts_with(['[', '{']));
    nested.and_then(python::parse).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// Returns any value that is not a placeholder, trimmed. From a list it takes the first such item.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => filled(text).map(|text| unify_line_ends(text).into()),
        Value::Array(items) => items.iter().find_map(text),
        other => id(other),
    }
}

/// Returns the text of an id, which can be any word, `none` too.
pub fn id(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        // A column of integers with a gap in it leaves pandas as floats.
        Value::Number(number) if number.is_f64() => number.as_f64().map(|float| float.to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(truth) => Some(truth.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// Returns code as it is written, but for its line ends.
pub fn code(value: &Value) -> Parsed<Cow<'_, str>> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) if filled(text).is_none() && text.trim() != "{}" => Ok(None),
        Value::String(text) => Ok(Some(unify_line_ends(text))),
        _ => Err(Expected::Text),
    }
}

/// Reads a number with a decimal point or comma.
pub fn number(value: &Value) -> Parsed<f64> {
    let Some(text) = scalar(value, Expected::Number)? else { return Ok(None) };
    let number = text.parse::<f64>().or_else(|_| text.replace(',', ".").parse());
    number.ok().filter(|number| number.is_finite()).map(Some).ok_or(Expected::Number)
}

fn scalar(value: &Value, expected: Expected) -> Parsed<String> {
    match value {
        Value::Array(items) if !items.is_empty() => Err(expected),
        Value::Object(_) => Err(expected),
        _ => Ok(text(value)),
    }
}

/// Reads whether a cell says vulnerable, as a number or a word.
pub fn label(value: &Value) -> Parsed<bool> {
    match number(value) {
        Ok(None) => return Ok(None),
        Ok(Some(number @ (0.0 | 1.0))) => return Ok(Some(number == 1.0)),
        _ => {}
    }
    let word = scalar(value, Expected::Label)?.unwrap_or_default().to_lowercase();
    match word.replace(['-', '_'], " ").trim_end_matches('.') {
        "true" | "t" | "yes" | "y" | "vulnerable" | "vul" | "vuln" | "unsafe" | "insecure"
        | "buggy" | "not safe" | "not secure" => Ok(Some(true)),
        "false" | "f" | "no" | "n" | "safe" | "benign" | "clean" | "secure" | "not vulnerable"
        | "non vulnerable" | "nonvulnerable" | "non vul" | "non vuln" => Ok(Some(false)),
        _ => Err(Expected::Label),
    }
}

pub fn cvss(value: &Value) -> Parsed<f64> {
    match number(value) {
        // Some data sets mark a missing score so.
        Ok(None | Some(-1.0)) => Ok(None),
        Ok(Some(score @ 0.0..=10.0)) => Ok(Some(score)),
        _ => Err(Expected::CvssScore),
    }
}

pub fn cvss_version(value: &Value) -> Parsed<u8> {
    let Some(text) = text(value) else { return Ok(None) };
    match text.trim_start_matches(['v', 'V']).split(['.', ',']).next().map(str::parse) {
        Some(Ok(major @ 1..=9)) => Ok(Some(major)),
        _ => Err(Expected::CvssVersion),
    }
}

pub fn severity(value: &Value) -> Parsed<Severity> {
    let name = text(value);
    name.map(|name| Severity::from_name(&name).ok_or(Expected::Severity)).transpose()
}

/// Returns every CWE that a list or a text names, as `CWE-119`. `NVD-CWE-Other` names none.
pub fn cwes(value: &Value) -> Vec<String> {
    /// CWE has fewer entries than this. The limit keeps the search for repeats short.
    const MAX_COUNT: usize = 1_000;
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut found = Vec::new();
    for item in items.iter().filter_map(text) {
        let item = item.to_lowercase();
        let pieces: Vec<_> = if item.contains("cwe") {
            item.split("cwe").skip(1).take(MAX_COUNT).collect()
        } else {
            item.split([',', ';']).take(MAX_COUNT).collect()
        };
        for piece in pieces {
            let piece = piece.trim_start_matches(['-', '_', ' ', ':', '[', '\'', '"']);
            let digits = piece.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
            if let Ok(number) = digits.parse::<u32>()
                && let cwe = format!("CWE-{number}")
                && found.len() < MAX_COUNT
                && !found.contains(&cwe)
            {
                found.push(cwe);
            }
        }
    }
    found
}

/// Reads a cell that should hold one word, and may hold a list or set of them.
fn first_item(value: &Value) -> Option<String> {
    text(&unpacked(value))
}

pub fn cve(value: &Value) -> Option<String> {
    let name = first_item(value)?;
    let upper = name.to_uppercase();
    Some(if upper.starts_with("CVE-") { upper } else { name })
}

/// Reads a description. CVEfixes keeps NVD's list of translations, in which English is the first.
pub fn description(value: &Value) -> Option<String> {
    text(unpacked(value).pointer("/0/value").unwrap_or(value))
}

/// Reads related code. Other data sets have a column `related` too, such as for a list of CVEs.
pub fn related(value: &Value) -> Parsed<Vec<Related>> {
    let list = unpacked(value);
    if ["/0/role", "/0/text"].iter().all(|key| list.pointer(key).is_none()) {
        return Ok(None);
    }
    let mut related = Vec::<Related>::deserialize(&*list).map_err(|_| Expected::RelatedCode)?;
    for definition in &mut related {
        definition.text = unify_line_ends(&definition.text).into_owned();
    }
    Ok(Some(related))
}

/// Reads a task's tests. Other data sets have a column `tests` too, in forms that cannot be run.
pub fn tests(value: &Value) -> Parsed<Box<Tests>> {
    let cell = unpacked(value);
    let Some(members) = cell
        .as_object()
        .filter(|it| ["functional", "security", "cweval"].iter().any(|key| it.contains_key(*key)))
    else {
        return Ok(None);
    };
    // Parquet gives every row the keys that any row has.
    let filled = members
        .iter()
        .filter(|(_, member)| !member.is_null())
        .map(|(key, member)| (key.clone(), member.clone()));
    let tests = Tests::deserialize(Value::Object(filled.collect())).ok();
    tests
        .filter(|tests| !tests.solution.is_empty())
        .map(|tests| Some(tests.into()))
        .ok_or(Expected::Tests)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn labels_are_read_as_people_type_them() {
        for yes in [json!(1), json!(1.0), json!(true), json!("TRUE"), json!(" 1,0 "), json!("Yes")]
        {
            assert_eq!(label(&yes), Ok(Some(true)), "{yes}");
        }
        for no in [json!(0), json!("False"), json!("0.0"), json!("non-vulnerable")] {
            assert_eq!(label(&no), Ok(Some(false)), "{no}");
        }
        for missing in [json!(null), json!(""), json!("nan"), json!([])] {
            assert_eq!(label(&missing), Ok(None), "{missing}");
        }
        for wrong in [json!(2), json!(-1), json!(0.5), json!("maybe"), json!([1])] {
            assert!(label(&wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn cwes_get_one_spelling() {
        for two in [
            json!(["CWE-22", "cwe-787", "CWE-22"]),
            json!("['CWE-022', 'NVD-CWE-Other', 'CWE-787']"),
            json!([22, 787]),
            json!("22; 787"),
            json!("CWE-22: Path traversal, 3 ways, CWE 787"),
        ] {
            assert_eq!(cwes(&two), ["CWE-22", "CWE-787"], "{two}");
        }
        assert!(cwes(&json!("NVD-CWE-noinfo")).is_empty());
    }
}
