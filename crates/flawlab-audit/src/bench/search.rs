//! Letting libFuzzer look for inputs.

use std::time::Duration;

use flawlab_core::seed;
use flawlab_process::Mount;

use super::{Bench, Build, read_all_left, read_left, said};
use crate::error::Result;

impl Bench<'_> {
    pub fn add_to_corpus(&self, input: &[u8]) -> Result<()> {
        let name = format!("given-{}", seed::short_hash(&format!("{input:?}")));
        let path = self.folder("corpus")?.join(name);
        // Only before the first search, which could leave a link there.
        Ok(std::fs::write(path, input)?)
    }

    pub fn corpus(&self, most: usize) -> Result<Vec<Vec<u8>>> {
        Ok(read_all_left(&self.folder("corpus")?, most))
    }

    /// Until the first fault, whose input it gives. The corpus carries over to the next search.
    pub fn search(&self, build: &Build, seed: u64, time: Duration) -> Result<Option<Vec<u8>>> {
        let found = tempfile::tempdir_in(self.scratch.path())?;
        let mounts = vec![
            Mount::read_only(build.folder.join("out"), "/out"),
            Mount::writable(self.folder("corpus")?, "/corpus"),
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
        self.log("search".into(), &said(&ran));
        Ok(read_left(&found.path().join("found")))
    }
}
