//! The commands. Each takes the flags of its request.

use std::path::PathBuf;

use clap::{ArgAction, Parser, Subcommand};
use flawlab::request::audit::{
    AgreeRequest, ApplyRequest, AuditRunRequest, McpRequest, ReadRequest, ReplayRequest,
    SampleRequest, SearchRequest, ShowRequest, TriageRequest, TryRequest,
};
use flawlab::request::cache::{PruneRequest, SizeRequest};
use flawlab::request::complete::CompleteRequest;
use flawlab::request::data::{
    CheckRequest, ConvertRequest, PoolRequest, PromptsRequest, SplitRequest, StatsRequest,
};
use flawlab::request::doctor::DoctorRequest;
use flawlab::request::eval::EvalRequest;
use flawlab::request::graph::GraphRequest;
use flawlab::request::hook::HookRequest;
use flawlab::request::lsp::LspRequest;
use flawlab::request::mine::MineRequest;
use flawlab::request::probe::ProbeRequest;
use flawlab::request::report::ReportRequest;
use flawlab::request::scan::ScanRequest;
use flawlab::request::study::StudyRequest;
use flawlab::request::train::TrainRequest;

use crate::exit;

/// Evaluates and trains models that find security flaws in code, and guards the code that models write.
#[derive(Parser)]
#[command(name = "flawlab", version, max_term_width = 100, after_help = exit::HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Log what is being done to stderr; -vv adds details
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "Logging")]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub enum Command {
    /// Ask models about a data set, and score them beside baselines
    Eval(Box<EvalRequest>),
    /// Score and compare stored runs, without calling their models again
    Report(Box<ReportRequest>),
    /// Fine-tune a model or train a graph network, into a folder that eval takes
    Train(Box<TrainRequest>),
    /// Read a verdict out of a model's activations, beside what it says and what shortcuts get
    Probe(Box<ProbeRequest>),
    /// Write the syntax, control flow and dependences of a file, or count a data set's graphs
    Graph(Box<GraphRequest>),
    /// Run static analyzers over C, C++ and Python, and repair what needs no model
    Scan(Box<ScanRequest>),
    /// Guard a coding agent: answer its event on stdin with the findings that it has added
    Hook(Box<HookRequest>),
    /// Have a model complete a file, with what it writes analysed and repaired
    Complete(Box<CompleteRequest>),
    /// Test a data set's labels by running the code before and after each fix
    #[command(subcommand)]
    Audit(AuditCommand),
    /// Run a whole grid of commands from one file, here or on Slurm
    Study(Box<StudyRequest>),
    /// Serve an editor: findings as you type, quick fixes, and checked completions
    Lsp(Box<LspRequest>),
    /// Show which analyzers and audit tools work, and how to install the rest
    Doctor(Box<DoctorRequest>),
    /// Count, check, convert, split or pool data sets
    #[command(subcommand)]
    Data(DataCommand),
    /// Show how much room the cache takes, or prune it
    #[command(subcommand)]
    Cache(CacheCommand),
    /// Print the built-in prompt templates, to edit and pass as `eval --prompts`
    Prompts {
        /// Print this strategy instead
        #[arg(value_parser = flawlab_eval::STRATEGIES.map(|(name, _)| name))]
        strategy: Option<String>,
    },
    /// Print the script that completes flawlab's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for every command
    Man {
        /// Write a page for every command into this folder [default: print the main page]
        #[arg(short, long, alias = "output", value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

impl Command {
    /// Whether an interrupt ends it with the status of unfinished work, even before any work began.
    pub fn is_resumable(&self) -> bool {
        matches!(
            self,
            Self::Eval(_)
                | Self::Train(_)
                | Self::Probe(_)
                | Self::Scan(_)
                | Self::Complete(_)
                | Self::Study(_)
                | Self::Audit(AuditCommand::Run(_))
                | Self::Data(DataCommand::Prompts(_))
        )
    }
}

#[derive(Subcommand)]
pub enum AuditCommand {
    /// Say without a build which rows are within reach, and what the others lack
    Triage(Box<TriageRequest>),
    /// Build and run each labelled function before and after its fix
    Run(Box<AuditRunRequest>),
    /// Build and run the stored evidence again, and check the outcomes
    Replay(Box<ReplayRequest>),
    /// Write the corrected data set
    Apply(Box<ApplyRequest>),
    /// Draw a blinded, stratified sample for review
    Sample(Box<SampleRequest>),
    /// Compute support and Cohen's κ against outside labels
    Agree(Box<AgreeRequest>),
    /// List the cases, or show one with its fix
    Show(Box<ShowRequest>),
    /// For an agent: read a file or folder of a case's project
    Read(Box<ReadRequest>),
    /// For an agent: find the lines of a case's project that match a regular expression
    Search(Box<SearchRequest>),
    /// For an agent: have a plan built, run and judged
    Try(Box<TryRequest>),
    /// For an agent: serve those operations over MCP, on stdio
    Mcp(Box<McpRequest>),
    /// For an agent: print the skill file, with the rules
    Skill,
}

#[derive(Subcommand)]
pub enum DataCommand {
    /// Count a data set's rows, samples, classes and pairs
    Stats(Box<StatsRequest>),
    /// Find duplicates, contradictions, leaks across splits, and shortcuts to the label
    Check(Box<CheckRequest>),
    /// Make pairs of vulnerable and fixed functions from repositories and their advisories
    Mine(Box<MineRequest>),
    /// Write a data set in flawlab's own layout
    Convert(Box<ConvertRequest>),
    /// Split a data set 80/10/10 into train, validation and test
    Split(Box<SplitRequest>),
    /// Merge data sets, removing duplicates and setting contradictions aside
    Pool(Box<PoolRequest>),
    /// Make prompts for `eval --task complete` from questions and their flawed answers
    Prompts(Box<PromptsRequest>),
}

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Show the files and bytes of each part
    Size(SizeRequest),
    /// Remove all entries of some parts, or the old ones
    Prune(PruneRequest),
}
