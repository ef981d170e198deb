//! Child processes under limits, and the sandbox.
//!
//! [`capture`] keeps a program's output, [`pipe_through`] streams it, [`supervise`] runs another
//! flawlab, a [`PipedChild`] stays to answer requests, and a [`Sandbox`] runs code that is not trusted.
//! Each logs the command line that it runs.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod capture;
mod ending;
mod group;
mod invocation;
mod output;
mod pipe;
mod piped;
mod sandbox;
mod supervise;

pub use capture::{Bounds, Captured, capture};
pub use ending::Ending;
pub use invocation::Invocation;
pub use pipe::{PipeLimits, pipe_through};
pub use piped::{PipedChild, Pipes};
pub use sandbox::{Isolation, IsolationError, Mount, Sandbox};
pub use supervise::{follow_parent, supervise};
