//! The PyTorch engine through the real binary, on the processor.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod architectures;
mod choice;
mod failures;
#[path = "../cli/lab.rs"]
#[allow(dead_code, reason = "shared with the other commands' tests")]
mod lab;
#[path = "../cli/planted_data.rs"]
#[allow(dead_code, reason = "shared with the other commands' tests")]
mod planted_data;
mod processes;
mod support;
mod training;
