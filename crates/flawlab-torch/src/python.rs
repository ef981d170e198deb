//! The interpreter that runs a worker, and the worker's source.

use std::env;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const VARIABLE: &str = "FLAWLAB_PYTHON";

macro_rules! sources {
    ($($name:literal)+) => {
        [$((concat!($name, ".py"), include_str!(concat!("../worker/", $name, ".py")))),+]
    };
}

const SOURCES: &[(&str, &str)] = &sources!(
    "main"
    "flawlab_worker/__init__"
    "flawlab_worker/activations"
    "flawlab_worker/architecture"
    "flawlab_worker/batching"
    "flawlab_worker/channel"
    "flawlab_worker/contrast"
    "flawlab_worker/decoding"
    "flawlab_worker/distributed"
    "flawlab_worker/environment"
    "flawlab_worker/errors"
    "flawlab_worker/forward"
    "flawlab_worker/inference"
    "flawlab_worker/loading"
    "flawlab_worker/prefixes"
    "flawlab_worker/protocol"
    "flawlab_worker/saving"
    "flawlab_worker/server"
    "flawlab_worker/session"
    "flawlab_worker/trainable"
    "flawlab_worker/trainer"
);

/// `FLAWLAB_PYTHON`, or else the interpreter of the virtual environment that pip installed flawlab
/// into, or else the one on the `PATH`.
pub(crate) fn interpreter() -> PathBuf {
    if let Some(named) = env::var_os(VARIABLE).filter(|named| !named.is_empty()) {
        return named.into();
    }
    let name = if cfg!(windows) { "python.exe" } else { "python3" };
    let beside = env::current_exe().map(|binary| binary.with_file_name(name));
    beside.ok().filter(|python| python.is_file()).unwrap_or_else(|| name.into())
}

/// Writes the worker's source to a new folder in `parent`. Python looks for modules beside the
/// script that it runs, so it imports nothing from the user's working directory.
pub(crate) fn unpack(parent: &Path) -> io::Result<TempDir> {
    fs_err::create_dir_all(parent)?;
    let folder = tempfile::Builder::new().prefix("flawlab-worker-").tempdir_in(parent)?;
    fs_err::create_dir(folder.path().join("flawlab_worker"))?;
    for (name, source) in SOURCES {
        fs_err::write(folder.path().join(name), source)?;
    }
    // This tells a worker whose flawlab was killed that the folder is its to remove.
    fs_err::write(folder.path().join("unpacked"), "")?;
    Ok(folder)
}
