//! Ctrl-C and SIGTERM, for commands that can be resumed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Once};
use std::time::{Duration, Instant};

use flawlab_core::Cancel;

use crate::exit::Exit;
use crate::terminal;

/// Wrappers such as `timeout` deliver one signal twice within this time.
const SAME_SIGNAL: Duration = Duration::from_millis(200);
/// How long work may take to store what it has, when nobody is left to send a second signal.
const GRACE: Duration = Duration::from_secs(5);

static CANCEL: LazyLock<Cancel> = LazyLock::new(Cancel::default);
static IS_DEFERRED: AtomicBool = AtomicBool::new(false);

/// What a signal sets, once signals are [deferred](defer).
pub fn cancel() -> Cancel {
    CANCEL.clone()
}

/// From here on, a signal ends the process with the status of unfinished work.
pub fn catch() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let mut first_signal = None;
        let handler = move || {
            let is_repeated = first_signal.get_or_insert_with(Instant::now).elapsed() > SAME_SIGNAL;
            if is_repeated || !IS_DEFERRED.load(Ordering::SeqCst) {
                std::process::exit(Exit::Unfinished as i32);
            }
            CANCEL.cancel();
        };
        if let Err(cause) = ctrlc::set_handler(handler) {
            terminal::log(&format!(
                "warning: Ctrl-C will end flawlab abruptly, though no stored answer is lost: {cause}"
            ));
        }
    });
}

/// Does what a signal does, and ends the process if the work has not done so soon after.
pub fn stop_and_exit() -> ! {
    if IS_DEFERRED.load(Ordering::SeqCst) {
        CANCEL.cancel();
        std::thread::sleep(GRACE);
    }
    std::process::exit(Exit::Unfinished as i32)
}

/// From here on, the first signal only asks the work to stop, so that it can store what it has.
pub fn defer() {
    IS_DEFERRED.store(true, Ordering::SeqCst);
    catch();
}
