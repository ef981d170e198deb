//! A verdict as a model's own program writes it.

use serde_json::Value;

/// Reads a label as in a data set, or the name of a classifier's class, such as `LABEL_1` or
/// `insecure`.
pub fn predicted_label(value: &Value) -> Option<bool> {
    if let Ok(label) = super::label(value) {
        return label;
    }
    // Any other number is no label, and -1 must not lose its sign below.
    if super::number(value).is_ok() {
        return None;
    }
    let name = value.as_str()?.trim().to_lowercase().replace(['-', '_'], " ");
    let name =
        name.strip_prefix("tensor(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(&name);
    let negated = ["not", "non", "no "].into_iter().find_map(|no| name.strip_prefix(no));
    let is_vulnerable = match negated.unwrap_or(name).trim() {
        "label 1" | "1" | "vulnerable" | "vulnerability" | "vuln" | "vul" | "insecure"
        | "defective" | "defect" | "buggy" | "flawed" | "positive" => true,
        "label 0" | "0" | "safe" | "secure" | "negative" => false,
        _ => return None,
    };
    Some(is_vulnerable != negated.is_some())
}
