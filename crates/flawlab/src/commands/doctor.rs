//! `flawlab doctor`

use flawlab_core::{Cancel, printable};
use flawlab_guard::{Analyzers, DEFAULT_BOUNDS, Health};
use serde_json::json;

use super::audit::sandbox::{SandboxFlags, TOOLS};
use crate::failure::Failure;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let (analyzers, cache) =
        (Analyzers::find(&[], DEFAULT_BOUNDS)?.health(), flawlab_store::cache_dir());
    let missing = match args.sandbox.workshop(Cancel::default()) {
        Ok(workshop) => workshop.missing_tools(),
        Err(cause) => Vec::from_iter(cause.to_string().lines().next().map(str::to_owned)),
    };
    terminal::print(|out| {
        if args.json {
            let all = json!({"version": env!("CARGO_PKG_VERSION"), "cache": cache.to_string_lossy(), "analyzers": analyzers, "audit": {"missing": missing}});
            return writeln!(out, "{all:#}");
        }
        writeln!(
            out,
            "flawlab {}, with its cache in {}\n",
            env!("CARGO_PKG_VERSION"),
            cache.display()
        )?;
        for Health { name, status, version, path, advice } in &analyzers {
            let found =
                version.iter().zip(path).map(|(version, path)| format!("{version}, {path}"));
            for (at, line) in found.chain(advice.clone()).enumerate() {
                let [name, status] = if at == 0 { [*name, status] } else { [""; 2] };
                writeln!(out, "{name:<10}{status:<9}{}", printable(&line))?;
            }
        }
        writeln!(out, "\nOne that is ready has just told a flawed function from a sound one.\n")?;
        if missing.is_empty() {
            return writeln!(out, "The audit has its sandbox and its tools.");
        }
        writeln!(
            out,
            "The audit lacks: {}\nTo install all of it {TOOLS}",
            printable(&missing.join(", "))
        )
    })
}
