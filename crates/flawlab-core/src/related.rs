//! The code around a function: what it uses, and what uses it.

use serde::{Deserialize, Serialize};

/// One definition from a function's project.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Related {
    pub role: Relation,
    #[serde(default)]
    pub name: String,
    /// The path of its file in the project.
    #[serde(default)]
    pub file: String,
    pub text: String,
}

/// What a definition is to the function.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    Callee,
    Caller,
    Type,
    Macro,
    Global,
}
