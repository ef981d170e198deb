//! Running a project's programs many times, to see which of their functions run.

use std::collections::HashMap;
use std::time::Duration;

use flawlab_exec::Mount;

use super::build::Build;
use super::runner::PlanRunner;
use super::scripts::search_arguments;
use crate::entry::trace::plain_name;
use crate::error::Result;
use crate::evidence::{BuildKind, BuildRecord};

const PRINT_OUTPUT: &str = "/kit/survey \"$@\" >/dev/null; cat /tmp/output* | head -c 16384";

/// One run of a program: the number of its sample, and its arguments as a plan has them.
pub(crate) type Trial = (usize, Vec<String>);

/// What one run did.
pub(crate) struct Footprint {
    pub has_faulted: bool,
    pub has_read_input: bool,
    /// Whether it was stopped for taking too long to be fuzzed.
    pub is_slow: bool,
    /// The name of each function that ran, with the number of its edges that did.
    pub edges: Vec<(String, usize)>,
}

impl PlanRunner<'_> {
    /// Builds the old revision with each of these programs. It has the objects of a fuzzing build,
    /// which a later one finds in the cache.
    pub fn build_for_survey(&self, programs: &[&str]) -> Result<(BuildRecord, Option<Build>)> {
        std::fs::write(self.folder("kit")?.join("programs"), programs.join("\n") + "\n")?;
        self.build(BuildKind::Fuzz, &[])
    }

    /// Sets the samples that trials name by their numbers.
    pub fn set_samples<'s>(&self, samples: impl Iterator<Item = &'s [u8]>) -> Result<()> {
        let folder = self.folder("samples")?;
        for (number, bytes) in samples.enumerate() {
            std::fs::write(folder.join(number.to_string()), bytes)?;
        }
        Ok(())
    }

    /// Whether the program with this index could be linked.
    pub fn has_program(&self, build: &Build, program: usize) -> bool {
        build.folder.join(format!("out/{}", program + 1)).symlink_metadata().is_ok()
    }

    /// Runs the program with this index once for each trial, or for as many as there is `time` for.
    pub fn survey(
        &self,
        build: &Build,
        program: usize,
        trials: &[Trial],
        time: Duration,
    ) -> Result<Vec<Footprint>> {
        let printed = self.run_trials(build, program, trials, time, &["/kit/survey"])?;
        Ok(footprints(&String::from_utf8_lossy(&printed)))
    }

    /// The start of the file that the program writes in this trial, or nothing.
    pub fn output_of(&self, build: &Build, program: usize, trial: &Trial) -> Result<Vec<u8>> {
        let (trials, time) = (std::slice::from_ref(trial), Duration::from_secs(1));
        self.run_trials(build, program, trials, time, &["sh", "-c", PRINT_OUTPUT, "sh"])
    }

    /// `command` also gets the program's number, and its seconds.
    fn run_trials(
        &self,
        build: &Build,
        program: usize,
        trials: &[Trial],
        time: Duration,
        command: &[&str],
    ) -> Result<Vec<u8>> {
        let lines = trials.iter().map(|(sample, arguments)| {
            format!("/samples/{sample}\t{}\n", search_arguments(arguments))
        });
        let path = self.scratch.path().join("trials");
        std::fs::write(&path, String::from_iter(lines))?;
        let mounts = vec![
            Mount::read_only(build.folder.join("out"), "/out"),
            Mount::read_only(self.folder("samples")?, "/samples"),
            Mount::read_only(path, "/trials"),
        ];
        let (number, seconds) = ((program + 1).to_string(), (time.as_secs() + 1).to_string());
        let limit = time + self.executor.timeouts.run;
        Ok(self.execute(mounts, &[command, &[&number, &seconds]].concat(), limit)?.stdout)
    }
}

/// Reads the places of the functions, an empty line, and a line for each run.
fn footprints(output: &str) -> Vec<Footprint> {
    let (places, runs) = output.split_once("\n\n").unwrap_or_default();
    let names = HashMap::<_, _>::from_iter(places.lines().filter_map(|line| line.split_once('\t')));
    let function = |word: &str| {
        let (place, edges) = word.split_once(':')?;
        let name = match plain_name(names.get(place)?) {
            "flawlab_program" => "main",
            name => name,
        };
        Some((name.to_owned(), edges.parse().ok()?))
    };
    let footprint = |line: &str| Footprint {
        has_faulted: line.starts_with('1'),
        is_slow: line.starts_with('2'),
        has_read_input: line.get(1..2) == Some("1"),
        edges: line.split(' ').filter_map(function).collect(),
    };
    runs.lines().map(footprint).collect()
}
