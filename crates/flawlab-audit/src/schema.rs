//! The JSON Schemas of the tools that a model or an agent can call.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// The schema of a tool whose arguments are a `T`. Doc comments on its fields become descriptions.
///
/// Servers differ in how much of JSON Schema they take, so it keeps to what all of them do: no
/// references, no formats, and an optional argument is left out and never null.
pub(crate) fn tool_schema<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let schema = settings.into_generator().into_root_schema_for::<T>();
    json!({
        "type": "object",
        "properties": schema.get("properties").unwrap_or(&json!({})),
        "required": schema.get("required").unwrap_or(&json!([])),
    })
}

fn simplify(schema: &mut Schema) {
    for keyword in ["default", "format", "minimum"] {
        schema.remove(keyword);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null")
    {
        schema.insert("type".into(), only.clone());
    }
}
