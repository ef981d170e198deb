//! The clients against a stand-in server with every fault, and against a real llama.cpp.

// Clippy allows these inside `#[test]` functions only, not in their helpers.
#![allow(clippy::unwrap_used)]

mod client;
mod cut_off;
mod faults;
mod filling;
mod gguf;
mod keys;
mod llama_cpp;
mod outages;
mod parameters;
mod replies;
mod responses;
mod scheduling;
mod server;
mod tools;
mod windows;
