//! `data check`: what is wrong with one data set, or between several.
//!
//! Samples stream in. Each leaves a few hundred bytes of hashes behind, and a bounded sample of
//! them keeps its text for the shortcut models.

mod analysis;
mod members;
pub(crate) mod near;
mod report;
mod shortcuts;
mod table;
mod text;

use std::collections::HashMap;

use flawlab_core::Sample;
use rayon::prelude::*;

use crate::groups;
use crate::links::LinksBuilder;
use crate::reservoir::Priority;
use analysis::Analysis;
pub use report::Check;
use shortcuts::DataSet;
use table::{Digest, Table};

/// Samples wait until there are enough to be worth spreading over the cores.
const BATCH_SAMPLES: usize = 2_048;
const BATCH_BYTES: usize = 16 << 20;

/// Takes the samples of one or more data sets, and finds what is wrong with them.
pub struct Checker {
    seed: u64,
    waiting: Vec<(u32, Sample)>,
    waiting_bytes: usize,
    /// The set of each source and file that has been seen.
    set_of_file: HashMap<(String, String), u32>,
    sets: Vec<DataSet>,
    table: Table,
    links: LinksBuilder,
}

impl Checker {
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            waiting: Vec::new(),
            waiting_bytes: 0,
            set_of_file: HashMap::new(),
            sets: Vec::new(),
            table: Table::default(),
            links: LinksBuilder::default(),
        }
    }

    /// Adds a sample from `source`, as the user named it. Where that is a folder, the file that
    /// starts the sample's id decides its data set.
    pub fn add(&mut self, source: &str, sample: Sample) {
        let set = self.set_of(source, members::file_of(source, &sample.id));
        self.waiting_bytes += sample.code.len() + sample.fixed.as_ref().map_or(0, String::len);
        self.waiting.push((set, sample));
        if self.waiting.len() >= BATCH_SAMPLES || self.waiting_bytes >= BATCH_BYTES {
            self.digest_waiting();
        }
    }

    fn set_of(&mut self, source: &str, file: &str) -> u32 {
        *self.set_of_file.entry((source.to_owned(), file.to_owned())).or_insert_with(|| {
            let member = members::data_set_of(file);
            let known =
                self.sets.iter().position(|set| set.source == source && set.member == member);
            known.unwrap_or_else(|| {
                self.sets.push(DataSet::new(source, member));
                self.sets.len() - 1
            }) as u32
        })
    }

    fn digest_waiting(&mut self) {
        let digests: Vec<_> =
            self.waiting.par_iter().map(|(set, sample)| Digest::of(sample, *set)).collect();
        for ((set, sample), digest) in self.waiting.drain(..).zip(digests) {
            let priority = Priority::new(&digest.keys, self.table.rows.len(), self.seed);
            self.links.push(&digest.keys);
            self.table.push(&sample, digest);
            self.sets[set as usize].add(priority, sample);
        }
        self.waiting_bytes = 0;
    }

    /// Compares all the samples, and measures the shortcuts.
    pub fn finish(mut self) -> Check {
        self.digest_waiting();
        let links = self.links.finish();
        let groups = links.groups();
        let sources: Vec<_> = self.sets.iter().map(|set| set.source.as_str()).collect();
        let analysis = Analysis::new(&self.table, &links, &groups, &sources);
        let measure = |set: &DataSet| set.measure(set.name(&self.sets), &groups, self.seed);
        let datasets: Vec<_> = self.sets.iter().map(measure).collect();
        Check {
            samples: self.table.rows.len(),
            groups: groups::count(&groups),
            duplicates: analysis.duplicates(),
            contradictions: analysis.contradictions(),
            leaks: analysis.leaks(),
            pairs: analysis.pairs(),
            malformed: analysis.malformed(),
            shortcuts: shortcuts::strongest(&datasets),
            datasets,
        }
    }
}
