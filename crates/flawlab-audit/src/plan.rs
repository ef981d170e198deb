//! All that a controller may say: how to build and what to run. Nothing in it is a result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Result, refuse};
use crate::oracle::Oracle;
use crate::pattern::{Pattern, pattern};

const MOST_INPUTS: usize = 64;
const MOST_BYTES: usize = 4 << 20;

/// Ways to switch an oracle off, to write its report, or to pass for the audited source.
static TAMPERING: Pattern = pattern!(
    r#"(?m)SAN_OPTIONS|__(a|l|m|t|ub)san|__sanitizer|no[_-]sanitize|-fsanitize|disable_sanitizer|VALGRIND_|__llvm_pr|LLVM_PROFILE|/oracle\b|/profile/|/kit\b|/record/|/trace/|__cyg_profile|no_instrument|flawlab_(enter|note)|-f\w+-prefix-map|ivfsoverlay|^\s*#\s*(line\b|\d+\s+")"#
);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    Project,
    Function,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub hypothesis: String,
    pub conditions: String,
    pub stubs: Vec<String>,
    pub route: Option<Route>,
    pub oracle: Oracle,
    pub forbidden: Option<String>,
    pub files: BTreeMap<String, String>,
    pub build: Option<String>,
    pub arguments: Option<Vec<String>>,
    pub inputs: Vec<String>,
    pub hex_inputs: Vec<String>,
    pub search: bool,
    pub explanation: Option<String>,
}

impl Plan {
    /// From JSON or TOML.
    pub fn parse(text: &str) -> Result<Self> {
        parse(text)
    }

    /// A table of plans by the id of their case.
    pub fn parse_many(text: &str) -> Result<BTreeMap<String, Self>> {
        parse(text)
    }

    /// Those of the starter set's cases that the default controller does not decide.
    pub fn for_starter_set() -> Result<BTreeMap<String, Self>> {
        parse(include_str!("../assets/starter-plans.toml"))
    }

    pub(crate) fn schema() -> Value {
        let text = |about: &str| json!({"type": "string", "description": about});
        let texts = |about: &str| json!({"type": "array", "items": {"type": "string"}, "description": about});
        json!({
            "type": "object",
            "required": ["hypothesis", "conditions"],
            "properties": {
                "hypothesis": text("The disputed operation, its precondition, and what should go wrong"),
                "conditions": text("The entry point, how the harness calls it, and why a real caller can"),
                "stubs": texts("Each function or type that the harness replaces, and what it keeps of it"),
                "route": {"type": "string", "enum": ["project", "function"]},
                "oracle": {"type": "string", "enum": Oracle::ALL},
                "forbidden": text("For the output oracle: the text that must not be written"),
                "files": {"type": "object", "additionalProperties": {"type": "string"},
                          "description": "The files of /harness, by name"},
                "build": text("A shell script, run in /src, that makes /out/harness"),
                "arguments": texts("Of /out/harness. @@ is the input's path"),
                "inputs": texts("Inputs as text"),
                "hex_inputs": texts("Inputs in hexadecimal"),
                "search": {"type": "boolean", "description": "Also look for an input with libFuzzer"},
                "explanation": text("Only if the label is wrong: where the defect is, quoting it in `backticks`"),
            },
        })
    }

    pub fn check(&self) -> Result<()> {
        if self.hypothesis.trim().is_empty() || self.conditions.trim().is_empty() {
            return refuse("a plan needs a `hypothesis` and its calling `conditions`");
        }
        let is_plain = |name: &str| {
            name.len() <= 100
                && name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        if let Some(name) = self.files.keys().find(|name| !is_plain(name)) {
            return refuse(format!("{name:?} is no plain file name, such as harness.c"));
        }
        if self.build.is_none() && self.main_file().is_none() {
            return refuse("a plan needs a `build`, or harness.c or harness.cc among its `files`");
        }
        let written = || self.files.values().chain(&self.build);
        if let Some(found) = written().find_map(|text| TAMPERING.find(text)) {
            return refuse(format!(
                "a plan may not hold `{}`: the oracle and the source are flawlab's to set up",
                found.as_str().trim()
            ));
        }
        if (self.oracle == Oracle::Output)
            != self.forbidden.as_ref().is_some_and(|own| !own.is_empty())
        {
            return refuse("the oracle `output` and a `forbidden` text go together");
        }
        if self.search && !self.oracle.can_search() {
            return refuse(format!("`search` does not work with the oracle {}", self.oracle));
        }
        if self.arguments.iter().flatten().chain(&self.forbidden).any(|text| text.contains('\0')) {
            return refuse("`arguments` and `forbidden` cannot hold a null character");
        }
        let inputs = self.input_bytes()?;
        let bytes = inputs.iter().map(Vec::len).chain(written().map(String::len)).sum::<usize>();
        if inputs.len() > MOST_INPUTS || bytes > MOST_BYTES {
            return refuse(format!(
                "a plan holds {MOST_INPUTS} inputs and {MOST_BYTES} bytes at most"
            ));
        }
        Ok(())
    }

    pub(crate) fn main_file(&self) -> Option<&'static str> {
        ["harness.c", "harness.cc"].into_iter().find(|name| self.files.contains_key(*name))
    }

    /// A harness that needs no input still runs once, on an empty one.
    pub(crate) fn input_bytes(&self) -> Result<Vec<Vec<u8>>> {
        let mut inputs: Vec<_> = self.inputs.iter().map(|text| text.clone().into_bytes()).collect();
        for (at, text) in self.hex_inputs.iter().enumerate() {
            let Some(bytes) = from_hex(text) else {
                return refuse(format!("hex input {} is not pairs of hexadecimal digits", at + 1));
            };
            inputs.push(bytes);
        }
        if inputs.is_empty() {
            inputs.push(Vec::new());
        }
        Ok(inputs)
    }
}

fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    let parsed = if text.trim_start().starts_with('{') {
        serde_json::from_str(text).map_err(|cause| cause.to_string())
    } else {
        toml::from_str(text).map_err(|cause| cause.to_string())
    };
    parsed.or_else(|cause| refuse(format!("that is no plan: {cause}")))
}

fn from_hex(text: &str) -> Option<Vec<u8>> {
    let digits = text.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_digit(16));
    let digits: Vec<u32> = digits.collect::<Option<_>>()?;
    let (pairs, []) = digits.as_chunks() else { return None };
    Some(pairs.iter().map(|[high, low]| (high * 16 + low) as u8).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(rest: &str) -> String {
        let plan = Plan::parse(&format!("hypothesis = 'h'\nconditions = 'c'\n{rest}"));
        plan.and_then(|plan| plan.check()).err().map(|cause| cause.to_string()).unwrap_or_default()
    }

    #[test]
    fn a_plan_cannot_name_an_outcome_leave_its_folder_or_touch_the_oracle() {
        assert_eq!(refusal("build = 'make # 2 jobs'\nhex_inputs = ['0a FF']"), "");
        for (rest, cause) in [
            ("build = 'make'\noutcome = 'confirmed'", "unknown field `outcome`"),
            ("files.'../verdict.json' = ''", "no plain file name"),
            ("build = '$CC -fno-sanitize=all a.c'", "no-sanitize"),
            ("files.'harness.c' = \"\\n # line 3 \\\"/src/a.c\\\"\"", "# line"),
            ("build = 'make'\nhex_inputs = ['abc']", "hex input 1"),
            ("build = 'make'\noracle = 'output'", "`forbidden`"),
        ] {
            assert!(refusal(rest).contains(cause), "{rest}: {}", refusal(rest));
        }
    }

    #[test]
    fn the_schema_names_every_field() {
        let keys = |value: &Value| Vec::from_iter(value.as_object().unwrap().keys().cloned());
        assert_eq!(keys(&Plan::schema()["properties"]), keys(&json!(Plan::default())));
    }
}
