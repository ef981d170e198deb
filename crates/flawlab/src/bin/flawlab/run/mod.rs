//! Calling the library for each command, and printing what it returns.

mod audit;
mod code;
mod data;
mod experiments;

use flawlab::commands::{CommandError, Host, cache, doctor, eval};

pub use self::experiments::training_summary;
use crate::arguments::{CacheCommand, Command};
use crate::exit::Exit;
use crate::{manual, terminal};

pub fn command(command: &Command, host: &Host) -> Result<Exit, CommandError> {
    match command {
        // These may end with findings.
        Command::Scan(request) => return code::scan(request, host),
        Command::Complete(request) => return code::complete(request, host),
        Command::Lsp(request) => return code::lsp(request, host),
        Command::Audit(command) => return audit::command(command, host),

        Command::Eval(request) if request.dry_run => {
            terminal::print_result(&eval::estimate(request, host)?, request.json)?;
        }
        Command::Eval(request) if request.prompt.show_prompts => {
            experiments::show_prompts(request, host)?;
        }
        Command::Eval(request) => experiments::eval(request, host)?,
        Command::Report(request) => experiments::report(request, host)?,
        Command::Train(request) => experiments::train(request, host)?,
        Command::Probe(request) => experiments::probe(request, host)?,
        Command::Study(request) => experiments::study(request, host)?,
        Command::Hook(request) => code::hook(request, host)?,
        Command::Graph(request) => code::graph(request, host)?,
        Command::Data(command) => data::command(command, host)?,
        Command::Cache(CacheCommand::Size(request)) => {
            terminal::print_result(&cache::size(), request.json)?;
        }
        Command::Cache(CacheCommand::Prune(request)) => {
            terminal::print_result(&cache::prune(request)?, request.json)?;
        }
        Command::Doctor(request) => {
            terminal::print_result(&doctor::run(request, host)?, request.json)?;
        }
        Command::Prompts { strategy } => match strategy.as_deref().and_then(flawlab_eval::strategy)
        {
            Some(file) => terminal::print_text(file)?,
            None => terminal::print_text(&flawlab_eval::built_in_templates())?,
        },
        Command::Completions { shell } => manual::completions(*shell)?,
        Command::Man { out } => manual::man(out.as_deref())?,
    }
    Ok(Exit::Done)
}
