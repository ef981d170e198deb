//! The `flawlab` command. It parses the arguments, calls the library, prints what that returns, and
//! picks the exit status.

mod arguments;
mod bridge;
mod exit;
mod interrupts;
mod logging;
mod manual;
mod progress;
mod run;
mod terminal;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use flawlab::commands::Host;

use crate::arguments::Arguments;
use crate::progress::TerminalProgress;

fn main() -> ExitCode {
    // Past `ulimit -f`, a write then fails as it does on a full disk, instead of ending the process.
    #[cfg(unix)]
    let _ = nix::sys::signal::SigSet::from(nix::sys::signal::SIGXFSZ).thread_block();
    flawlab_process::follow_parent();

    // The bridge is no subcommand of clap's, whose completions and suggestions would offer it.
    if std::env::args_os().skip(1).eq(["bridge"]) {
        return bridge::serve();
    }
    let Arguments { command, verbose } = Arguments::parse();
    logging::start(verbose);
    if command.is_resumable() {
        interrupts::catch();
    }
    let host = Host {
        cancel: interrupts::cancel(),
        progress: Box::new(TerminalProgress::default()),
        on_message: Arc::new(|message| terminal::log(&message.to_string())),
        on_cancellable: Box::new(interrupts::defer),
        ..Host::default()
    };
    exit::report(run::command(&command, &host))
}
