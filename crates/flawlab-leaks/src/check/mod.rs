//! `data check`: what is wrong with one data set, or between several.
//!
//! Samples stream in. Each leaves a few hundred bytes of hashes behind, and a bounded sample of
//! them keeps its text for the shortcut models.

mod findings;
mod near;
mod report;
mod shortcuts;
mod table;
mod text;

use flawlab_core::Sample;
use rayon::prelude::*;

use crate::groups;
use crate::links::LinksBuilder;
use crate::reservoir::Ticket;
use findings::Findings;
pub use report::Check;
use shortcuts::DataSet;
use table::{Digest, Names, Table};

/// Samples wait until there are enough to be worth spreading over the cores.
const BATCH_SAMPLES: usize = 2_048;
const BATCH_BYTES: usize = 16 << 20;

pub struct Checker {
    seed: u64,
    waiting: Vec<(u32, Sample)>,
    waiting_bytes: usize,
    set_names: Names,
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
            set_names: Names::default(),
            sets: Vec::new(),
            table: Table::default(),
            links: LinksBuilder::default(),
        }
    }

    /// Adds a sample to the data set of that name. The splits of one set must share a name.
    pub fn add(&mut self, data_set: &str, sample: Sample) {
        let set = self.set_names.number(data_set);
        if set as usize == self.sets.len() {
            self.sets.push(DataSet::new(data_set));
        }
        self.waiting_bytes += sample.code.len() + sample.fixed.as_ref().map_or(0, String::len);
        self.waiting.push((set, sample));
        if self.waiting.len() >= BATCH_SAMPLES || self.waiting_bytes >= BATCH_BYTES {
            self.digest_waiting();
        }
    }

    fn digest_waiting(&mut self) {
        let digests: Vec<_> =
            self.waiting.par_iter().map(|(set, sample)| Digest::of(sample, *set)).collect();
        for ((set, sample), digest) in self.waiting.drain(..).zip(digests) {
            let ticket = Ticket::new(&digest.keys, self.table.rows.len(), self.seed);
            self.links.push(&digest.keys);
            self.table.push(&sample, digest);
            self.sets[set as usize].add(ticket, sample);
        }
        self.waiting_bytes = 0;
    }

    pub fn finish(mut self) -> Check {
        self.digest_waiting();
        let links = self.links.finish();
        let groups = links.groups();
        let set_names: Vec<_> = self.sets.iter().map(|set| set.name.as_str()).collect();
        let findings = Findings::new(&self.table, &links, &groups, &set_names);
        let datasets: Vec<_> =
            self.sets.iter().map(|set| set.measure(&groups, self.seed)).collect();
        Check {
            samples: self.table.rows.len(),
            groups: groups::count(&groups),
            duplicates: findings.duplicates(),
            contradictions: findings.contradictions(),
            leaks: findings.leaks(),
            pairs: findings.pairs(),
            malformed: findings.malformed(),
            shortcuts: shortcuts::strongest(&datasets),
            datasets,
        }
    }
}
