//! The request of `flawlab scan`.

use std::path::PathBuf;

use flawlab_core::ModelSpec;
use flawlab_guard::scan::Fixing;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice::{self, choice_of_variants};
use crate::error::RequestError;
use crate::list::one_or_many;
use crate::options::{AnalyzerOptions, BuildOptions, ModelOptions};
use crate::output_format::format_for;

/// A request to run static analyzers over files, and perhaps to repair them.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ScanRequest {
    /// Files, folders or a compile_commands.json. Other files, and missing ones, are skipped
    #[arg(value_name = "PATH", required = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub paths: Vec<PathBuf>,
    /// Report only the findings that this commit does not have. Uncommitted files count
    #[arg(long, value_name = "REV")]
    pub since: Option<String>,
    /// Report only the findings that this file does not accept
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Accept all findings, by writing them to this file
    #[arg(long, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,
    /// Leave out the files that match this pattern, as in a .gitignore. Repeat it for more
    #[arg(long, value_name = "GLOB")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub exclude: Vec<String>,
    /// Repair what needs no model, in place, and print the diff
    #[arg(long)]
    #[serde(default)]
    pub fix: bool,
    /// Print the diff of --fix, and change no file
    #[arg(long, visible_alias = "dry-run")]
    #[serde(default, alias = "dry-run")]
    pub diff: bool,
    /// Also let the analyzers' own comments and pragmas silence findings
    #[arg(long)]
    #[serde(default)]
    pub allow_suppressions: bool,
    /// Also rank the functions with a trained or prompted model. Repeat it to add one for other tasks
    #[arg(long = "model", value_name = "MODEL")]
    #[serde(default, rename = "model", deserialize_with = "one_or_many")]
    pub models: Vec<ModelSpec>,
    /// The ranked functions that are shown, and rated, located and described if flagged
    #[arg(long, value_name = "N", default_value_t = default_top())]
    #[serde(default = "default_top")]
    pub top: usize,
    /// [default: by the extension of -o, else text]
    #[arg(long, value_parser = choice::parser::<ScanFormat>())]
    pub format: Option<ScanFormat>,
    /// The same as --format json
    #[arg(long)]
    #[serde(default)]
    pub json: bool,
    /// Write to this file instead of stdout
    #[arg(short, long, alias = "out", value_name = "FILE")]
    #[serde(alias = "out")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    #[serde(flatten)]
    pub build: BuildOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub analyzer_options: AnalyzerOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub model_options: ModelOptions,
}

fn default_top() -> usize {
    10
}

impl ScanRequest {
    /// The format to write, which must agree with the ending of `output`.
    pub fn output_format(&self) -> Result<ScanFormat, RequestError> {
        let chosen = if self.json { Some(ScanFormat::Json) } else { self.format };
        format_for(self.output.as_deref(), chosen, ScanFormat::Text)
    }

    /// Whether repairs are written, only shown, or not made.
    pub fn fixing(&self) -> Fixing {
        if self.diff {
            Fixing::Preview
        } else if self.fix {
            Fixing::Write
        } else {
            Fixing::No
        }
    }

    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        check::not_empty("paths", &self.paths)?;
        check::not_both(("json", self.json), ("format", self.format.is_some()))?;
        check::not_both(
            ("write-baseline", self.write_baseline.is_some()),
            ("since", self.since.is_some()),
        )?;
        self.output_format()?;
        self.analyzer_options.check()?;
        self.model_options.check()
    }
}

/// How the findings of a scan are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[derive(strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ScanFormat {
    Text,
    Json,
    Sarif,
}

choice_of_variants!(ScanFormat);
