//! The request of `flawlab data mine`.

use std::path::PathBuf;

use flawlab_data::mine::{LabelRule, MiningOptions};
use flawlab_run::Cutoff;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice;
use crate::error::RequestError;
use crate::list::one_or_many;

/// A request to make pairs of the fixes that advisories name.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct MineRequest {
    /// A clone on this machine, or an address to fetch. Give several to pool projects
    #[arg(long = "repo", value_name = "DIR|URL", required = true, num_args = 1..)]
    #[serde(rename = "repo", deserialize_with = "one_or_many")]
    pub repos: Vec<String>,
    /// A file, a folder or a zip archive of OSV, of CVE JSON 5, or of a table with `commit`
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    #[serde(deserialize_with = "one_or_many")]
    pub advisories: Vec<PathBuf>,
    /// Leave out what was published before this day, month or year
    #[arg(long, value_name = "DATE")]
    pub since: Option<String>,
    /// The rules by which a changed function counts as vulnerable; touched takes every one
    /// [default: only_function,named,named_file]
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = choice::parser::<LabelRule>())]
    #[serde(default, deserialize_with = "choice::list")]
    pub label_rules: Vec<LabelRule>,
    /// The JSON Lines file to write, or to add to; .gz and .zst are compressed
    #[arg(short, long, alias = "out", value_name = "FILE")]
    #[serde(alias = "out")]
    pub output: PathBuf,
    /// Print the summary as JSON, with what became of each advisory
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
}

impl MineRequest {
    pub fn options(&self) -> MiningOptions {
        let rules =
            if self.label_rules.is_empty() { &LabelRule::RELIABLE } else { &self.label_rules[..] };
        MiningOptions { since: self.since.clone(), rules: rules.to_vec() }
    }

    /// Refuses values that are out of range.
    pub fn check(&self) -> Checked {
        check::not_empty("repo", &self.repos)?;
        check::not_empty("advisories", &self.advisories)?;
        let since = self.since.as_deref().map(str::parse::<Cutoff>).transpose();
        since.map(drop).map_err(RequestError::Since)
    }
}
