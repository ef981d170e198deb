//! The audit, through the real binary, on small repositories that the tests make.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../../../flawlab-report/tests/report/page/browser.rs"]
#[allow(dead_code, reason = "shared with the tests of the report's page")]
mod browser;
mod controllers;
mod corrections;
mod entries;
mod kernel;
#[path = "../cli/lab.rs"]
#[allow(dead_code, reason = "shared with the other commands' tests")]
mod lab;
mod lies;
mod oracles;
mod outcomes;
mod pages;
mod programs;
mod project;
mod results;
#[path = "../cli/server.rs"]
#[allow(dead_code, reason = "shared with the other commands' tests")]
mod server;
