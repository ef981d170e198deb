//! Requests with which a person or an outside agent works on single cases.

use std::path::PathBuf;

use flawlab_audit::Revision;
use serde::Deserialize;

use crate::choice::{self, Choice};
use crate::options::SandboxOptions;

/// A request to list an audit's cases, or to show one.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShowRequest {
    #[arg(value_name = "DIR")]
    pub audit: PathBuf,
    pub id: Option<String>,
    /// Print where the cases stand as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
}

/// An audit's folder, and the id of one of its cases.
#[derive(Debug, Clone, clap::Args, Deserialize)]
pub struct CaseAddress {
    #[arg(value_name = "DIR")]
    pub audit: PathBuf,
    pub id: String,
}

/// A request to read a file or a folder of a case's project.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadRequest {
    #[command(flatten)]
    #[serde(flatten)]
    pub case: CaseAddress,
    #[arg(default_value_t)]
    #[serde(default)]
    pub path: String,
    #[arg(long, default_value = Revision::default().choice_name())]
    #[arg(value_parser = choice::parser::<Revision>())]
    #[serde(default)]
    pub revision: Revision,
    /// The first line
    #[arg(long, value_name = "LINE")]
    pub from: Option<usize>,
}

/// A request for the lines of a case's project that match a regular expression.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchRequest {
    #[command(flatten)]
    #[serde(flatten)]
    pub case: CaseAddress,
    pub pattern: String,
    #[arg(long, default_value = Revision::default().choice_name())]
    #[arg(value_parser = choice::parser::<Revision>())]
    #[serde(default)]
    pub revision: Revision,
}

/// A request to have a plan built, run and judged.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TryRequest {
    #[command(flatten)]
    #[serde(flatten)]
    pub case: CaseAddress,
    /// A TOML or JSON file
    pub plan: PathBuf,
    /// The result is JSON either way
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub sandbox_options: SandboxOptions,
}

/// A request to serve an audit's operations over MCP.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpRequest {
    #[arg(value_name = "DIR")]
    pub audit: PathBuf,
    #[command(flatten)]
    #[serde(flatten)]
    pub sandbox_options: SandboxOptions,
}
