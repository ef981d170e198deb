//! The request of `flawlab report`.

use std::path::PathBuf;

use flawlab_report::{Content, FigureFormat, Format, SampleFormat};
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice::{self, Choice};
use crate::error::RequestError;
use crate::list::one_or_many;
use crate::options::{DataOptions, ModelOptions, ScoringOptions, TestOptions, check_names};
use crate::output_format::format_for;

/// A request to score and compare stored runs.
#[derive(Debug, Clone, Default, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct ReportRequest {
    /// Folders that `eval` or `probe` wrote
    #[arg(value_name = "RUN", required = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub runs: Vec<PathBuf>,
    /// samples has one row for each answer, as .jsonl, .csv or .parquet [default: by the extension of
    /// -o, else text]
    #[arg(long, value_parser = choice::parser::<Format>())]
    #[serde(deserialize_with = "choice::optional")]
    pub format: Option<Format>,
    /// The same as --format json
    #[arg(long)]
    pub json: bool,
    /// Show every table, note and warning, in text, markdown or latex
    #[arg(long)]
    pub full: bool,
    /// The columns of the table, by their names in JSON, such as net,f1. In csv they give one row for
    /// each result
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub metrics: Vec<String>,
    /// Write this chart of the page, such as detector-map, as .svg, .pdf or .png
    #[arg(long, value_name = "NAME")]
    pub figure: Option<String>,
    /// What to call a model. Give one for each, in the order in which the runs first name them
    #[arg(long = "name", value_name = "NAME")]
    #[serde(rename = "name", deserialize_with = "one_or_many")]
    pub names: Vec<String>,
    /// Write to this file instead of stdout
    #[arg(short, long, alias = "out", value_name = "FILE")]
    #[serde(alias = "out")]
    pub output: Option<PathBuf>,
    /// Score against this data set's ground truth, joined by id, beside the original one
    #[arg(long, value_name = "DATA")]
    pub labels: Option<String>,
    /// Run the tests of stored completions again, or finish running them
    #[arg(long)]
    pub retest: bool,

    #[command(flatten)]
    #[serde(flatten)]
    pub scoring: ScoringOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub test_options: TestOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub model_options: ModelOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

impl ReportRequest {
    /// The format to write, which must agree with the ending of `output`.
    pub fn output_format(&self) -> Result<Format, RequestError> {
        let chosen = if self.json { Some(Format::Json) } else { self.format };
        let output = self.output.as_deref();
        if self.figure.is_some() {
            return format_for(output, None, FigureFormat::Svg).map(Format::Figure);
        }
        let samples = || format_for(output, None, SampleFormat::JsonLines).map(Format::Samples);
        match chosen {
            Some(Format::Samples(_)) => samples(),
            Some(_) => format_for(output, chosen, Format::Text),
            None => {
                format_for(output, None, Format::Text).or_else(|refusal| samples().or(Err(refusal)))
            }
        }
    }

    /// What the report shows.
    pub fn content(&self) -> Content {
        let metrics = self.metrics.iter().map(|name| name.trim().to_lowercase().replace('-', "_"));
        Content { is_full: self.full, metrics: metrics.collect(), figure: self.figure.clone() }
    }

    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        check::not_empty("runs", &self.runs)?;
        check::not_both(("json", self.json), ("format", self.format.is_some()))?;
        let (has_figure, has_metrics) = (self.figure.is_some(), !self.metrics.is_empty());
        let others = [
            ("json", self.json),
            ("format", self.format.is_some()),
            ("full", self.full),
            ("metrics", has_metrics),
        ];
        others.into_iter().try_for_each(|other| check::not_both(("figure", has_figure), other))?;
        check::not_both(("metrics", has_metrics), ("full", self.full))?;
        let format = self.output_format()?;
        if has_metrics && matches!(format, Format::Json | Format::Html | Format::Samples(_)) {
            let format =
                if matches!(format, Format::Samples(_)) { "samples" } else { format.choice_name() };
            return Err(RequestError::NotForFormat { key: "metrics", format });
        }
        check_names(&self.names)?;
        if let Some(key) = self.test_options.first_changed_key() {
            check::needs((key, true), ("retest", self.retest))?;
        }
        self.test_options.check()?;
        self.scoring.check()?;
        self.model_options.check()?;
        self.data_options.check()
    }
}
