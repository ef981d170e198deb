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
    let Arguments { command, verbose } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) if error.use_stderr() && is_hook() => {
            // A closed stderr stops nothing.
            let _ = error.print();
            return exit::HOOK_FAILED;
        }
        Err(error) => error.exit(),
    };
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
    let ending = run::command(&command, &host);
    let has_failed = ending.is_err();
    let status = exit::report(ending);
    if has_failed && is_hook() { exit::HOOK_FAILED } else { status }
}

/// Whether the command is `hook`. It does not need the other arguments to be right.
fn is_hook() -> bool {
    let mut words = std::env::args_os().skip(1);
    words.find(|word| !word.as_encoded_bytes().starts_with(b"-")).is_some_and(|word| word == "hook")
}
