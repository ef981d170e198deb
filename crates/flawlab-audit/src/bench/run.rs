//! One run of a build, and whose fault it ended in.

use std::time::Duration;

use flawlab_process::Mount;

use super::{Bench, Build, kit, limit_met, read_all_left, said};
use crate::error::Result;
use crate::evidence::{Fault, Frame, Place, Seen};
use crate::oracle::{NO_PROGRESS, Oracle, Report, read_console, read_origin, read_report};
use crate::source::function::find;

/// A guest without hardware support takes long to boot.
const BOOTING: Duration = Duration::from_secs(300);
/// Where code that is not the project's or the system's can come from.
const FOREIGN: [&str; 6] = ["/harness/", "/kit/", "/src/", "/out/", "/tmp/", "/var/"];

impl Bench<'_> {
    /// `name` is the input's, and names its log and profile. `patience` is for [`Oracle::Progress`].
    pub fn run(&self, build: &Build, name: &str, input: &[u8], patience: Duration) -> Result<Seen> {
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
        let time =
            self.workshop.times.run + if oracle.is_for_kernels() { BOOTING } else { patience };
        let ran = self.execute(
            mounts,
            &["/kit/run", name, &format!("{:.1}", patience.as_secs_f64())],
            time,
        )?;

        // What the program itself prints is never read as a report.
        let reported =
            String::from_utf8_lossy(&read_all_left(reports.path(), 8).concat()).into_owned();
        let output = said(&ran);
        self.log(
            format!("{}-{name}", build.variant),
            &format!("{reported}\n--- output ---\n{output}"),
        );
        let report = match &self.plan.forbidden {
            _ if oracle.is_for_kernels() => read_console(&reported),
            Some(text) if output.contains(text) => {
                Some(Report { kind: format!("violated: it wrote {text:?}"), frames: Vec::new() })
            }
            _ if oracle == Oracle::Progress && ran.code() == Some(kit::HUNG) => {
                let frames = read_report(&reported).map(|own| own.frames).unwrap_or_default();
                Some(Report { kind: NO_PROGRESS.into(), frames })
            }
            _ => read_report(&reported),
        };
        let last_words = || {
            reported.lines().chain(output.lines()).next_back().unwrap_or_default().chars().take(200)
        };
        Ok(
            match (
                report.map(|report| self.place(report, &read_origin(&reported), build)),
                ran.code(),
            ) {
                (Some(fault), _) if oracle.counts(&fault.kind) => Seen::Fired(fault),
                (Some(fault), _) => {
                    Seen::Broke(format!("{fault}, which is not for {oracle} to report"))
                }
                _ if let Some(why) = limit_met(ran.ending, "--run-seconds") => Seen::Broke(why),
                _ if !oracle.is_for_kernels()
                    && ["ERROR", "FATAL"].iter().any(|own| reported.contains(own)) =>
                {
                    Seen::Broke(format!("the oracle failed: {}", String::from_iter(last_words())))
                }
                // Programs reject input with small numbers, and with -1. The rest are signals and the shell's.
                (None, Some(..=123 | 193..)) => Seen::Quiet,
                (None, code) => Seen::Broke(format!(
                    "it ended with status {} and no report: {}",
                    code.unwrap_or(-1),
                    String::from_iter(last_words())
                )),
            },
        )
    }

    /// Memory that the harness has left uninitialised is the harness's fault, wherever it is read.
    fn place(&self, Report { kind, frames }: Report, origin: &[Frame], build: &Build) -> Fault {
        let frames: Vec<_> =
            frames.into_iter().filter(|frame| self.owner(frame, build).is_some()).collect();
        let first_owner = |frames: &[Frame]| frames.iter().find_map(|it| self.owner(it, build));
        let origin = first_owner(origin).filter(|owner| *owner == Place::Harness);
        let place = origin.or(first_owner(&frames)).unwrap_or(Place::Unknown);
        Fault { kind, place, frames: frames.into_iter().take(12).collect() }
    }

    /// `None` for the system's libraries and the oracle's own.
    fn owner(
        &self,
        Frame { function, file, line }: &Frame,
        Build { tree, .. }: &Build,
    ) -> Option<Place> {
        let Some(file) = file else {
            let is_ours = self.plan.files.values().any(|text| find(text, function, "").is_some());
            return Some(match function {
                _ if is_ours => Place::Harness,
                name if *name == self.binding.function => Place::Function,
                _ => Place::Project,
            });
        };
        match file.strip_prefix("/src/") {
            Some(path) if path == tree.file && line.is_some_and(|line| tree.has_line(line)) => {
                Some(Place::Function)
            }
            Some(path) if tree.files.contains(path) => Some(Place::Project),
            _ => FOREIGN.iter().any(|folder| file.starts_with(folder)).then_some(Place::Harness),
        }
    }
}
