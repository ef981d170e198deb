//! A request to say which samples an audit can reach.

use std::path::PathBuf;

use serde::Deserialize;

use crate::check::Checked;
use crate::options::DataOptions;

/// A request to say, without a build, which samples an audit can reach and what the others lack.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct TriageRequest {
    /// Samples with a `project` or `repo` and a `commit`, or a `fixed` function
    #[arg(long, value_name = "DATA")]
    pub data: String,
    /// A table of `project` and `repo`, which is an address or a clone's folder
    #[arg(long, value_name = "FILE")]
    pub repos: Option<PathBuf>,
    /// Fetch the commits that are not on this machine yet, which takes a while
    #[arg(long)]
    #[serde(default)]
    pub fetch: bool,
    /// Print every row's prospect, as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,

    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

impl TriageRequest {
    /// Refuses values that are out of range.
    pub fn check(&self) -> Checked {
        self.data_options.check()
    }
}
