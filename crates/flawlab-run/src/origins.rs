//! Where a run's data and trained models came from. This is a stored format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// What reports need in order to average over seeds and to cite data. None of it decides an answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origins {
    /// How each trained model was made, by its name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub trained: BTreeMap<String, Seeded>,
    /// How `data split` divided the data, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<Seeded>,
    /// The layouts of the data's files, and the names and layouts of what those were made from.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub sources: BTreeSet<String>,
}

impl Origins {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Something that was made with random draws.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seeded {
    /// A hash of all that it was made from, apart from the seed.
    pub recipe: String,
    pub seed: u64,
}
