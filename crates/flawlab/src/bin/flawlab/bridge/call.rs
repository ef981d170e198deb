//! What the caller asks for.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// One command with its request.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub command: CommandName,
    /// The keys of the command's request, as a study has them.
    request: Map<String, Value>,
    /// The batch size of each function of the caller's, by the model name that stands for it.
    #[serde(default)]
    pub functions: BTreeMap<String, NonZeroUsize>,
    /// The file into which the caller has written each of its tables, by the name that stands for it.
    #[serde(default)]
    pub tables: BTreeMap<String, PathBuf>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CommandName {
    Eval,
    Estimate,
    Report,
    Train,
    Scan,
    Stats,
    Check,
    Mine,
    Convert,
    Split,
    Pool,
}

/// Why a call is no request.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("this is no call from flawlab's Python package, or one from another version: {0}")]
    Malformed(#[source] serde_json::Error),
    #[error("there is no option `{key}`")]
    UnknownKey { key: String, known: Vec<String> },
    #[error("{}{source}", key.as_ref().map_or(String::new(), |key| format!("--{key}: ")))]
    InvalidValue { key: Option<String>, source: serde_json::Error },
}

impl Call {
    pub fn parse(line: &str) -> Result<Self, CallError> {
        serde_json::from_str(line).map_err(CallError::Malformed)
    }

    /// The request, or an error that names the key at fault, which serde's errors do not.
    pub fn request<R: DeserializeOwned + clap::Args>(&self) -> Result<R, CallError> {
        let source = match R::deserialize(&self.request) {
            Ok(request) => return Ok(request),
            Err(source) => source,
        };
        let known = keys_of::<R>();
        if let Some(key) = self.request.keys().find(|key| !known.contains(key)) {
            return Err(CallError::UnknownKey { key: key.clone(), known });
        }
        let is_at_fault = |key: &&String| {
            let mut others = self.request.clone();
            others.remove(*key);
            R::deserialize(&others).is_ok()
        };
        Err(CallError::InvalidValue { key: self.request.keys().find(is_at_fault).cloned(), source })
    }
}

/// A request's keys are the names of its flags and positional arguments.
fn keys_of<R: clap::Args>() -> Vec<String> {
    let mut keys = Vec::new();
    for argument in R::augment_args(clap::Command::new("")).get_arguments() {
        keys.push(argument.get_long().unwrap_or(argument.get_id().as_str()).to_owned());
        keys.extend(argument.get_all_aliases().into_iter().flatten().map(str::to_owned));
    }
    keys
}
