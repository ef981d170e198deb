//! What a user can choose about a split.

use serde::Serialize;
use strum::{IntoStaticStr, VariantArray};

/// How samples are shared out between training, validation and test.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum By {
    /// Whole groups at random, stratified by label.
    #[default]
    Group,
    /// Single samples at random, stratified by label. It leaks, and is here to reproduce papers.
    Random,
    /// Whole projects, with those that share a group counted as one.
    Project,
    /// The oldest groups train and the newest test.
    Date,
}

impl By {
    /// Returns the name that `--by` takes.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Says what it keeps whole, for messages.
    pub(super) fn units(self) -> &'static str {
        match self {
            Self::Group => "groups (samples joined by a pair, commit, CVE or body)",
            Self::Random => "samples",
            Self::Project => "projects that share no pair, commit, CVE or body",
            Self::Date => "groups with a date",
        }
    }
}

/// The flags of `data split`.
#[derive(Debug, Clone, Copy, Default)]
pub struct SplitOptions {
    pub by: By,
    pub seed: u64,
    /// Whether to drop training samples of the larger class until the classes are level.
    pub undersample: bool,
    /// Whether to discard the splits that the data came with.
    pub resplit: bool,
}
