//! The guard through its public interface. The tests that run real analyzers are ignored by default,
//! and `-- --include-ignored` runs them.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod analysis;
mod completions;
mod encodings;
mod fixes;
mod proofs;

use std::sync::LazyLock;

use flawlab_guard::{AnalyzerId, Analyzers, DEFAULT_BOUNDS};

fn id(name: &str) -> AnalyzerId {
    name.parse().unwrap()
}

/// gcc, clang and Cppcheck. It panics if one is missing.
fn analyzers() -> &'static Analyzers {
    static FOUND: LazyLock<Analyzers> = LazyLock::new(|| {
        Analyzers::find(&["gcc", "clang", "cppcheck"].map(id), DEFAULT_BOUNDS).unwrap()
    });
    &FOUND
}
