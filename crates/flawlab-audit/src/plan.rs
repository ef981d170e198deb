//! All that a controller may say: how to build and what to run. Nothing in it is a result.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::PlanError;
use crate::oracle::Oracle;
use crate::pattern::{Pattern, pattern};

const MOST_INPUTS: usize = 64;
const MOST_BYTES: usize = 4 << 20;

/// These are ways to switch an oracle off, to write its report, or to pass for the audited source.
static TAMPERING: Pattern = pattern!(concat!(
    r"(?m)SAN_OPTIONS|__(a|l|m|t|ub)san|__sanitizer|no[_-]sanitize|-fsanitize|disable_sanitizer",
    r"|VALGRIND_|__llvm_pr|LLVM_PROFILE|/oracle\b|/profile/|/kit\b|/record/|/trace/|__cyg_profile",
    r#"|no_instrument|flawlab_(enter|note)|-f\w+-prefix-map|ivfsoverlay|^\s*#\s*(line\b|\d+\s+")"#,
));

/// What is built: the whole `project` from its repository, or only the text of the `function`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    Project,
    Function,
}

/// A controller's proposal for one attempt. A model reads the comments on its fields, in the schema
/// of the tool `try`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["hypothesis", "conditions"]))]
pub struct Plan {
    /// The disputed operation, its precondition, and what should go wrong.
    pub hypothesis: String,
    /// The entry point, how the harness calls it, and why a real caller can.
    pub conditions: String,
    /// Each function or type that the harness replaces, and what it keeps of it.
    pub stubs: Vec<String>,
    /// What to build. The default is the project, if the case has a repository.
    pub route: Option<Route>,
    /// What tells a faulty run from a sound one.
    pub oracle: Oracle,
    /// For the output oracle: the text that must not be written.
    pub forbidden: Option<String>,
    /// The files of /harness, by name.
    pub files: BTreeMap<String, String>,
    /// A shell script, run in /src, that makes /out/harness.
    pub build: Option<String>,
    /// In place of a harness: the project's source file that has a program's main or a fuzz target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// The arguments of /out/harness. @@ is the input's path, and @@.png one with that ending.
    pub arguments: Option<Vec<String>>,
    /// Inputs as text.
    pub inputs: Vec<String>,
    /// Inputs in hexadecimal.
    pub hex_inputs: Vec<String>,
    /// Whether to also look for an input with libFuzzer.
    pub search: bool,
    /// Only if the label is wrong: where the defect is, quoting it in `backticks`.
    pub explanation: Option<String>,
}

impl Plan {
    /// Reads a plan in JSON or TOML.
    pub fn parse(text: &str) -> Result<Self, PlanError> {
        parse(text)
    }

    /// Refuses a plan that is incomplete or too large, or that tampers with the oracle.
    pub(crate) fn check(&self) -> Result<(), PlanError> {
        if self.hypothesis.trim().is_empty() || self.conditions.trim().is_empty() {
            return Err(PlanError::NoHypothesis);
        }
        if let Some(name) = self.files.keys().find(|name| !is_plain_file_name(name)) {
            return Err(PlanError::FileName { name: name.clone() });
        }
        let makes_its_own = self.build.is_some() || self.main_file().is_some();
        if self.program.is_some() && (self.build.is_some() || !self.files.is_empty()) {
            return Err(PlanError::ProgramWithHarness);
        }
        if !makes_its_own && self.program.is_none() {
            return Err(PlanError::NothingToBuild);
        }
        let code = || self.files.values().chain(&self.build);
        if let Some(found) = code().find_map(|text| TAMPERING.find(text)) {
            return Err(PlanError::Tampering { text: found.as_str().trim().into() });
        }
        let has_forbidden_text = self.forbidden.as_ref().is_some_and(|text| !text.is_empty());
        if has_forbidden_text != (self.oracle == Oracle::Output) {
            return Err(PlanError::UnpairedForbiddenText);
        }
        if self.search && !self.oracle.can_search() {
            return Err(PlanError::CannotFuzz(self.oracle));
        }
        let words = self.arguments.iter().flatten().chain(&self.forbidden).chain(&self.program);
        if words.into_iter().any(|text| text.contains('\0')) {
            return Err(PlanError::NullCharacter);
        }
        let inputs = self.input_bytes()?;
        let bytes = inputs.iter().map(Vec::len).chain(code().map(String::len)).sum::<usize>();
        if inputs.len() > MOST_INPUTS || bytes > MOST_BYTES {
            return Err(PlanError::TooLarge { most_inputs: MOST_INPUTS, most_bytes: MOST_BYTES });
        }
        Ok(())
    }

    /// The file that the default build compiles.
    pub(crate) fn main_file(&self) -> Option<&'static str> {
        ["harness.c", "harness.cc"].into_iter().find(|name| self.files.contains_key(*name))
    }

    /// All its inputs. A harness that needs none still runs once, on an empty one.
    pub(crate) fn input_bytes(&self) -> Result<Vec<Vec<u8>>, PlanError> {
        let mut inputs: Vec<_> = self.inputs.iter().map(|text| text.clone().into_bytes()).collect();
        for (number, text) in (1..).zip(&self.hex_inputs) {
            inputs.push(from_hex(text).ok_or(PlanError::NotHex { number })?);
        }
        if inputs.is_empty() {
            inputs.push(Vec::new());
        }
        Ok(inputs)
    }
}

/// Reads JSON if the text starts with a brace, and else TOML.
pub(crate) fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, PlanError> {
    if text.trim_start().starts_with('{') {
        Ok(serde_json::from_str(text)?)
    } else {
        toml::from_str(text).map_err(|cause| PlanError::Toml(cause.into()))
    }
}

fn is_plain_file_name(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub(crate) fn from_hex(text: &str) -> Option<Vec<u8>> {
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
}
