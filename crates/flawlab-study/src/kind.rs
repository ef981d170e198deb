//! The kinds of step, and what each leaves for others.

use serde::{Deserialize, Serialize};

/// What a step does. It is the first part of the name of its table, as in `[eval.NAME]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[derive(strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Check,
    Convert,
    Split,
    Pool,
    Prompts,
    Train,
    Eval,
    Probe,
    Complete,
    Audit,
    Apply,
    Report,
}

/// What one step leaves for others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
pub(crate) enum Product {
    #[strum(serialize = "a data set")]
    Data,
    #[strum(serialize = "a model")]
    Model,
    #[strum(serialize = "a run")]
    Run,
    #[strum(serialize = "an audit")]
    Audit,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The subcommand that runs a job of this kind.
    pub(crate) fn subcommand(self) -> &'static [&'static str] {
        match self {
            Self::Check => &["data", "check"],
            Self::Convert => &["data", "convert"],
            Self::Split => &["data", "split"],
            Self::Pool => &["data", "pool"],
            Self::Prompts => &["data", "prompts"],
            Self::Train => &["train"],
            Self::Eval | Self::Complete => &["eval"],
            Self::Probe => &["probe"],
            Self::Audit => &["audit", "run"],
            Self::Apply => &["audit", "apply"],
            Self::Report => &["report"],
        }
    }

    pub(crate) fn leaves(self, product: Product) -> bool {
        match self {
            Self::Check | Self::Report => false,
            Self::Convert | Self::Split | Self::Pool | Self::Prompts | Self::Apply => {
                product == Product::Data
            }
            Self::Train => product == Product::Model,
            Self::Eval | Self::Complete => product == Product::Run,
            Self::Probe => matches!(product, Product::Run | Product::Model),
            Self::Audit => product == Product::Audit,
        }
    }
}
