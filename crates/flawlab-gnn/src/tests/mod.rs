#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod input_graphs;
mod pytorch;
