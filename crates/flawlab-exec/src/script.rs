//! Pieces of the shell scripts that run in the sandbox.

use std::path::Path;
use std::{fs, io};

/// This command succeeds where ASLR can be turned off. Sanitizers fail at random where the kernel
/// randomises 32 bits of an address.
pub const CAN_FIX_ADDRESSES: &str = "setarch \"$(uname -m)\" -R true 2>/dev/null";

/// Sets `$fixed` to a command that runs another with fixed addresses, where that is allowed.
pub fn fixed_addresses() -> String {
    format!("fixed=; {CAN_FIX_ADDRESSES} && fixed=\"setarch $(uname -m) -R\"")
}

/// Writes a file that can be run.
pub fn write_executable(path: &Path, text: &str) -> io::Result<()> {
    fs::write(path, text)?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}

/// A folder that goes when it is dropped.
pub fn scratch_folder() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("flawlab-").tempdir()
}
