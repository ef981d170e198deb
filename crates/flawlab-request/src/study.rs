//! The request of `flawlab study`.

use std::path::PathBuf;

use serde::Deserialize;

use crate::check::{self, Checked};
use crate::list::one_or_many;

/// A request to plan, run, submit or report on a study.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct StudyRequest {
    /// The study. Its paths are seen from its own folder
    #[arg(value_name = "FILE.toml")]
    pub file: PathBuf,
    /// Submit the work as Slurm job arrays, after fetching what the nodes need
    #[arg(long)]
    #[serde(default)]
    pub slurm: bool,
    /// Print the plan, and run nothing. With --slurm, write the scripts too
    #[arg(long)]
    #[serde(default)]
    pub dry_run: bool,
    /// Run nothing: report what is done, and name what is not
    #[arg(long)]
    #[serde(default)]
    pub report: bool,
    /// Move what this step and all that depend on it made to replaced/, and make it again
    #[arg(long, value_name = "STEP")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub redo: Vec<String>,
    /// The study's folder [default: flawlab-runs/NAME, beside the file]
    #[arg(short, long, alias = "output", value_name = "DIR")]
    #[serde(alias = "output")]
    pub out: Option<PathBuf>,
    /// Print the report as JSON; with --dry-run or --slurm, the plan
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
    /// For the scripts of --slurm: a task's number in a submitted plan, or `report`
    #[arg(long, hide = true, value_name = "TASK")]
    pub work: Option<String>,
}

impl StudyRequest {
    /// Refuses flags that do not go together.
    pub fn check(&self) -> Checked {
        let (report, dry_run) = (("report", self.report), ("dry-run", self.dry_run));
        let redo = ("redo", !self.redo.is_empty());
        check::not_both(report, ("slurm", self.slurm))?;
        check::not_both(report, dry_run)?;
        check::not_both(redo, dry_run)?;
        check::not_both(redo, report)
    }
}
