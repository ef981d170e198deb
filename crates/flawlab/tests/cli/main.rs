//! The real binary, driven as users drive it.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod bad_input;
mod baselines;
mod compatibility;
mod data;
mod external;
mod graph_models;
mod graphs;
mod lab;
mod local;
mod planted;
mod probing;
mod prompts;
mod real_data;
mod reports;
mod resume;
mod server;
mod training;
