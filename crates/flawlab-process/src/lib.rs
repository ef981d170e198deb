//! Child processes under limits.
//!
//! [`capture`] keeps a program's output, [`pipe_through`] streams it, [`supervise`] runs another
//! flawlab, and a [`PipedChild`] stays to answer requests. Each logs the command line that it runs.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod capture;
mod ending;
mod group;
mod invocation;
mod output;
mod pipe;
mod piped;
mod supervise;

pub use capture::{Bounds, Captured, capture, capture_watched};
pub use ending::Ending;
pub use invocation::Invocation;
pub use pipe::{PipeLimits, pipe_through};
pub use piped::{PipedChild, Pipes};
pub use supervise::{follow_parent, supervise};
