//! The sandbox in which code is built and run.

use std::path::PathBuf;
use std::time::Duration;

use flawlab_audit::Timeouts;
use flawlab_exec::{Isolation, Sandbox};
use flawlab_store::StoreError;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice::{self, Choice};
use crate::error::RequestError;
use crate::list::one_or_many;

/// What isolates builds and runs, and what each of them may use.
#[derive(Debug, Clone, PartialEq, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "The sandbox")]
pub struct IsolationOptions {
    /// What isolates builds and runs
    #[arg(long, default_value = Self::default().sandbox.choice_name())]
    #[arg(value_parser = choice::parser::<Isolation>())]
    #[serde(deserialize_with = "choice::one")]
    pub sandbox: Isolation,
    /// The local image of Docker or Podman, with the compilers and the tools that the code needs
    #[arg(long, value_name = "NAME")]
    pub image: Option<String>,
    /// A folder of tools or libraries outside /usr, to show read-only
    #[arg(long, value_name = "FOLDER")]
    #[serde(deserialize_with = "one_or_many")]
    pub toolchain: Vec<PathBuf>,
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

impl Default for IsolationOptions {
    fn default() -> Self {
        Self {
            sandbox: Isolation::Bubblewrap,
            image: None,
            toolchain: Vec::new(),
            memory: 4096,
            processes: 512,
            max_output_bytes: 64 << 20,
        }
    }
}

impl IsolationOptions {
    /// Refuses values that are out of range, and a container without an image.
    fn check(&self) -> Checked {
        if self.sandbox != Isolation::Bubblewrap && self.image.is_none() {
            return Err(RequestError::NoImage { sandbox: self.sandbox.choice_name() });
        }
        check::mebibytes("memory", self.memory)?;
        check::at_least("processes", self.processes, 8)
    }

    /// It fails if a toolchain's folder does not exist.
    pub fn sandbox(&self) -> Result<Sandbox, StoreError> {
        let toolchains = self
            .toolchain
            .iter()
            .map(|folder| folder.canonicalize().map_err(StoreError::reading(folder)));
        Ok(Sandbox {
            isolation: self.sandbox,
            image: self.image.clone().unwrap_or_default(),
            toolchains: toolchains.collect::<Result<_, _>>()?,
            memory_bytes: self.memory << 20,
            processes: self.processes as usize,
            output_bytes: self.max_output_bytes,
        })
    }
}

/// The sandbox of an audit, and how long each of its steps may take.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "The sandbox")]
pub struct SandboxOptions {
    #[command(flatten)]
    #[serde(flatten)]
    pub isolation: IsolationOptions,
    /// The time of one build
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().build_seconds)]
    pub build_seconds: f64,
    /// The time of one run on one input
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().run_seconds)]
    pub run_seconds: f64,
    /// The time of one attempt's search with libFuzzer
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().search_seconds)]
    pub search_seconds: f64,
}

impl Default for SandboxOptions {
    fn default() -> Self {
        Self {
            isolation: IsolationOptions::default(),
            build_seconds: 900.0,
            run_seconds: 20.0,
            search_seconds: 15.0,
        }
    }
}

impl SandboxOptions {
    /// Refuses values that are out of range, and a container without an image.
    pub fn check(&self) -> Checked {
        self.isolation.check()?;
        check::seconds("build-seconds", self.build_seconds)?;
        check::seconds("run-seconds", self.run_seconds)?;
        check::seconds("search-seconds", self.search_seconds)
    }

    pub fn timeouts(&self) -> Timeouts {
        Timeouts {
            build: Duration::from_secs_f64(self.build_seconds),
            run: Duration::from_secs_f64(self.run_seconds),
            search: Duration::from_secs_f64(self.search_seconds),
        }
    }
}

/// The sandbox in which generated code is tested.
#[derive(Debug, Clone, Default, PartialEq, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "The sandbox")]
pub struct TestOptions {
    #[command(flatten)]
    #[serde(flatten)]
    pub isolation: IsolationOptions,
    /// The time of one test of a task, or of one run of --test [default: 10, or 300 for --test]
    #[arg(long, value_name = "SECONDS")]
    pub test_seconds: Option<f64>,
}

impl TestOptions {
    pub(crate) fn check(&self) -> Checked {
        self.isolation.check()?;
        check::seconds("test-seconds", self.test_seconds)
    }

    pub fn time_for_a_test(&self) -> Duration {
        Duration::from_secs_f64(self.test_seconds.unwrap_or(10.0))
    }

    pub fn time_for_a_command(&self) -> Duration {
        Duration::from_secs_f64(self.test_seconds.unwrap_or(300.0))
    }

    /// Whether any limit was given that can decide a result.
    pub fn sets_limits(&self) -> bool {
        let limits = |options: &IsolationOptions| {
            (options.memory, options.processes, options.max_output_bytes)
        };
        self.test_seconds.is_some()
            || limits(&self.isolation) != limits(&IsolationOptions::default())
    }

    /// The key of an option that was given, if any was.
    pub fn first_changed_key(&self) -> Option<&'static str> {
        let (given, usual) = (&self.isolation, IsolationOptions::default());
        let changes = [
            ("sandbox", given.sandbox != usual.sandbox),
            ("image", given.image.is_some()),
            ("toolchain", !given.toolchain.is_empty()),
            ("memory", given.memory != usual.memory),
            ("processes", given.processes != usual.processes),
            ("max-output-bytes", given.max_output_bytes != usual.max_output_bytes),
            ("test-seconds", self.test_seconds.is_some()),
        ];
        changes.into_iter().find_map(|(key, is_changed)| is_changed.then_some(key))
    }
}
