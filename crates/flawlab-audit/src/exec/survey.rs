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

/// One run of a program: the number of its sample, and its arguments as a plan has them.
pub(crate) type Trial = (usize, Vec<String>);

/// What one run did.
pub(crate) struct Footprint {
    pub has_faulted: bool,
    pub has_read_input: bool,
    /// The name of each function that ran, with the number of its edges that did.
    pub edges: Vec<(String, usize)>,
}

impl PlanRunner<'_> {
    /// Builds the old revision with each of these programs. It has the objects of a fuzzing build,
    /// which a later one finds in the cache.
    pub fn build_for_survey(
        &self,
        programs: &[&str],
        samples: &[&[u8]],
    ) -> Result<(BuildRecord, Option<Build>)> {
        std::fs::write(self.folder("kit")?.join("programs"), programs.join("\n") + "\n")?;
        let folder = self.folder("samples")?;
        for (number, bytes) in samples.iter().enumerate() {
            std::fs::write(folder.join(number.to_string()), bytes)?;
        }
        self.build(BuildKind::Fuzz, &[])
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
        let output = self.execute(mounts, &["/kit/survey", &number, &seconds], limit)?;
        Ok(footprints(&String::from_utf8_lossy(&output.stdout)))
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
        has_read_input: line.get(1..2) == Some("1"),
        edges: line.split(' ').filter_map(function).collect(),
    };
    runs.lines().map(footprint).collect()
}
