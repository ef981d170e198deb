//! The `flawlab` command: arguments, wiring and terminal output.

mod commands;
mod endings;
mod failure;
mod flags;
mod guarding;
mod models;
mod public_command;
mod terminal;
mod unused;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{
    audit, complete, data, doctor, eval, graph, lsp, manual, probe, report, scan, study, train,
};
use crate::failure::Failure;

/// Evaluates and trains models that find security flaws in C and C++, and guards the code that models write.
#[derive(Parser)]
#[command(name = "flawlab", version, max_term_width = 100, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 done; 1 findings; 2 bad input or usage; 3 unfinished, and the same command goes on; 4 something was not analysed.";

#[derive(Subcommand)]
enum Command {
    /// Ask models about a data set, and score them beside baselines
    Eval(Box<eval::Args>),
    /// Score and compare stored runs, without calling their models again
    Report(Box<report::Args>),
    /// Fine-tune a model or train a graph network, into a folder that eval takes
    Train(Box<train::Args>),
    /// Read a verdict out of a model's activations, beside what it says and what shortcuts get
    Probe(Box<probe::Args>),
    /// Write the syntax, control flow and dependences of a file, or count a data set's graphs
    Graph(Box<graph::Args>),
    /// Run static analyzers over C and C++ files, and repair what needs no model
    Scan(Box<scan::Args>),
    /// Have a model complete a file, with what it writes analysed and repaired
    Complete(Box<complete::Args>),
    /// Test a data set's labels by running the code before and after each fix
    #[command(subcommand)]
    Audit(audit::Command),
    /// Run a whole grid of commands from one file, here or on Slurm
    Study(Box<study::Args>),
    /// Serve an editor: findings as you type, quick fixes, and checked completions
    Lsp(Box<lsp::Args>),
    /// Show which analyzers and audit tools work, and how to install the rest
    Doctor(Box<doctor::Args>),
    /// Count, check, convert, split or pool data sets
    #[command(subcommand)]
    Data(data::Command),
    /// Print the built-in prompt templates, to edit and pass as `eval --prompts`
    Prompts,
    /// Print the script that completes flawlab's commands in a shell
    Completions(manual::Completions),
    /// Print the man page, or write one for every command
    Man(manual::Man),
}

fn main() -> ExitCode {
    // Past `ulimit -f`, a write then fails as it does on a full disk, instead of ending the process.
    #[cfg(unix)]
    let _ = nix::sys::signal::SigSet::from(nix::sys::signal::SIGXFSZ).thread_block();
    flawlab_process::follow_parent();

    let done = match Cli::parse().command {
        Command::Eval(args) => eval::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Train(args) => train::run(&args),
        Command::Probe(args) => probe::run(&args),
        Command::Graph(args) => graph::run(&args),
        Command::Scan(args) => scan::run(&args),
        Command::Complete(args) => complete::run(&args),
        Command::Audit(command) => audit::run(&command),
        Command::Study(args) => study::run(&args),
        Command::Completions(args) => manual::completions(&args),
        Command::Man(args) => manual::man(&args),
        Command::Lsp(args) => lsp::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Data(command) => data::run(&command),
        Command::Prompts => {
            terminal::print(|out| out.write_all(flawlab_eval::BUILT_IN_TEMPLATES.as_bytes()))
        }
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            terminal::say(&match &failure {
                Failure::Findings => return failure.status(),
                Failure::Invalid(cause) => format!("error: {cause}"),
                Failure::Unfinished(cause) => format!("unfinished: {cause}"),
                Failure::NotAnalysed(cause) => format!("not analysed: {cause}"),
            });
            failure.status()
        }
    }
}
