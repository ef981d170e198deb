//! `flawlab bridge`, the hidden command by which the Python package calls the library.
//!
//! Both sides write JSON Lines. The first line on stdin is a [`Call`](call::Call). Each line on
//! stdout is an [`Event`](event::Event), and each `questions` event gets a line of answers on stdin.
//! A call ends with a `result`, an `error`, or both if its result is incomplete. SIGTERM stops it.
//!
//! The package ships with its own binary, so this protocol may change in any release.

mod call;
mod caller;
mod commands;
mod error;
mod event;

use std::process::ExitCode;

use self::call::Call;
use self::caller::Caller;
use self::event::Event;
use crate::exit::Exit;
use crate::interrupts;

/// Serves one call. The status says only whether its result is complete.
pub fn serve() -> ExitCode {
    interrupts::catch();
    let caller = Caller::connect();
    let served = Call::parse(&caller.first_line())
        .map_err(Into::into)
        .and_then(|call| commands::run(&call, &caller.host(&call)));
    let exit = match served {
        Ok(()) => Exit::Done,
        Err(error) => {
            Event::of_error(&error).send();
            Exit::Invalid
        }
    };
    ExitCode::from(exit as u8)
}
