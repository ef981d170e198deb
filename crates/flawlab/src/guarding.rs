//! Flags of the commands that run analyzers.

use std::time::Duration;

use clap::value_parser;
use flawlab_guard::complete::{Infill, Plan};
use flawlab_guard::{Analyzers, Bounds, DEFAULT_BOUNDS, Tool};

use crate::failure::Failure;
use crate::flags::one_of;
use crate::models::seconds;

pub fn tool() -> impl clap::builder::TypedValueParser<Value = Tool> {
    one_of(Tool::ALL.map(|tool| (tool.name(), tool)))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Analyzers")]
pub struct AnalyzerFlags {
    /// Run only these [default: all that are installed]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = tool())]
    analyzers: Vec<Tool>,
    /// The most time for one analyzer on one file [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    analyzer_timeout: Option<Duration>,
    /// The most memory for the same
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_BOUNDS.memory_bytes >> 20, value_parser = value_parser!(u64).range(1..1 << 30))]
    analyzer_memory: u64,
}

impl AnalyzerFlags {
    pub fn are_chosen(&self) -> bool {
        !self.analyzers.is_empty()
    }

    pub fn bounds(&self) -> Bounds {
        let time = self.analyzer_timeout.unwrap_or(DEFAULT_BOUNDS.time);
        Bounds { time, memory_bytes: self.analyzer_memory << 20, ..DEFAULT_BOUNDS }
    }

    pub fn find(&self) -> Result<Analyzers, Failure> {
        Ok(Analyzers::find(&self.analyzers, self.bounds())?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Building the code")]
pub struct BuildFlags {
    /// Also look for headers here
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    folders: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    macros: Vec<String>,
    /// Undefine a macro that the project or the compiler defines
    #[arg(short = 'U', long = "undefine", value_name = "NAME")]
    undefined: Vec<String>,
    /// The language's standard, such as c11 or c++20
    #[arg(long, value_name = "STANDARD")]
    std: Option<String>,
}

impl BuildFlags {
    /// As a compiler takes them.
    pub fn spelt_out(&self) -> Vec<String> {
        let all = [
            ("-I", &self.folders[..]),
            ("-D", &self.macros),
            ("-U", &self.undefined),
            ("-std=", self.std.as_slice()),
        ];
        all.into_iter()
            .flat_map(|(flag, values)| values.iter().map(move |value| format!("{flag}{value}")))
            .collect()
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Completing")]
pub struct CompletingFlags {
    /// The cheap model whose draft warns the other, under preshot
    #[arg(long, value_name = "MODEL")]
    pub draft_model: Option<String>,
    /// The most repairs that iterate asks for
    #[arg(long, value_name = "N", default_value_t = Plan::default().repairs, value_parser = value_parser!(u32).range(..=100))]
    pub repairs: u32,
    /// When a model gets the bare code around the cursor instead of instructions
    #[arg(long, value_name = "WHEN", default_value = "auto", value_parser = one_of(Infill::NAMED))]
    pub infill: Infill,
}
