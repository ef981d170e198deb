//! Putting into words how a program in the sandbox ended.

use flawlab_process::{Captured, Ending};

/// What a program wrote to both of its streams.
pub fn combined_output(output: &Captured) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned() + &String::from_utf8_lossy(&output.stderr)
}

/// Which limit ended a program, if one did. `time_flag` is the flag that set the time that it had.
pub fn exceeded_limit(ending: Ending, time_flag: &str) -> Option<String> {
    match ending {
        Ending::Exited(_) => None,
        Ending::TooMuchOutput => Some("it wrote too much (--max-output-bytes)".into()),
        Ending::TooMuchMemory => Some("it used too much memory (--memory)".into()),
        Ending::TooManyProcesses => Some("it started too many processes (--processes)".into()),
        Ending::TimedOut | Ending::Silent | Ending::Cancelled => {
            Some(format!("it took too long ({time_flag})"))
        }
    }
}
