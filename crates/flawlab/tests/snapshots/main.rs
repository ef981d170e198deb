//! Snapshots of whole commands: what they print, how they exit and which files they write.
//!
//! Each test has two snapshots. The one in `data/` holds exit statuses, JSON, CSV, requests and stored
//! files, on which users' programs rely. The one in `text/` holds what people read, whose wording and
//! layout may change.
//!
//! `INSTA_UPDATE=always cargo test --test snapshots -- --include-ignored` writes the snapshots again.
//! A bulky part appears as `[digest NAME]`, and each test run writes its text to
//! `target/tmp/digests/NAME`. To see why a digest changed, run the test at both commits and compare
//! the two files.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[allow(dead_code, reason = "the tests in `cli` use the rest")]
#[path = "../cli/editor.rs"]
mod editor;
#[allow(dead_code, reason = "the tests in `cli` use the rest")]
#[path = "../cli/lab.rs"]
mod lab;
#[allow(dead_code, reason = "the tests in `cli` use the rest")]
#[path = "../cli/server.rs"]
mod server;

mod html;
mod inputs;
mod json;
mod redact;
mod transcript;

mod audit;
mod data_sets;
mod eval;
mod guard;
mod local_models;
mod report;
mod study;
mod usage;
