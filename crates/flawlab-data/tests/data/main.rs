//! The readers, through the crate's public functions and files made here.

#![allow(clippy::unwrap_used)]

mod bad_input;
mod containers;
mod kept_columns;
mod languages;
mod layouts;
mod output;
mod pitfalls;
mod prompts;
mod properties;
mod real_data;
mod saved_files;
mod support;
mod unknown_columns;
mod workbooks;
