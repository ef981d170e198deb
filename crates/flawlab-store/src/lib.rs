//! Files that survive a kill: atomic writes, append-only logs, locks and versioned manifests.
//! Whole files are also read here, under a limit on their size, and [`text`] decodes their bytes.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod atomic;
mod attributes;
mod bounded;
mod draft;
mod error;
mod hash;
#[cfg(feature = "hub")]
pub mod hub;
mod limit;
mod lock;
mod log;
mod manifest;
mod rewrite;
pub mod text;
mod text_error;

use std::env;
use std::path::PathBuf;

pub use atomic::{Durability, write_atomically};
pub use bounded::read_bounded;
pub use draft::remove_abandoned_drafts;
pub use error::{StoreError, is_out_of_space};
pub use hash::{content_hash, hex, is_sha256, sha256_of_file, stamp};
pub use limit::SizeLimit;
pub use lock::Lock;
pub use log::{Log, log_files, read_logs};
pub use manifest::{read_manifest, write_manifest};
pub use rewrite::{recover, rewrite};

/// Where flawlab keeps what it can make again: `FLAWLAB_CACHE`, else the user's cache folder.
pub fn cache_dir() -> PathBuf {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    set("FLAWLAB_CACHE").unwrap_or_else(|| {
        set("XDG_CACHE_HOME")
            .or_else(|| env::home_dir().map(|home| home.join(".cache")))
            .unwrap_or_else(env::temp_dir)
            .join("flawlab")
    })
}
