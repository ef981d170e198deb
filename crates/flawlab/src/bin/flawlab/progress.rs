//! Progress on stderr: a bar on a terminal, and a line now and then elsewhere.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use flawlab_core::Progress;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::terminal::{self, BARS};

/// How often progress is written to a log file, which cannot show a bar.
const LOG_EVERY: Duration = Duration::from_secs(30);

/// Shows the one piece of work that is under way.
#[derive(Default)]
pub struct TerminalProgress {
    work: Mutex<Option<Work>>,
}

struct Work {
    bar: ProgressBar,
    /// How many steps took no time, because the cache had their results.
    from_cache: u64,
    last_logged: Instant,
}

impl Progress for TerminalProgress {
    fn begin(&self, name: &str, reused: usize, to_do: usize) {
        terminal::log(&format!("{name}: {reused} reused, {to_do} to do"));
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}{msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = BARS.add(ProgressBar::new(to_do as u64).with_style(style));
        bar.enable_steady_tick(Duration::from_millis(500));
        *self.work.lock() = Some(Work { bar, from_cache: 0, last_logged: Instant::now() });
    }

    fn advance(&self, from_cache: bool) {
        let Some(work) = &mut *self.work.lock() else { return };
        work.bar.inc(1);
        if from_cache {
            work.from_cache += 1;
            return;
        }
        // The bar's own estimate follows the last few seconds, and a step can take longer.
        let (done, all) = (work.bar.position(), work.bar.length().unwrap_or(0));
        let times_more = all.saturating_sub(done) as f64 / (done - work.from_cache) as f64;
        let left = format!(", {} left", HumanDuration(work.bar.elapsed().mul_f64(times_more)));
        if work.last_logged.elapsed() > LOG_EVERY && !io::stderr().is_terminal() {
            work.last_logged = Instant::now();
            terminal::log(&format!("  {done} of {all}{left}"));
        }
        work.bar.set_message(left);
    }

    fn end(&self) {
        let Some(Work { bar, from_cache, .. }) = self.work.lock().take() else { return };
        bar.finish_and_clear();
        BARS.remove(&bar);
        if from_cache > 0 {
            terminal::log(&format!("  {from_cache} of them came from the cache"));
        }
    }
}
