//! Letting libFuzzer look for inputs.

use std::path::PathBuf;
use std::time::Duration;

use flawlab_core::seed;
use flawlab_process::Mount;

use super::{Bench, Build, read_all_left, read_left, said};
use crate::error::Result;

/// One run of libFuzzer, which ends at its first fault.
pub(crate) struct Round {
    pub faulting_input: Option<Vec<u8>>,
    pub executions: u64,
    /// The inputs that did something that no earlier one did.
    pub new_inputs: u64,
}

impl Bench<'_> {
    fn corpus_folder(&self, build: &Build) -> Result<PathBuf> {
        Ok(self.folder(&format!("corpus-{}", build.variant))?)
    }

    pub fn add_to_corpus(&self, build: &Build, input: &[u8]) -> Result<()> {
        let name = format!("given-{}", seed::short_hash(&format!("{input:?}")));
        // Only before the first search, which could leave a link there.
        Ok(std::fs::write(self.corpus_folder(build)?.join(name), input)?)
    }

    pub fn corpus(&self, build: &Build, most: usize) -> Result<Vec<Vec<u8>>> {
        Ok(read_all_left(&self.corpus_folder(build)?, most))
    }

    /// The corpus carries over to the build's next round.
    pub fn search(&self, build: &Build, seed: u64, time: Duration) -> Result<Round> {
        let found = tempfile::tempdir_in(self.scratch.path())?;
        let mounts = vec![
            Mount::read_only(build.folder.join("out"), "/out"),
            Mount::writable(self.corpus_folder(build)?, "/corpus"),
            Mount::writable(found.path(), "/oracle"),
        ];
        // To libFuzzer, a seed of 0 is a random one and a time of 0 is for ever.
        let (seed, seconds) =
            ((seed % (1 << 31) + 1).to_string(), time.as_secs().max(1).to_string());
        let ran = self.execute(
            mounts,
            &["/kit/search", &seed, &seconds],
            time + self.workshop.times.run,
        )?;
        let log = said(&ran);
        self.log(build.variant.to_string(), &log);
        let count = |name: &str| {
            let value = log.lines().rev().find_map(|line| line.strip_prefix(name));
            value.and_then(|value| value.trim().parse().ok()).unwrap_or_default()
        };
        Ok(Round {
            faulting_input: read_left(&found.path().join("found")),
            executions: count("stat::number_of_executed_units:"),
            new_inputs: count("stat::new_units_added:"),
        })
    }
}
