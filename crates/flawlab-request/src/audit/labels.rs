//! Requests to use an audit's outcomes as labels, and to check them against other labels.

use std::path::PathBuf;

use serde::Deserialize;

use crate::check::Checked;
use crate::choice::choice_of_variants;
use crate::error::RequestError;
use crate::options::DataOptions;
use crate::output_format::format_for;

/// A request to write the data set with an audit's corrections.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ApplyRequest {
    #[arg(value_name = "DIR")]
    pub audit: PathBuf,
    /// The JSON Lines file to write [default: corrected.jsonl in DIR]
    #[arg(short, long, alias = "out", value_name = "FILE")]
    #[serde(alias = "out")]
    pub output: Option<PathBuf>,
    /// Keep the rows that were not measured or not audited, with their labels
    #[arg(long)]
    #[serde(default)]
    pub keep_unmeasured: bool,
    /// Print the counts as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
}

impl ApplyRequest {
    /// The file to write, named or not.
    pub fn output_path(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| self.audit.join("corrected.jsonl"))
    }
}

/// A request to draw a blinded, stratified sample of an audit's cases for review.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SampleRequest {
    #[arg(value_name = "DIR")]
    pub audit: PathBuf,
    /// Cases in all, shared equally among the outcomes
    #[arg(long, value_name = "N", default_value_t = default_limit())]
    #[serde(default = "default_limit")]
    pub limit: usize,
    /// Decides the draw
    #[arg(long, value_name = "N", default_value_t)]
    #[serde(default)]
    pub seed: u64,
    /// A .csv or .jsonl file that is not there yet [default: JSON Lines on stdout]
    #[arg(short, long, alias = "out", value_name = "FILE")]
    #[serde(alias = "out")]
    pub output: Option<PathBuf>,
}

fn default_limit() -> usize {
    90
}

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
enum SheetFormat {
    Jsonl,
    Csv,
}

choice_of_variants!(SheetFormat);

impl SampleRequest {
    /// Whether the ending of `output` asks for CSV instead of JSON Lines.
    pub fn writes_csv(&self) -> Result<bool, RequestError> {
        Ok(format_for(self.output.as_deref(), None, SheetFormat::Jsonl)? == SheetFormat::Csv)
    }
}

/// A request to compare an audit's outcomes, or a data set's labels, with outside labels.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgreeRequest {
    /// An audit's folder, or a data set whose own labels are to be checked
    #[arg(value_name = "DIR|DATA")]
    pub data: String,
    /// The outside labels, with an `id`: a filled-in sample, or any table
    #[arg(long, value_name = "FILE")]
    pub labels: PathBuf,
    /// Their column
    #[arg(long, value_name = "NAME", default_value_t = default_column())]
    #[serde(default = "default_column")]
    pub column: String,
    /// Decides the resamples
    #[arg(long, value_name = "N", default_value_t)]
    #[serde(default)]
    pub seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

fn default_column() -> String {
    "label".to_owned()
}

impl AgreeRequest {
    /// Refuses values that are out of range.
    pub fn check(&self) -> Checked {
        self.data_options.check()
    }
}
