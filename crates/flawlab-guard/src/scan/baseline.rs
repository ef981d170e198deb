//! The file of findings that a team has accepted.

use std::collections::HashSet;
use std::path::Path;

use flawlab_core::finding::Cwe;
use flawlab_store::text::read_text;
use flawlab_store::{SizeLimit, StoreError, write_manifest};
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::matching::are_old;
use super::paths::path_from;
use super::report::Report;

const FORMAT: u32 = 1;

/// The findings that fail no scan. It holds no line numbers, so it changes only when they do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    findings: Vec<Accepted>,
}

/// Only the identity is compared. The rest is for people who review the file.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Accepted {
    fingerprint: Option<String>,
    cwe: Option<Cwe>,
    #[serde(default)]
    rule: String,
    #[serde(flatten)]
    identity: Identity,
}

#[derive(Deserialize)]
struct Header {
    format: u64,
}

impl Baseline {
    /// Accepts all the findings of a report. Its paths start at `root`.
    pub fn of(report: &Report, root: &Path) -> Self {
        let all = report.findings().zip(report.identities(root));
        let findings = all.map(|((_, finding), identity)| Accepted {
            fingerprint: finding.fingerprint.clone(),
            cwe: finding.cwe,
            rule: finding.rule.clone(),
            identity,
        });
        Self { format: FORMAT, findings: findings.collect() }
    }

    pub fn read(path: &Path) -> Result<Self, StoreError> {
        Self::parse(path, &read_text(path, SizeLimit::TEXT)?)
    }

    /// `text` is that of the file at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Self, StoreError> {
        let damaged = |cause| {
            StoreError::damaged(path, format!("it is no baseline of --write-baseline: {cause}"))
        };
        let Header { format: found } = serde_json::from_str(text).map_err(damaged)?;
        if found > FORMAT.into() {
            return Err(StoreError::NewerFormat { path: path.to_owned(), found, known: FORMAT });
        }
        serde_json::from_str(text).map_err(damaged)
    }

    pub fn write(&self, path: &Path) -> Result<(), StoreError> {
        write_manifest(path, self)
    }

    /// How many findings it accepts.
    pub fn count(&self) -> usize {
        self.findings.len()
    }

    /// Takes the findings that it accepts out of the report.
    pub fn leave_out(&self, report: &mut Report, root: &Path) {
        let is_old = are_old(&report.identities(root), &self.within(report, root));
        report.leave_out_old(&is_old);
    }

    /// The entries that may account for a report's findings. A flaw in a file that was not scanned
    /// may well be there still, and so excuses no copy elsewhere.
    pub(super) fn within(&self, report: &Report, root: &Path) -> Vec<Identity> {
        let scanned: HashSet<_> =
            report.looked_at.iter().map(|path| path_from(root, path)).collect();
        let all = self.findings.iter().map(|accepted| &accepted.identity);
        all.filter(|it| scanned.contains(&it.path) || !root.join(&it.path).exists())
            .cloned()
            .collect()
    }
}
