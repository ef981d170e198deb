//! The real binary, driven as users drive it.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod advice;
mod answer_files;
mod bad_input;
mod baselines;
mod changed_models;
mod compatibility;
mod completing;
mod data;
mod data_flags;
mod editor;
mod external;
mod graph_models;
mod graphs;
mod lab;
mod language_server;
mod live_code;
mod local;
mod planted;
mod probing;
mod prompts;
mod real_data;
mod release;
mod reports;
mod resume;
mod scan_coverage;
mod scan_writes;
mod scanning;
mod server;
mod servers;
mod settings;
mod silence;
mod stand_ins;
mod studies;
mod training;
