//! Running the traced build, and reading which functions it called.

use std::time::Duration;

use flawlab_exec::{Mount, combined_output};

use super::artifacts::read_artifact;
use super::build::Build;
use super::run::SLOWDOWN;
use super::runner::PlanRunner;
use crate::entry::trace::{Note, Trace, TracedFunction, plain_name};
use crate::error::Result;
use crate::oracle::{Oracle, normalize_path};

impl PlanRunner<'_> {
    /// Runs the traced build on one input. It gives `None` if the run left no whole trace.
    /// `hang_timeout` is that of a run with no tracing.
    pub fn trace(
        &self,
        build: &Build,
        name: &str,
        input: &[u8],
        hang_timeout: Duration,
    ) -> Result<Option<Trace>> {
        let (folder, path) =
            (tempfile::tempdir_in(self.scratch.path())?, self.scratch.path().join("input"));
        std::fs::write(&path, input)?;
        let mounts = vec![
            Mount::read_only(build.folder.join("out"), "/out"),
            Mount::read_only(path, "/input"),
            Mount::writable(folder.path(), "/trace"),
            Mount::writable(folder.path(), "/oracle"),
        ];
        // Tracing slows a program down.
        let hang_timeout = hang_timeout * 2;
        let mut time = self.executor.timeouts.run * 3;
        if self.plan.oracle == Oracle::Progress {
            time += hang_timeout * SLOWDOWN;
        }
        let seconds = hang_timeout.as_secs().to_string();
        let output = self.execute(mounts, &["/kit/run-traced", &seconds], time)?;
        let text = read_artifact(&folder.path().join("trace")).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        self.log(
            format!("{}-{name}", build.build_kind),
            &format!("{text}\n--- output ---\n{}", combined_output(&output)),
        );
        let has_ended = output.code().is_some() || self.plan.oracle == Oracle::Resource;
        Ok(read(&text, build).filter(|trace| has_ended && !trace.calls.is_empty()))
    }
}

fn read(text: &str, build: &Build) -> Option<Trace> {
    let address = |text: &str| u64::from_str_radix(text, 16).ok();
    let mut trace = Trace::default();
    for line in text.lines() {
        match Vec::from_iter(line.splitn(5, '\t'))[..] {
            ["function", at, path, line, symbol] => {
                let file = normalize_path(path).strip_prefix("/src/").map(str::to_owned);
                let file = file.filter(|path| build.checkout.files.contains(path));
                let traced = TracedFunction {
                    name: plain_name(symbol).into(),
                    file,
                    line: line.parse().ok()?,
                };
                trace.functions.insert(address(at)?, traced);
            }
            ["call", caller, callee] => trace.calls.push((address(caller)?, address(callee)?)),
            [kind, text] if kind != "overflow" => {
                trace.notes.push(Note { kind: kind.into(), text: text.into() })
            }
            _ => return None,
        }
    }
    Some(trace)
}
