//! The kinds of step, and the commands that they run.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Product {
    Data,
    Model,
    Run,
    Audit,
}

impl Product {
    /// What a reference under this key must name.
    pub fn wanted_by(key: &str) -> Option<Self> {
        Some(match key {
            "data" | "train" | "labels" => Self::Data,
            "model" | "base" | "draft-model" | "judge" | "oracle" => Self::Model,
            "runs" => Self::Run,
            "audit" => Self::Audit,
            _ => return None,
        })
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Data => "a data set",
            Self::Model => "a model",
            Self::Run => "a run",
            Self::Audit => "an audit",
        }
    }
}

impl Kind {
    pub(crate) const ALL: [Self; 12] = [
        Self::Check,
        Self::Convert,
        Self::Split,
        Self::Pool,
        Self::Prompts,
        Self::Train,
        Self::Eval,
        Self::Probe,
        Self::Complete,
        Self::Audit,
        Self::Apply,
        Self::Report,
    ];

    /// Its name, its command, and what it leaves.
    fn facts(self) -> (&'static str, &'static [&'static str], &'static [Product]) {
        match self {
            Self::Check => ("check", &["data", "check"], &[]),
            Self::Convert => ("convert", &["data", "convert"], &[Product::Data]),
            Self::Split => ("split", &["data", "split"], &[Product::Data]),
            Self::Pool => ("pool", &["data", "pool"], &[Product::Data]),
            Self::Prompts => ("prompts", &["data", "prompts"], &[Product::Data]),
            Self::Train => ("train", &["train"], &[Product::Model]),
            Self::Eval => ("eval", &["eval"], &[Product::Run]),
            Self::Probe => ("probe", &["probe"], &[Product::Run, Product::Model]),
            Self::Complete => ("complete", &["eval"], &[Product::Run]),
            Self::Audit => ("audit", &["audit", "run"], &[Product::Audit]),
            Self::Apply => ("apply", &["audit", "apply"], &[Product::Data]),
            Self::Report => ("report", &["report"], &[]),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub(crate) fn command(self) -> &'static [&'static str] {
        self.facts().1
    }

    pub(crate) fn leaves(self, product: Product) -> bool {
        self.facts().2.contains(&product)
    }

    pub fn leaves_a_run(self) -> bool {
        self.leaves(Product::Run)
    }
}
