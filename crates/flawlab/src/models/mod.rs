//! Opening any model by its name. This module is not stable.
//!
//! `flawlab_core::model_spec` lists the kinds of model, and `open.rs` here opens each of them.

mod engine;
mod local;
mod open;
mod opener;
mod served;
mod spending;

pub(crate) use self::engine::{local_options, local_source};
pub use self::opener::ModelOpener;
pub(crate) use self::spending::Spending;
