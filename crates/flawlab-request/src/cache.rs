//! The requests of `flawlab cache`.

use serde::Deserialize;

use crate::choice::{self, choice_of_variants};

/// A request to say how much room the cache takes.
#[derive(Debug, Clone, Default, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SizeRequest {
    /// Print the result as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
}

/// A request to remove entries from the cache.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct PruneRequest {
    /// The parts to prune. Only replies cost money to get again
    #[arg(required = true, value_name = "PART", value_parser = choice::parser::<CachePart>())]
    #[serde(deserialize_with = "choice::list")]
    pub parts: Vec<CachePart>,
    /// Remove only what was stored more than this many days ago [default: remove all]
    #[arg(long, value_name = "DAYS")]
    pub older_than: Option<u16>,
    /// Count what would be removed, and remove nothing
    #[arg(long)]
    #[serde(default)]
    pub dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
}

/// A part of the cache that can grow large.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum CachePart {
    /// What models have answered.
    Replies,
    /// What probes have read out of models.
    Activations,
    /// What analyzers have found in each file.
    Analyses,
    /// What the builds of an audit share.
    Builds,
    /// The copies of fetched repositories.
    Repositories,
}

choice_of_variants!(CachePart);
