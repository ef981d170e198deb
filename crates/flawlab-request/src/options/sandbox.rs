//! The sandbox in which an audit builds and runs code.

use std::path::PathBuf;
use std::time::Duration;

use flawlab_audit::Timeouts;
use flawlab_process::Isolation;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice::{self, Choice};
use crate::error::RequestError;
use crate::list::one_or_many;

/// What isolates an audit's builds and runs, and what each of them may use.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "The sandbox")]
pub struct SandboxOptions {
    /// What isolates builds and runs
    #[arg(long, default_value = Self::default().sandbox.choice_name())]
    #[arg(value_parser = choice::parser::<Isolation>())]
    #[serde(deserialize_with = "choice::one")]
    pub sandbox: Isolation,
    /// The local image of Docker or Podman, with clang, LLVM and the projects' build tools
    #[arg(long, value_name = "NAME")]
    pub image: Option<String>,
    /// A folder of tools or libraries outside /usr, to show read-only
    #[arg(long, value_name = "FOLDER")]
    #[serde(deserialize_with = "one_or_many")]
    pub toolchain: Vec<PathBuf>,
    /// The time of one build
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().build_seconds)]
    pub build_seconds: f64,
    /// The time of one run on one input
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().run_seconds)]
    pub run_seconds: f64,
    /// The time of one attempt's search with libFuzzer
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().search_seconds)]
    pub search_seconds: f64,
    /// The memory of all processes of one build or run
    #[arg(long, value_name = "MIB", default_value_t = Self::default().memory)]
    pub memory: u64,
    /// The processes of one build or run
    #[arg(long, value_name = "N", default_value_t = Self::default().processes)]
    pub processes: u32,
    /// The output of one build or run
    #[arg(long, value_name = "BYTES", default_value_t = Self::default().max_output_bytes)]
    pub max_output_bytes: u64,
}

impl Default for SandboxOptions {
    fn default() -> Self {
        Self {
            sandbox: Isolation::Bubblewrap,
            image: None,
            toolchain: Vec::new(),
            build_seconds: 900.0,
            run_seconds: 20.0,
            search_seconds: 15.0,
            memory: 4096,
            processes: 512,
            max_output_bytes: 64 << 20,
        }
    }
}

impl SandboxOptions {
    /// Refuses values that are out of range, and a container without an image.
    pub fn check(&self) -> Checked {
        if self.sandbox != Isolation::Bubblewrap && self.image.is_none() {
            return Err(RequestError::NoImage { sandbox: self.sandbox.choice_name() });
        }
        check::seconds("build-seconds", self.build_seconds)?;
        check::seconds("run-seconds", self.run_seconds)?;
        check::seconds("search-seconds", self.search_seconds)?;
        check::mebibytes("memory", self.memory)?;
        check::at_least("processes", self.processes, 8)
    }

    pub fn timeouts(&self) -> Timeouts {
        Timeouts {
            build: Duration::from_secs_f64(self.build_seconds),
            run: Duration::from_secs_f64(self.run_seconds),
            search: Duration::from_secs_f64(self.search_seconds),
        }
    }
}
