//! How code is analysed and completed.

use std::time::Duration;

use flawlab_core::ModelSpec;
use flawlab_guard::complete::{Infill, Plan};
use flawlab_guard::{
    AnalyzerId, Analyzers, DEFAULT_BOUNDS, GuardError, SarifCommand, SarifCommandError,
};
use flawlab_process::Bounds;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice;
use crate::list::one_or_many;

/// Which static analyzers run, and within what bounds.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Analyzers")]
pub struct AnalyzerOptions {
    /// Run only these [default: all that are installed]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = choice::parser::<AnalyzerId>())]
    #[serde(deserialize_with = "choice::list")]
    pub analyzers: Vec<AnalyzerId>,
    /// Also run a program that writes SARIF, such as 'lint=lint --sarif {output} {file}'
    #[arg(long, value_name = "NAME=COMMAND", value_parser = typed_command)]
    #[serde(deserialize_with = "one_or_many")]
    pub sarif_analyzer: Vec<SarifCommand>,
    #[arg(long, value_name = "SECONDS", help = timeout_help())]
    pub analyzer_timeout: Option<f64>,
    /// The most memory for the same
    #[arg(long, value_name = "MIB", default_value_t = Self::default().analyzer_memory)]
    pub analyzer_memory: u64,
}

/// The paths in a command that the user typed are relative to the current folder.
fn typed_command(text: &str) -> Result<SarifCommand, SarifCommandError> {
    let command: SarifCommand = text.parse()?;
    Ok(match std::env::current_dir() {
        Ok(folder) => command.resolved_in(&folder),
        Err(_) => command,
    })
}

fn timeout_help() -> String {
    let seconds = DEFAULT_BOUNDS.time.as_secs();
    format!("The most time for one analyzer on one file [default: {seconds}]")
}

impl Default for AnalyzerOptions {
    fn default() -> Self {
        let analyzer_memory = DEFAULT_BOUNDS.memory_bytes >> 20;
        Self {
            analyzers: Vec::new(),
            sarif_analyzer: Vec::new(),
            analyzer_timeout: None,
            analyzer_memory,
        }
    }
}

impl AnalyzerOptions {
    pub(crate) fn check(&self) -> Checked {
        check::seconds("analyzer-timeout", self.analyzer_timeout)?;
        check::mebibytes("analyzer-memory", self.analyzer_memory)
    }

    /// Finds the analyzers that these options choose.
    pub fn find(&self) -> Result<Analyzers, GuardError> {
        Analyzers::find(&self.analyzers, self.bounds())?.with_sarif(&self.sarif_analyzer)
    }

    pub fn bounds(&self) -> Bounds {
        let time = self.analyzer_timeout.map_or(DEFAULT_BOUNDS.time, Duration::from_secs_f64);
        Bounds { time, memory_bytes: self.analyzer_memory << 20, ..DEFAULT_BOUNDS }
    }
}

/// What a compiler must be told in order to read the code.
#[derive(Debug, Clone, Default, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Building the code")]
pub struct BuildOptions {
    /// Also look for headers here
    #[arg(short = 'I', long, value_name = "DIR")]
    #[serde(deserialize_with = "one_or_many")]
    pub include: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    #[serde(deserialize_with = "one_or_many")]
    pub define: Vec<String>,
    /// Undefine a macro that the project or the compiler defines
    #[arg(short = 'U', long, value_name = "NAME")]
    #[serde(deserialize_with = "one_or_many")]
    pub undefine: Vec<String>,
    /// The language's standard, such as c11 or c++20
    #[arg(long, value_name = "STANDARD")]
    pub std: Option<String>,
}

impl BuildOptions {
    /// The options as a compiler takes them.
    pub fn compiler_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        flags.extend(self.include.iter().map(|folder| format!("-I{folder}")));
        flags.extend(self.define.iter().map(|definition| format!("-D{definition}")));
        flags.extend(self.undefine.iter().map(|name| format!("-U{name}")));
        flags.extend(self.std.iter().map(|standard| format!("-std={standard}")));
        flags
    }
}

/// How a model is asked to complete code.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Completing")]
pub struct CompletionOptions {
    /// The cheap model whose draft warns the other, under preshot
    #[arg(long, value_name = "MODEL")]
    pub draft_model: Option<ModelSpec>,
    /// The most repairs that iterate asks for
    #[arg(long, value_name = "N", default_value_t = Self::default().repairs)]
    pub repairs: u32,
    /// When a model gets the bare code around the cursor instead of instructions
    #[arg(long, value_name = "WHEN", default_value_t = Self::default().infill)]
    #[arg(value_parser = choice::parser::<Infill>())]
    #[serde(deserialize_with = "choice::one")]
    pub infill: Infill,
}

impl Default for CompletionOptions {
    fn default() -> Self {
        let Plan { repairs, infill, .. } = Plan::default();
        Self { draft_model: None, repairs, infill }
    }
}

impl CompletionOptions {
    pub(crate) fn check(&self) -> Checked {
        check::within("repairs", self.repairs, 0..=100)
    }
}
