//! Picking values out of replies, whose JSON may have any shape.

use serde_json::Value;

/// Returns the items of an array. Any other value has none.
pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the text in `content`, which is a string or a list of blocks. Unknown blocks are
/// skipped.
pub(super) fn text_of(content: &Value) -> String {
    let blocks = list(content).iter().filter(|block| block["type"] == "text");
    content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str())).collect()
}

pub(super) fn thinking_of(content: &Value) -> String {
    let blocks = list(content).iter().filter(|block| block["type"] == "thinking");
    blocks.map(|block| text_of(&block["thinking"])).collect::<Vec<_>>().join("\n\n")
}

/// Returns the first of `values` that is a text with something in it.
pub(super) fn first_text<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<String> {
    values.into_iter().filter_map(Value::as_str).find(|text| !text.is_empty()).map(str::to_owned)
}
