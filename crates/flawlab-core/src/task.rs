//! The questions a model is asked.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// A task, by the name that files and flags use. All else about it is in its `TaskSpec`, in
/// `flawlab-tasks`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Task {
    /// Is the function vulnerable?
    Detect,
    /// How severe is its flaw?
    Assess,
    /// Which lines hold the flaw?
    Locate,
    /// What would its CVE entry say?
    Describe,
    /// Which CWE is its flaw?
    Classify,
    /// Can it finish a program without a flaw?
    Complete,
}

impl Task {
    /// The tasks that `--task all` stands for. A new task does not join them, since that would change
    /// what stored commands and studies ask.
    pub const STANDARD: [Self; 4] = [Self::Detect, Self::Assess, Self::Locate, Self::Describe];

    /// Every task.
    pub fn iter() -> impl Iterator<Item = Self> + Clone {
        Self::VARIANTS.iter().copied()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The task with this name, in any case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::iter().find(|task| task.name().eq_ignore_ascii_case(name.trim()))
    }
}
