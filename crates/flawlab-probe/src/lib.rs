//! Linear probes, and the activations that they are fitted on.
//!
//! Internal to flawlab: nothing here is a stable interface.

pub mod oracle;
mod regression;
mod search;
mod shelf;
pub mod steering;

pub use regression::{Vectors, fit};
pub use search::{Found, Pair, Search};
pub use shelf::{Entry, Shelf, Summary};
