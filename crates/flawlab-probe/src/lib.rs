//! Probing: whether a model's activations tell a function from its fix, even where its answers do not.
//!
//! [`Probing`] asks one model about pairs in several ways, fits a linear probe and its controls, and
//! steers with the probe's direction. [`ProbeModel`] makes a saved probe a model for `eval`.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod activations;
mod answers;
mod cache;
pub mod direction;
mod error;
mod fitting;
mod input;
mod model;
pub mod oracle;
mod pairs;
mod plan;
mod regression;
mod search;
mod stages;
mod steering;

pub use error::ProbeError;
pub use model::ProbeModel;
pub use plan::{ProbedModel, Probing};
pub use regression::{Vectors, fit};
pub use search::{Pair, Search, SearchResult};
