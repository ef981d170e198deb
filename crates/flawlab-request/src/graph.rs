//! The request of `flawlab graph`.

use std::path::{Path, PathBuf};

use clap::ArgGroup;
use flawlab_graph::EdgeKind;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice::{self, choice_of_variants};
use crate::error::RequestError;
use crate::options::DataOptions;

/// A request for the graph of a file, or for how much of a data set gets a graph.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[command(group = ArgGroup::new("input").required(true))]
pub struct GraphRequest {
    /// A C or C++ file with one function or several
    #[arg(group = "input")]
    pub file: Option<PathBuf>,
    /// Report how much of this data set gets a graph, by class
    #[arg(long, group = "input")]
    pub data: Option<String>,
    /// How a file's graph is written
    #[arg(long, default_value_t, conflicts_with_all = ["data", "json"])]
    #[arg(value_parser = choice::parser::<GraphFormat>())]
    #[serde(skip)]
    pub format: GraphFormat,
    /// Keep only these edges, and the nodes that they join
    #[arg(long, value_name = "KIND,…", value_delimiter = ',')]
    #[arg(value_parser = choice::parser::<EdgeKind>())]
    #[serde(default, deserialize_with = "choice::list")]
    pub edges: Vec<EdgeKind>,
    /// The deepest syntax that gets a graph. Each `else if` nests by two levels
    #[arg(long, value_name = "LEVELS", default_value_t = default_max_depth())]
    #[serde(default = "default_max_depth")]
    pub max_depth: u32,
    /// Print the result as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

fn default_max_depth() -> u32 {
    flawlab_graph::DEFAULT_MAX_DEPTH
}

/// What a [`GraphRequest`] reads.
#[derive(Debug, Clone, Copy)]
pub enum GraphInput<'a> {
    File(&'a Path),
    Data(&'a str),
}

impl GraphRequest {
    /// The one of `file` and `data` that is given.
    pub fn input(&self) -> Result<GraphInput<'_>, RequestError> {
        match (&self.file, &self.data) {
            (Some(path), None) => Ok(GraphInput::File(path)),
            (None, Some(data)) => Ok(GraphInput::Data(data)),
            _ => Err(RequestError::GraphInput),
        }
    }

    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        self.input()?;
        check::not_both(("edges", !self.edges.is_empty()), ("data", self.data.is_some()))?;
        self.data_options.check()
    }
}

/// How the graph of a file is printed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum GraphFormat {
    #[default]
    Json,
    Dot,
}

choice_of_variants!(GraphFormat);
