//! Reading an analyzer's JSON report, in which any field may be missing.

use serde_json::Value;

/// The value as a line, a column or a CWE, or else 0.
pub(super) fn number(value: &Value) -> u32 {
    value.as_u64().and_then(|number| number.try_into().ok()).unwrap_or(0)
}

/// The items of an array. Any other value has none.
pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string. Any other value is empty.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
