//! The clients against a stand-in server with every fault, and against a real llama.cpp.

// Clippy allows these inside `#[test]` functions only, not in their helpers.
#![allow(clippy::unwrap_used, clippy::print_stderr)]

mod client;
mod faults;
mod filling;
mod gguf;
mod keys;
mod llama_cpp;
mod parameters;
mod replies;
mod scheduling;
mod server;
