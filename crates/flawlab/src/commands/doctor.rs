//! `flawlab doctor`: which analyzers and audit tools work.

use std::fmt;

use flawlab_core::printable;
use flawlab_guard::{Analyzers, DEFAULT_BOUNDS, Health};
use flawlab_request::doctor::DoctorRequest;
use serde::Serialize;

use super::audit::start_sandbox;
use crate::error::{AUDIT_TOOLS, CommandError};
use crate::host::Host;

/// What works on this machine. `Display` gives what the command prints.
#[derive(Serialize)]
pub struct Diagnosis {
    /// The version of flawlab.
    pub version: &'static str,
    /// The folder of the cache.
    pub cache: String,
    /// Every analyzer that flawlab knows, installed or not.
    pub analyzers: Vec<Health>,
    /// Whether an audit can run.
    pub audit: AuditHealth,
}

/// Whether an audit can run.
#[derive(Serialize)]
pub struct AuditHealth {
    /// The tools that the sandbox lacks, or why there is no sandbox.
    pub missing: Vec<String>,
}

/// Tries each analyzer on a flawed and a sound function, and starts the audit's sandbox.
pub fn run(request: &DoctorRequest, host: &Host) -> Result<Diagnosis, CommandError> {
    request.sandbox_options.check()?;
    let analyzers = Analyzers::find(&[], DEFAULT_BOUNDS)?.health();
    let missing = match start_sandbox(&request.sandbox_options, host) {
        Ok(executor) => executor.missing_tools(),
        Err(cause) => cause.to_string().lines().take(1).map(str::to_owned).collect(),
    };
    Ok(Diagnosis {
        version: env!("CARGO_PKG_VERSION"),
        cache: flawlab_store::cache_dir().display().to_string(),
        analyzers,
        audit: AuditHealth { missing },
    })
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "flawlab {}, with its cache in {}\n", self.version, self.cache)?;
        for Health { name, status, version, path, advice } in &self.analyzers {
            let place = path.as_deref().unwrap_or("built in");
            let found = version.iter().map(|version| format!("{version}, {place}"));
            let mut label = format!("{name:<10}{status:<9}");
            for line in found.chain(advice.clone()) {
                writeln!(out, "{label}{}", printable(&line))?;
                label = " ".repeat(label.len());
            }
        }
        writeln!(
            out,
            "\nA program that is ready has just told a flawed function from a sound one.\n"
        )?;
        if self.audit.missing.is_empty() {
            return writeln!(out, "The audit has its sandbox and its tools.");
        }
        let missing = self.audit.missing.join(", ");
        writeln!(
            out,
            "The audit lacks: {}\nTo install all of it {AUDIT_TOOLS}",
            printable(&missing)
        )
    }
}
