//! Results go to stdout; progress and logs go to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::LazyLock;

use flawlab_core::printable;
use flawlab_store::StoreError;
use indicatif::MultiProgress;
use serde::Serialize;

/// Progress bars are added to this, so that they make way for each line of the log.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Writes to stderr. Text from files and servers cannot steer the terminal, and a closed stderr stops
/// nothing.
pub fn log(text: &str) {
    let lines: Vec<_> = text.lines().map(printable).collect();
    let _ = BARS.suspend(|| writeln!(io::stderr(), "{}", lines.join("\n")));
}

/// Lets `fill` write to stdout. A reader that has seen enough, such as `head`, is no failure.
pub fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), StoreError> {
    let mut out = BufWriter::new(io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(StoreError::writing(Path::new("the output"))(cause))
        }
        _ => Ok(()),
    }
}

pub fn print_text(text: &str) -> Result<(), StoreError> {
    print(|out| out.write_all(text.as_bytes()))
}

pub fn print_json(value: &impl Serialize) -> Result<(), StoreError> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Prints a result as JSON, or else as its text.
pub fn print_result(result: &(impl Serialize + Display), as_json: bool) -> Result<(), StoreError> {
    if as_json {
        return print_json(result);
    }
    print(|out| writeln!(out, "{}", result.to_string().trim_end()))
}

/// Code goes into a file exactly as it is, but must not steer a terminal.
pub fn print_code(code: &str) -> Result<(), StoreError> {
    if !io::stdout().is_terminal() {
        return print_text(code);
    }
    print(|out| {
        code.lines()
            .try_for_each(|line| writeln!(out, "{}", printable(&line.replace('\t', "    "))))
    })
}
