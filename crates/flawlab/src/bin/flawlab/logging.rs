//! The log of `-v` and `-vv`.

use std::io::{self, Write};

use flawlab_core::printable;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

use crate::terminal;

/// Starts logging to stderr. `verbosity` counts the `-v` flags, and without any nothing is logged.
pub fn start(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    // This is the start of the name of each of flawlab's crates. Others, such as the HTTP client, may
    // log keys.
    let flawlab_crates = Targets::new().with_target("flawlab", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_ansi(false)
        .with_timer(uptime())
        .with_target(level == Level::DEBUG)
        .with_writer(|| EventWriter);
    tracing_subscriber::registry().with(lines).with(flawlab_crates).init();
}

/// Writes each event as one line, above the progress bar.
struct EventWriter;

impl Write for EventWriter {
    /// The subscriber passes a whole event at once.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        terminal::log(&printable(String::from_utf8_lossy(event).trim_end()));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
