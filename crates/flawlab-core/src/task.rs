//! The questions a model is asked.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Is the function vulnerable?
    Detect,
    /// How severe is its flaw?
    Assess,
    /// Which lines hold the flaw?
    Locate,
    /// What would its CVE entry say?
    Describe,
}

impl Task {
    pub const ALL: [Self; 4] = [Self::Detect, Self::Assess, Self::Locate, Self::Describe];

    pub fn name(self) -> &'static str {
        match self {
            Self::Detect => "detect",
            Self::Assess => "assess",
            Self::Locate => "locate",
            Self::Describe => "describe",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|task| task.name().eq_ignore_ascii_case(name.trim()))
    }

    /// The field that a sample needs to take part, for messages.
    pub fn truth_field(self) -> &'static str {
        match self {
            Self::Detect => "label",
            Self::Assess => "cvss",
            Self::Locate => "lines",
            Self::Describe => "description",
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
