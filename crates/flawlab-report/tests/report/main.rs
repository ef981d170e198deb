//! The report's formats, as their readers meet them.
#![allow(clippy::unwrap_used, clippy::print_stderr)]

mod page;
