//! One run of a build, and whose fault it ended in.

use std::time::Duration;

use flawlab_exec::{Mount, combined_output, exceeded_limit};
use flawlab_repo::closest_definition;

use super::artifacts::{read_artifact, read_artifacts};
use super::build::Build;
use super::runner::PlanRunner;
use super::scripts;
use crate::entry::trace::plain_name;
use crate::error::Result;
use crate::evidence::{Fault, FaultLocation, NO_PROGRESS, RunResult, StackFrame};
use crate::oracle::{Oracle, OracleReport, read_console, read_origin, read_report};

/// A guest without hardware support takes long to boot.
const BOOTING: Duration = Duration::from_secs(300);
/// A watched run may take this many times as long by the clock, since it shares the machine.
pub(super) const SLOWDOWN: u32 = 10;
/// Code that is neither the project's nor the system's comes from these folders.
const FOREIGN: [&str; 6] = ["/harness/", "/kit/", "/src/", "/out/", "/tmp/", "/var/"];

impl PlanRunner<'_> {
    /// Runs a build once on `input`. `name` is the input's, and names its log and profile. For
    /// [`Oracle::Progress`], a run that spends `hang_timeout` has hung.
    pub fn run(
        &self,
        build: &Build,
        name: &str,
        input: &[u8],
        hang_timeout: Duration,
    ) -> Result<RunResult> {
        let oracle = self.plan.oracle;
        let (reports, path) =
            (tempfile::tempdir_in(self.scratch.path())?, self.scratch.path().join("input"));
        std::fs::write(&path, input)?;
        // Without `/src`, a harness cannot simply look which revision it is in.
        let mounts = vec![
            Mount::read_only(build.folder.join("out"), "/out"),
            Mount::read_only(path, "/input"),
            Mount::writable(build.folder.join("profile"), "/profile"),
            Mount::writable(reports.path(), "/oracle"),
        ];
        let time = self.executor.timeouts.run
            + match oracle {
                _ if oracle.is_for_kernels() => BOOTING,
                Oracle::Progress => hang_timeout * SLOWDOWN,
                _ => hang_timeout,
            };
        let seconds = hang_timeout.as_secs().to_string();
        let output = self.execute(mounts, &["/kit/run", name, &seconds], time)?;

        // What the program itself prints is never read as a report.
        let reported =
            String::from_utf8_lossy(&read_artifacts(reports.path(), 8).concat()).into_owned();
        let printed = combined_output(&output);
        self.log(
            format!("{}-{name}", build.build_kind),
            &format!("{reported}\n--- output ---\n{printed}"),
        );
        let report = match &self.plan.forbidden {
            _ if oracle.is_for_kernels() => read_console(&reported),
            Some(text) if printed.contains(text) => Some(OracleReport {
                kind: format!("violated: it wrote {text:?}"),
                frames: Vec::new(),
            }),
            _ if oracle == Oracle::Progress && output.code() == Some(scripts::HUNG) => {
                let frames = read_report(&reported).map(|report| report.frames).unwrap_or_default();
                Some(OracleReport { kind: NO_PROGRESS.into(), frames })
            }
            _ => read_report(&reported),
        };
        if let Some(report) = report {
            let fault = self.locate_fault(report, &read_origin(&reported), build);
            return Ok(if oracle.counts(&fault.kind) {
                RunResult::Fired(fault)
            } else {
                RunResult::Failed(format!("{fault}, which is not for {oracle} to report"))
            });
        }
        if let Some(why) = exceeded_limit(output.ending, "--run-seconds") {
            return Ok(RunResult::Failed(why));
        }
        let last_line = reported.lines().chain(printed.lines()).next_back().unwrap_or_default();
        let last_line = String::from_iter(last_line.chars().take(200));
        if !oracle.is_for_kernels() && (reported.contains("ERROR") || reported.contains("FATAL")) {
            return Ok(RunResult::Failed(format!("the oracle failed: {last_line}")));
        }
        Ok(match output.code() {
            // Programs reject input with small numbers, and with -1. The rest are signals and the shell's.
            Some(..=123 | 193..) => RunResult::Quiet,
            code => {
                let code = code.unwrap_or(-1);
                RunResult::Failed(format!("it ended with status {code} and no report: {last_line}"))
            }
        })
    }

    /// What the build's last run under [`Oracle::Progress`] spent on computing and sleeping. Time in
    /// which it waited for the machine is left out.
    pub fn time_spent(&self, build: &Build) -> Option<Duration> {
        let text = read_artifact(&build.folder.join("profile").join(scripts::SPENT))?;
        let hundredths: u32 = str::from_utf8(&text).ok()?.trim().parse().ok()?;
        Some(Duration::from_millis(10) * hundredths)
    }

    /// Finds whose code a reported fault is in. Memory that the harness has left uninitialised is
    /// the harness's fault, wherever it is read.
    fn locate_fault(
        &self,
        OracleReport { kind, frames }: OracleReport,
        origin: &[StackFrame],
        build: &Build,
    ) -> Fault {
        let frames: Vec<_> =
            frames.into_iter().filter(|frame| self.owner(frame, build).is_some()).collect();
        let first_owner =
            |frames: &[StackFrame]| frames.iter().find_map(|frame| self.owner(frame, build));
        let origin = first_owner(origin).filter(|owner| *owner == FaultLocation::Harness);
        let place = origin.or(first_owner(&frames)).unwrap_or(FaultLocation::Unknown);
        Fault { kind, place, frames: frames.into_iter().take(12).collect() }
    }

    /// Whose code a frame is in. It is `None` for the system's libraries and the oracle's.
    fn owner(
        &self,
        StackFrame { function, file, line }: &StackFrame,
        Build { checkout, .. }: &Build,
    ) -> Option<FaultLocation> {
        let Some(file) = file else {
            let is_in_harness = self
                .plan
                .files
                .values()
                .any(|text| closest_definition(text, function, "").is_some());
            return Some(match function {
                _ if is_in_harness => FaultLocation::Harness,
                name if *name == self.source.function => FaultLocation::Function,
                _ => FaultLocation::Project,
            });
        };
        let is_in_function = match line {
            Some(line) => checkout.function_has_line(*line),
            None => plain_name(function) == self.source.function,
        };
        match file.strip_prefix("/src/") {
            Some(path) if path == checkout.file && is_in_function => Some(FaultLocation::Function),
            Some(path) if checkout.files.contains(path) => Some(FaultLocation::Project),
            _ => FOREIGN
                .iter()
                .any(|folder| file.starts_with(folder))
                .then_some(FaultLocation::Harness),
        }
    }
}
