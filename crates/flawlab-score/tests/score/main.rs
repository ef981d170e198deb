//! Scores from runs that are built in memory.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod comparisons;
mod controls;
mod coverage;
mod detection;
mod intervals;
mod lines;
mod peers;
mod runs;
mod silence;
