//! The Python that runs tests, and as little of the machine as it needs to see.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use flawlab_process::{Bounds, capture};
use serde::Deserialize;

use crate::error::ExecError;
use crate::report::combined_output;
use crate::sandbox::{Isolation, Mount, Sandbox};

const DESCRIBE: &str = include_str!("../runner/describe.py");
const BOUNDS: Bounds =
    Bounds { time: Duration::from_secs(120), memory_bytes: u64::MAX, output_bytes: 1 << 20 };

/// An interpreter, as it describes itself.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Python {
    /// The program itself, behind the links of any virtual environment.
    pub executable: String,
    pub version: String,
    /// The folders of its installed packages.
    pub packages: Vec<PathBuf>,
    /// The folders of its standard library, and of the shared libraries that it was installed with.
    libraries: Vec<PathBuf>,
    /// Whether it lies on this machine, and not in the sandbox's own view.
    #[serde(skip)]
    is_outside: bool,
}

impl Python {
    /// It is the user's own Python, so that the packages that they installed are there. A container,
    /// and a toolchain that has one, bring their own.
    pub fn find(sandbox: &Sandbox) -> Result<Self, ExecError> {
        let in_toolchain = sandbox
            .toolchains
            .iter()
            .map(|folder| folder.join("bin/python3"))
            .find(|path| path.exists());
        let named = in_toolchain.or_else(|| {
            std::env::var_os("FLAWLAB_PYTHON").filter(|name| !name.is_empty()).map(PathBuf::from)
        });
        let is_outside = sandbox.isolation == Isolation::Bubblewrap;
        let output = if is_outside {
            let mut command = Command::new(named.unwrap_or("python3".into()));
            command.args(["-I", "-c", DESCRIBE]);
            capture(command, BOUNDS, &|| false)
        } else {
            sandbox.run(&[], &["python3", "-I", "-c", DESCRIBE], BOUNDS.time, &|| false)
        };
        let output = output.map_err(|cause| ExecError::NoPython { cause: cause.to_string() })?;
        let failed = |_| ExecError::NoPython {
            cause: combined_output(&output).lines().last().unwrap_or_default().to_owned(),
        };
        Ok(Self { is_outside, ..serde_json::from_slice(&output.stdout).map_err(failed)? })
    }

    /// A virtual environment may be a user's whole project, so only its packages are shown.
    pub fn mounts(&self) -> Vec<Mount> {
        let executable = PathBuf::from(&self.executable);
        let paths = self.libraries.iter().chain(&self.packages).chain([&executable]);
        let unseen = paths.filter(|path| self.is_outside && !path.starts_with("/usr"));
        unseen.map(|path| Mount::read_only(path, path)).collect()
    }
}
