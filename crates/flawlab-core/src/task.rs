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
    /// Can it finish a program without a flaw?
    Complete,
}

impl Task {
    /// Those that are asked about a function, which `--task all` stands for.
    pub const ALL: [Self; 4] = [Self::Detect, Self::Assess, Self::Locate, Self::Describe];
    pub const EVERY: [Self; 5] =
        [Self::Detect, Self::Assess, Self::Locate, Self::Describe, Self::Complete];

    pub fn name(self) -> &'static str {
        match self {
            Self::Detect => "detect",
            Self::Assess => "assess",
            Self::Locate => "locate",
            Self::Describe => "describe",
            Self::Complete => "complete",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::EVERY.into_iter().find(|task| task.name().eq_ignore_ascii_case(name.trim()))
    }

    /// The field that a sample needs to take part, for messages.
    pub fn truth_field(self) -> &'static str {
        match self {
            Self::Detect => "label",
            Self::Assess => "cvss",
            Self::Locate => "lines",
            Self::Describe => "description",
            Self::Complete => "code",
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
