//! What tells one model from another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A model's name, with all that decides its answers: a hash of its weights, its URL, its number
/// type. It never holds a key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelIdentity {
    pub name: String,
    pub identity: BTreeMap<String, String>,
}
