//! Letting libFuzzer look for inputs.

use std::path::PathBuf;
use std::time::Duration;

use flawlab_core::seed;
use flawlab_exec::{Mount, combined_output};

use super::artifacts::{read_artifact, read_artifacts};
use super::build::Build;
use super::runner::PlanRunner;
use super::scripts::USUAL_LENGTH;
use crate::error::Result;

/// One run of libFuzzer, which ends at its first fault.
pub(crate) struct FuzzRun {
    pub faulting_input: Option<Vec<u8>>,
    /// Whether that input only took too long, or was the last of many that used up the memory.
    pub met_limit: bool,
    /// Whether it faulted without having entered the function.
    pub missed_function: bool,
    pub executions: u64,
    /// How many inputs did something that no earlier one did.
    pub new_inputs: u64,
}

impl PlanRunner<'_> {
    fn corpus_folder(&self, build: &Build) -> Result<PathBuf> {
        Ok(self.folder(&format!("corpus-{}", build.build_kind))?)
    }

    pub fn add_to_corpus(&self, build: &Build, input: &[u8]) -> Result<()> {
        let name = format!("given-{}", seed::short_hash(&format!("{input:?}")));
        // This is safe only before the first run of the fuzzer, which could leave a link there.
        Ok(std::fs::write(self.corpus_folder(build)?.join(name), input)?)
    }

    pub fn corpus(&self, build: &Build, most: usize) -> Result<Vec<Vec<u8>>> {
        Ok(read_artifacts(&self.corpus_folder(build)?, most))
    }

    /// Runs libFuzzer once. The corpus carries over to the build's next run.
    pub fn fuzz(&self, build: &Build, seed: u64, time: Duration) -> Result<FuzzRun> {
        let found = tempfile::tempdir_in(self.scratch.path())?;
        let mounts = vec![
            Mount::read_only(build.folder.join("out"), "/out"),
            Mount::writable(self.corpus_folder(build)?, "/corpus"),
            Mount::writable(found.path(), "/oracle"),
        ];
        // To libFuzzer, a seed of 0 is a random one and a time of 0 is for ever.
        let (seed, seconds) =
            ((seed % (1 << 31) + 1).to_string(), time.as_secs().max(1).to_string());
        let given = self.plan.hex_inputs.iter().map(|text| text.len() / 2);
        let longest = given.chain(self.plan.inputs.iter().map(String::len)).max();
        let longest = longest.unwrap_or_default().max(USUAL_LENGTH);
        let output = self.execute(
            mounts,
            &["/kit/search", &seed, &seconds, &longest.to_string()],
            time + self.executor.timeouts.run,
        )?;
        let log = combined_output(&output);
        self.log(build.build_kind.to_string(), &log);
        let count = |name: &str| {
            let value = log.lines().rev().find_map(|line| line.strip_prefix(name));
            value.and_then(|value| value.trim().parse().ok()).unwrap_or_default()
        };
        Ok(FuzzRun {
            faulting_input: read_artifact(&found.path().join("found")),
            met_limit: ["libFuzzer: timeout", "libFuzzer: out-of-memory"]
                .iter()
                .any(|words| log.contains(words)),
            missed_function: read_artifact(&found.path().join("before-function")).is_some(),
            executions: count("stat::number_of_executed_units:"),
            new_inputs: count("stat::new_units_added:"),
        })
    }
}
