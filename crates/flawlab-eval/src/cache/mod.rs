//! Generating through the cache.

mod generator;
mod replies;
mod server;

pub use generator::CachedGenerator;
pub use replies::ReplyCache;
pub(crate) use server::{ask_once, with_reported};
