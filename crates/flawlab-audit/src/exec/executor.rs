//! The sandbox, the compiler and the limits that all experiments share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use flawlab_core::{Cancel, seed};
use flawlab_exec::script::CAN_FIX_ADDRESSES;
use flawlab_exec::{IsolationError, Sandbox};
use flawlab_store::StoreError;
use parking_lot::Mutex;

use crate::oracle::Oracle;

/// How long one build, one run on one input, and one attempt's fuzzing may take.
#[derive(Debug, Clone, Copy)]
pub struct Timeouts {
    pub build: Duration,
    pub run: Duration,
    pub search: Duration,
}

/// Builds and runs untrusted code for all experiments of one process. It cannot be had without
/// isolation that works.
pub struct Executor {
    pub(crate) sandbox: Sandbox,
    pub(crate) timeouts: Timeouts,
    pub(crate) cancel: Cancel,
    /// The first line of `clang --version`, or nothing if the sandbox has no clang.
    pub(crate) compiler: String,
    pub(crate) retries_unmeasured: bool,
    pub(crate) has_random_addresses: bool,
    /// Where builds keep their configurations and objects for later ones.
    cache: PathBuf,
    /// For each oracle whose controls have been run, this says why it failed them, if it did.
    pub(super) control_failures: Mutex<HashMap<Oracle, Option<String>>>,
}

impl Executor {
    /// Checks that the sandbox starts, and looks at the compiler in it.
    pub fn new(
        sandbox: Sandbox,
        timeouts: Timeouts,
        cancel: Cancel,
    ) -> Result<Self, IsolationError> {
        sandbox.check()?;
        let version = sandbox.run(&[], &["clang", "--version"], timeouts.build, &|| false);
        let version = version
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
            .unwrap_or_default();
        let compiler = version.lines().next().unwrap_or_default().to_owned();
        let command = ["sh", "-c", CAN_FIX_ADDRESSES];
        let fixed = sandbox.run(&[], &command, timeouts.build, &|| false);
        Ok(Self {
            has_random_addresses: !fixed.is_ok_and(|output| output.succeeded()),
            sandbox,
            timeouts,
            cancel,
            compiler,
            retries_unmeasured: false,
            cache: flawlab_store::cache_dir().join("builds"),
            control_failures: Mutex::default(),
        })
    }

    /// Sets whether a plan that could not be built or run is tried again, since a library may have
    /// been installed in the meantime.
    pub fn retrying(self, retries_unmeasured: bool) -> Self {
        Self { retries_unmeasured, ..self }
    }

    /// Sets the folder in which builds keep what later ones can use.
    pub fn caching_in(self, cache: PathBuf) -> Self {
        Self { cache, ..self }
    }

    /// Each repository has a cache of its own, since its build can write anything there.
    pub(super) fn build_cache(&self, repo: &str) -> Result<PathBuf, StoreError> {
        let folder = self.cache.join(seed::short_hash(repo));
        std::fs::create_dir_all(&folder).map_err(StoreError::writing(&folder))?;
        Ok(folder)
    }

    /// What the sandbox lacks of all that the oracles need. Kernels also need QEMU.
    pub fn missing_tools(&self) -> Vec<String> {
        let script = "for tool in clang clang++ llvm-cov llvm-profdata llvm-symbolizer opt valgrind; do \
            command -v $tool >/dev/null || echo $tool; done; \
            [ -d \"$(clang --print-resource-dir)/lib\" ] || echo \"clang's sanitizers\"";
        match self.sandbox.run(&[], &["sh", "-c", script], self.timeouts.build, &|| false) {
            Ok(output) => {
                String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect()
            }
            Err(cause) => vec![cause.to_string()],
        }
    }

    /// Whether `setarch -R` fails in the sandbox, as it does under Docker's default seccomp profile.
    pub fn has_random_addresses(&self) -> bool {
        self.has_random_addresses
    }

    /// The version of clang in the sandbox, if it has one.
    pub fn compiler(&self) -> Option<&str> {
        Some(&*self.compiler).filter(|version| !version.is_empty())
    }
}
