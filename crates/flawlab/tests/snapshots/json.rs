//! Writes JSON compactly, with sorted keys, so that a whole report can be read in a diff.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::redact::{digest, round};

/// A value that fits into this many bytes takes one line.
const LINE_WIDTH: usize = 240;
/// The values of these keys are measured by the clock.
const TIMED_KEYS: [&str; 2] = ["time", "seconds"];
/// Under these keys, a hash covers a server's address, and so its port.
const ADDRESS_KEYS: [&str; 2] = ["origin", "identity"];
/// A probe's coefficients magnify the differences between CPUs. Its scores are recorded.
const COEFFICIENT_KEYS: [&str; 2] = ["weights", "bias"];
/// The values of these keys are long, and a few tests show them in full for all the others.
const BULKY_KEYS: &[&str] = &[
    "jobs",
    "gaps",
    "protocol_effects",
    "baselines",
    "breakdowns",
    "sensitivity",
    "comparisons",
    "groups",
    "folds",
    "flags",
    "second_stage",
    "layers",
];

/// How much of a value a snapshot shows.
#[derive(Clone, Copy)]
pub struct Style {
    /// Floats are rounded to this many places.
    pub decimals: i32,
    /// Whether bulky parts are written out, and not as digests.
    pub is_full: bool,
}

impl Style {
    pub fn render(self, value: &Value) -> String {
        self.nested(value, "")
    }

    /// Writes each row on one line.
    pub fn rows(self, rows: &[Value]) -> Vec<String> {
        let one_line = |row| self.render(row).lines().map(str::trim).collect::<Vec<_>>().join(" ");
        rows.iter().map(one_line).collect()
    }

    fn nested(self, value: &Value, indent: &str) -> String {
        let deeper = format!("{indent} ");
        match value {
            Value::Number(number) if number.is_f64() => {
                round(number.as_f64().unwrap(), self.decimals)
            }
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.nested(item, &deeper)).collect();
                enclose('[', &items, ']', indent)
            }
            Value::Object(fields) => self.estimate(value).unwrap_or_else(|| {
                let sorted: BTreeMap<_, _> = fields.iter().collect();
                let fields: Vec<_> = sorted
                    .into_iter()
                    .map(|(key, value)| format!("{key}: {}", self.field(key, value, &deeper)))
                    .collect();
                enclose('{', &fields, '}', indent)
            }),
            _ => value.to_string(),
        }
    }

    fn field(self, key: &str, value: &Value, indent: &str) -> String {
        if TIMED_KEYS.contains(&key) && (value.is_number() || value.is_object()) {
            return "[time]".to_owned();
        }
        let is_hash =
            value.as_str().is_some_and(|text| text.chars().all(|c| c.is_ascii_hexdigit()));
        if ADDRESS_KEYS.contains(&key) && is_hash {
            return "[hash]".to_owned();
        }
        if COEFFICIENT_KEYS.contains(&key) && (value.is_f64() || value[0].is_f64()) {
            return format!("[{} coefficients]", value.as_array().map_or(1, Vec::len));
        }
        let text = self.nested(value, indent);
        if !self.is_full && BULKY_KEYS.contains(&key) && text.len() > LINE_WIDTH {
            return digest(&Self { is_full: true, ..self }.render(value));
        }
        text
    }

    /// Writes an object with exactly the keys of an estimate as `<value low..high n of>`.
    fn estimate(self, value: &Value) -> Option<String> {
        let fields = value.as_object().filter(|fields| fields.len() == 5)?;
        let field = |key| fields.get(key).map(|value| self.render(value));
        let (value, low, high) = (field("value")?, field("low")?, field("high")?);
        Some(format!("<{value} {low}..{high} {} {}>", field("n")?, field("of")?))
    }
}

/// Fills each line with as many items as fit.
fn enclose(open: char, items: &[String], close: char, indent: &str) -> String {
    let joined = items.join(", ");
    if joined.len() <= LINE_WIDTH && !joined.contains('\n') {
        return format!("{open}{joined}{close}");
    }
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < LINE_WIDTH / 2 && !item.contains('\n') => {
                *line += &format!(", {item}");
            }
            _ => lines.push(item.clone()),
        }
    }
    format!("{open}\n{indent} {}{close}", lines.join(&format!(",\n{indent} ")))
}
