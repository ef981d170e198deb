//! Samples that a project's own programs write. Its encoder makes the files that its decoder lacks.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use flawlab_store::hex;
use serde::{Deserialize, Serialize};

use super::{Explored, OUTPUT, Surveyor};
use crate::error::Result;
use crate::exec::{Build, PlanRunner};
use crate::plan::from_hex;
use crate::programs::SampleFile;

const MOST_RUNS: usize = 16;
const MOST_WRITTEN: usize = 6;

/// A file that one of the programs wrote. This is a stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct WrittenSample {
    name: String,
    ending: String,
    hex: String,
}

impl WrittenSample {
    pub fn sample(&self) -> SampleFile {
        SampleFile {
            path: self.name.clone(),
            ending: self.ending.clone(),
            bytes: from_hex(&self.hex).unwrap_or_default(),
            is_from_fix: false,
        }
    }
}

impl Surveyor<'_> {
    /// Repeats the run that came furthest for each program and each ending of its output.
    pub(super) fn written_samples(
        &self,
        runner: &PlanRunner<'_>,
        build: &Build,
        all: &[Explored<'_>],
    ) -> Result<Vec<WrittenSample>> {
        let mut runs = Vec::new();
        for explored in all {
            for (score, (sample, words)) in explored.trials.iter().filter(|it| it.0.has_read_input)
            {
                let words = self.with_ending(words, *sample);
                let ending = words.iter().find_map(|word| word.strip_prefix(OUTPUT));
                if let Some(ending) = ending.map(|it| it.trim_start_matches('.').to_owned()) {
                    runs.push((score.edges, explored, ending, (*sample, words)));
                }
            }
        }
        runs.sort_by_key(|(edges, ..)| Reverse(*edges));
        let mut seen = BTreeSet::new();
        runs.retain(|(_, explored, ending, _)| seen.insert((explored.index, ending.clone())));

        let mut written: Vec<WrittenSample> = Vec::new();
        for (_, explored, ending, trial) in runs.into_iter().take(MOST_RUNS) {
            let hex = hex(&runner.output_of(build, explored.index, &trial)?);
            if !hex.is_empty() && written.iter().all(|known| known.hex != hex) {
                let name =
                    format!("file {} written by {}", written.len() + 1, explored.program.path);
                written.push(WrittenSample { name, ending, hex });
            }
            if written.len() == MOST_WRITTEN {
                break;
            }
        }
        Ok(written)
    }
}
