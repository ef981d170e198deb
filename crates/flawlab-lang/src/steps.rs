//! The value of `--normalize`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The steps of normalising to apply. Files store it as the flag spells it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Normalize {
    /// Remove comments.
    pub comments: bool,
    /// Remove lines that hold only whitespace.
    pub blank_lines: bool,
    /// Remove the whitespace at both ends of each line, except for indentation that has a meaning.
    pub whitespace: bool,
}

impl Normalize {
    pub const FULL: Self = Self { comments: true, blank_lines: true, whitespace: true };
    pub const NONE: Self = Self { comments: false, blank_lines: false, whitespace: false };
}

impl Default for Normalize {
    fn default() -> Self {
        Self::FULL
    }
}

/// A word that names no step of normalising.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a normalising step: use `full`, `none`, or a comma-separated list of \
     `comments`, `blank-lines` and `whitespace`"
)]
pub struct UnknownStep(String);

impl FromStr for Normalize {
    type Err = UnknownStep;

    fn from_str(text: &str) -> Result<Self, UnknownStep> {
        let text = text.trim().to_ascii_lowercase();
        let mut steps = Self::NONE;
        match text.as_str() {
            "full" => return Ok(Self::FULL),
            "none" => return Ok(Self::NONE),
            _ => {}
        }
        for step in text.split(',').map(str::trim) {
            match step {
                "comments" => steps.comments = true,
                "blank-lines" => steps.blank_lines = true,
                "whitespace" => steps.whitespace = true,
                other => return Err(UnknownStep(other.to_owned())),
            }
        }
        Ok(steps)
    }
}

impl fmt::Display for Normalize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::FULL => f.write_str("full"),
            Self::NONE => f.write_str("none"),
            Self { comments, blank_lines, whitespace } => {
                let steps = [
                    comments.then_some("comments"),
                    blank_lines.then_some("blank-lines"),
                    whitespace.then_some("whitespace"),
                ];
                f.write_str(&steps.into_iter().flatten().collect::<Vec<_>>().join(","))
            }
        }
    }
}

impl From<Normalize> for String {
    fn from(steps: Normalize) -> Self {
        steps.to_string()
    }
}

impl TryFrom<String> for Normalize {
    type Error = UnknownStep;

    fn try_from(text: String) -> Result<Self, UnknownStep> {
        text.parse()
    }
}
