//! The report's formats, as their readers meet them.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod page;
mod paper;
mod text;
