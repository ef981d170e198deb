//! Results go to stdout; progress and logs go to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use flawlab_core::{Cancel, Progress};
use flawlab_store::StoreError;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::failure::Failure;

/// How often a log file, which cannot show a bar, hears of progress.
const LOG_EVERY: Duration = Duration::from_secs(30);

static WORK: Mutex<Option<Work>> = Mutex::new(None);

struct Work {
    bar: ProgressBar,
    from_cache: u64,
    logged: Instant,
}

fn work() -> MutexGuard<'static, Option<Work>> {
    WORK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes to stderr, above the bar if there is one. Text from files and servers cannot steer the
/// terminal, and a closed stderr stops nothing.
pub fn say(text: &str) {
    let lines: Vec<_> = text.lines().map(flawlab_core::printable).collect();
    let write = || drop(writeln!(io::stderr(), "{}", lines.join("\n")));
    let bar = work().as_ref().map(|work| work.bar.clone());
    bar.map_or_else(write, |bar| bar.suspend(write));
}

/// Lets `fill` write to stdout. A reader that has seen enough, such as `head`, is no failure.
pub fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(StoreError::writing(Path::new("the output"))(cause).into())
        }
        _ => Ok(()),
    }
}

pub fn print_result(result: &(impl Serialize + Display), as_json: bool) -> Result<(), Failure> {
    print(|out| {
        let text = if as_json { serde_json::to_string_pretty(result)? } else { result.to_string() };
        writeln!(out, "{}", text.trim_end())
    })
}

/// A model's code goes into a file exactly as it is, but must not steer a terminal.
pub fn write_code(out: &mut dyn Write, code: &str) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return out.write_all(code.as_bytes());
    }
    code.lines().try_for_each(|line| {
        writeln!(out, "{}", flawlab_core::printable(&line.replace('\t', "    ")))
    })
}

/// Ctrl-C and SIGTERM, for commands that can be resumed: they exit with status 3.
pub struct Interrupts(Arc<OnceLock<Cancel>>);

impl Interrupts {
    pub fn catch() -> Self {
        let work = Arc::new(OnceLock::<Cancel>::new());
        let (shared, mut first) = (work.clone(), None::<Instant>);
        let handler = move || {
            // Wrappers such as `timeout` deliver one signal twice.
            let is_repeated =
                first.get_or_insert_with(Instant::now).elapsed() > Duration::from_millis(200);
            match shared.get() {
                Some(cancel) if !is_repeated => cancel.cancel(),
                _ => std::process::exit(3),
            }
        };
        if let Err(cause) = ctrlc::set_handler(handler) {
            say(&format!(
                "warning: Ctrl-C will end flawlab abruptly, though no stored answer is lost: {cause}"
            ));
        }
        Self(work)
    }

    /// From here on, the first signal only asks the work to stop, so that it can store what it has.
    pub fn defer(&self) -> Cancel {
        self.0.get_or_init(Cancel::default).clone()
    }
}

/// Progress on stderr: a bar on a terminal, and a line now and then elsewhere.
pub struct Bar;

impl Progress for Bar {
    fn begin(&self, name: &str, reused: usize, to_do: usize) {
        say(&format!("{name}: {reused} reused, {to_do} to do"));
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}{msg}");
        let bar = ProgressBar::new(to_do as u64)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.enable_steady_tick(Duration::from_millis(500));
        *work() = Some(Work { bar, from_cache: 0, logged: Instant::now() });
    }

    fn advance(&self, from_cache: bool) {
        let mut guard = work();
        let Some(Work { bar, from_cache: count, logged }) = guard.as_mut() else { return };
        bar.inc(1);
        if from_cache {
            *count += 1;
            return;
        }
        // The bar's own estimate follows the last few seconds, and a step can take longer.
        let (done, all) = (bar.position(), bar.length().unwrap_or(0));
        let times_more = all.saturating_sub(done) as f64 / (done - *count) as f64;
        let left = format!(", {} left", HumanDuration(bar.elapsed().mul_f64(times_more)));
        bar.set_message(left.clone());
        if logged.elapsed() > LOG_EVERY && !io::stderr().is_terminal() {
            *logged = Instant::now();
            let line = format!("  {done} of {all}{left}");
            drop(guard);
            say(&line);
        }
    }

    fn end(&self) {
        let Some(Work { bar, from_cache, .. }) = work().take() else { return };
        bar.finish_and_clear();
        if from_cache > 0 {
            say(&format!("  {from_cache} of them came from the cache"));
        }
    }
}
