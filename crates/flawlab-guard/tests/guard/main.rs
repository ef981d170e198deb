//! Against the real gcc, clang and Cppcheck.
#![cfg(unix)]
#![allow(
    clippy::unwrap_used,
    clippy::print_stderr,
    reason = "a test fails by panicking, and says when it skips"
)]

mod analysis;
mod fixes;
mod proofs;

use std::sync::LazyLock;

use flawlab_guard::{Analyzers, DEFAULT_BOUNDS, Tool};

/// `None` if one is missing and may be.
fn analyzers() -> Option<&'static Analyzers> {
    static FOUND: LazyLock<Option<Analyzers>> = LazyLock::new(|| {
        let found = Analyzers::find(&[Tool::Gcc, Tool::Clang, Tool::Cppcheck], DEFAULT_BOUNDS);
        let is_required = std::env::var("FLAWLAB_TEST_TOOLS").is_ok_and(|own| own == "required");
        if is_required {
            Some(found.unwrap())
        } else {
            found.inspect_err(|cause| eprintln!("skipped: {cause}")).ok()
        }
    });
    FOUND.as_ref()
}
