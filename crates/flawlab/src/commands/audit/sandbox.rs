//! The flags that set up the audit's sandbox.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use flawlab_audit::{Times, Workshop};
use flawlab_core::Cancel;
use flawlab_process::{Isolation, Sandbox};
use flawlab_store::StoreError;

use crate::failure::Failure;
use crate::flags::one_of;
use crate::models::seconds;
use crate::terminal::say;

pub const TOOLS: &str =
    "on Debian and Ubuntu: apt-get install bubblewrap clang llvm libclang-rt-dev valgrind git";

#[derive(clap::Args)]
#[command(next_help_heading = "The sandbox")]
pub struct SandboxFlags {
    /// What isolates builds and runs
    #[arg(long, default_value = "bubblewrap", value_parser = one_of(Isolation::ALL.map(|own| (own.name(), own))))]
    sandbox: Isolation,
    /// The local image of Docker or Podman, with clang, LLVM and the projects' build tools
    #[arg(long, value_name = "NAME", required_if_eq_any = [("sandbox", "docker"), ("sandbox", "podman")])]
    image: Option<String>,
    /// A folder of tools or libraries outside /usr, to show read-only
    #[arg(long, value_name = "FOLDER")]
    toolchain: Vec<PathBuf>,
    /// The time of one build
    #[arg(long, value_name = "SECONDS", default_value = "900", value_parser = seconds)]
    build_seconds: Duration,
    /// The time of one run on one input
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = seconds)]
    run_seconds: Duration,
    /// The time of one attempt's search with libFuzzer
    #[arg(long, value_name = "SECONDS", default_value = "15", value_parser = seconds)]
    search_seconds: Duration,
    /// The memory of all processes of one build or run
    #[arg(long, value_name = "MIB", default_value_t = 4096, value_parser = value_parser!(u64).range(1..1 << 30))]
    memory: u64,
    /// The processes of one build or run
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = value_parser!(u32).range(8..))]
    processes: u32,
    /// The output of one build or run
    #[arg(long, value_name = "BYTES", default_value_t = 64 << 20)]
    max_output_bytes: u64,
}

impl SandboxFlags {
    pub fn workshop(&self, cancel: Cancel) -> Result<Workshop, Failure> {
        let real = |folder: &PathBuf| folder.canonicalize().map_err(StoreError::reading(folder));
        let sandbox = Sandbox {
            isolation: self.sandbox,
            image: self.image.clone().unwrap_or_default(),
            toolchains: self.toolchain.iter().map(real).collect::<Result<_, _>>()?,
            memory_bytes: self.memory << 20,
            processes: self.processes as usize,
            output_bytes: self.max_output_bytes,
        };
        let times =
            Times { build: self.build_seconds, run: self.run_seconds, search: self.search_seconds };
        let workshop = Workshop::new(sandbox, times, cancel).map_err(|cause| {
            Failure::Invalid(format!(
                "{cause}\nThe audit runs untrusted code, and never without isolation. Bubblewrap needs Linux \
                 with user namespaces ({TOOLS}); or use --sandbox docker or podman."
            ))
        })?;
        if workshop.compiler().is_none() {
            return Err(Failure::Invalid(format!(
                "the sandbox has no clang. Install it ({TOOLS}), or name its folder with --toolchain"
            )));
        }
        if workshop.has_random_addresses() {
            say(
                "warning: `setarch -R` fails in this sandbox, as it does under Docker's default seccomp \
                 profile, so addresses stay random. If sanitizers then fail to start, use --sandbox \
                 bubblewrap, or run `sysctl vm.mmap_rnd_bits=28` on the host",
            );
        }
        Ok(workshop)
    }
}
