//! One attempt on a case: its plan and its evidence, in a folder that is sealed by their hashes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flawlab_store::{
    Durability, StoreError, read_manifest, sha256_of_file, write_atomically, write_manifest,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::evidence::Evidence;
use crate::exec::scripts::kit_files;
use crate::experiment::ExperimentResult;
use crate::format::{FORMAT, RECONSTRUCT};
use crate::plan::{Plan, Route};
use crate::reason::ReasonCode;
use crate::source::CaseSource;
use crate::verdict::{AttemptVerdict, judge};

const PLAN: &str = "plan.json";
const TRIGGER: &str = "trigger.json";
const ATTRIBUTE: &str = "attribute.json";
const ADJUDICATE: &str = "adjudicate.json";
/// An attempt without it was cut off, and is begun again.
const SEAL: &str = "preserve.json";

/// A plan, and the controller that proposed it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub format: u32,
    pub controller: String,
    pub plan: Plan,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    format: u32,
    /// The hash of each file, by its path from the attempt's folder.
    sha256: BTreeMap<String, String>,
}

/// A plan that was tried, with its evidence and the verdict on that.
pub(crate) struct Attempt {
    /// Attempts count from one.
    pub number: usize,
    pub proposal: Proposal,
    pub evidence: Evidence,
    pub verdict: AttemptVerdict,
    pub folder: PathBuf,
    sealed: BTreeMap<String, String>,
}

fn folder(case: &Path, number: usize) -> PathBuf {
    case.join(format!("attempts/{number:02}"))
}

pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    Ok(write_atomically(path, Durability::Synced, |out| out.write_all(bytes.as_ref()))?)
}

/// Writes both versions of the function and the fix into a case's folder, for people to read.
pub(crate) fn write_source(case: &Path, source: &CaseSource) -> Result<()> {
    let name = source.file(Route::Function);
    write(&case.join("source/old").join(name), format!("{}\n", source.old))?;
    if let Some(fixed) = &source.fixed {
        write(&case.join("source/fixed").join(name), format!("{fixed}\n"))?;
    }
    write(&case.join("source/fix.diff"), &source.diff)
}

/// Stores the plan in an empty folder, in place of any attempt that was cut off.
pub(crate) fn begin(case: &Path, number: usize, proposal: &Proposal) -> Result<()> {
    let folder = folder(case, number);
    if folder.exists() {
        std::fs::remove_dir_all(&folder).map_err(StoreError::writing(&folder))?;
    }
    Ok(write_manifest(&folder.join(PLAN), proposal)?)
}

/// Judges the evidence, stores it and seals the attempt's folder.
pub(crate) fn finish(
    case: &Path,
    number: usize,
    source: &CaseSource,
    proposal: Proposal,
    result: ExperimentResult,
) -> Result<Attempt> {
    let ExperimentResult { evidence, inputs, logs } = result;
    let (folder, plan) = (folder(case, number), &proposal.plan);
    let verdict = judge(source, plan, &evidence);
    write_manifest(&folder.join(TRIGGER), &evidence.trigger)?;
    write_manifest(&folder.join(ATTRIBUTE), &evidence.attribution)?;
    write_manifest(&folder.join(ADJUDICATE), &verdict)?;

    let scripts = kit_files(plan, source);
    let mut files: Vec<(String, &[u8])> = Vec::new();
    files.extend(scripts.iter().map(|(name, text)| (format!("kit/{name}"), text.as_bytes())));
    files
        .extend(plan.files.iter().map(|(name, text)| (format!("harness/{name}"), text.as_bytes())));
    files.extend(inputs.iter().map(|(name, bytes)| (format!("inputs/{name}"), &bytes[..])));
    files.extend(logs.iter().map(|(name, text)| (format!("logs/{name}.log"), text.as_bytes())));
    for (name, bytes) in &files {
        write(&folder.join(name), bytes)?;
    }

    let records = [PLAN, TRIGGER, ATTRIBUTE, &format!("../../{RECONSTRUCT}")].map(str::to_owned);
    let mut sealed = BTreeMap::new();
    for name in files.into_iter().map(|(name, _)| name).chain(records) {
        sealed.insert(name.clone(), sha256_of_file(&folder.join(name))?);
    }
    write_manifest(&folder.join(SEAL), &Seal { format: FORMAT, sha256: sealed.clone() })?;
    Ok(Attempt { number, proposal, evidence, verdict, folder, sealed })
}

/// Loads a case's finished attempts. Verdicts are made again from the evidence, so editing one
/// changes nothing.
pub(crate) fn load(case: &Path, source: &CaseSource) -> Result<Vec<Attempt>> {
    let mut attempts = Vec::new();
    loop {
        let number = attempts.len() + 1;
        let folder = folder(case, number);
        let Some(Seal { sha256: sealed, .. }) = read_manifest(&folder.join(SEAL), FORMAT)? else {
            return Ok(attempts);
        };
        read_checked(&folder, &sealed, &format!("../../{RECONSTRUCT}"))?;
        let proposal: Proposal = read_sealed(&folder, &sealed, PLAN)?;
        let evidence = Evidence {
            trigger: read_sealed(&folder, &sealed, TRIGGER)?,
            attribution: read_sealed(&folder, &sealed, ATTRIBUTE)?,
        };
        let verdict = match proposal.format {
            FORMAT => judge(source, &proposal.plan, &evidence),
            _ => read_old_verdict(&folder.join(ADJUDICATE))?,
        };
        attempts.push(Attempt { number, proposal, evidence, verdict, folder, sealed });
    }
}

/// Reads a verdict of format 1 as it was stored, since today's rules cannot judge its evidence. It
/// can change no label.
fn read_old_verdict(path: &Path) -> Result<AttemptVerdict> {
    let damaged = |cause: String| StoreError::damaged(path, cause);
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Err(damaged("it is missing".into()).into());
    }
    let bytes = std::fs::read(path).map_err(StoreError::reading(path))?;
    let stored = serde_json::from_slice(&bytes).map_err(|cause| damaged(cause.to_string()))?;
    Ok(AttemptVerdict { reason_code: ReasonCode::OldRules, entry: None, ..stored })
}

/// Reads a file of an attempt, which must have the hash that it was sealed with.
fn read_checked(folder: &Path, sealed: &BTreeMap<String, String>, name: &str) -> Result<Vec<u8>> {
    let path = folder.join(name);
    // A folder from elsewhere must not make us read, and show, one of the user's files.
    let is_regular = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    if !is_regular || sealed.get(name) != Some(&sha256_of_file(&path)?) {
        return Err(
            StoreError::Damaged { path, cause: "it is not as flawlab wrote it".into() }.into()
        );
    }
    Ok(std::fs::read(&path).map_err(StoreError::reading(&path))?)
}

fn read_sealed<T: DeserializeOwned>(
    folder: &Path,
    sealed: &BTreeMap<String, String>,
    name: &str,
) -> Result<T> {
    let damaged = |cause: serde_json::Error| StoreError::damaged(&folder.join(name), cause);
    Ok(serde_json::from_slice(&read_checked(folder, sealed, name)?).map_err(damaged)?)
}

impl Attempt {
    pub fn is_under_old_rules(&self) -> bool {
        self.proposal.format < FORMAT
    }

    /// The files of one of its folders, by name, each checked against the seal.
    pub fn files(&self, part: &str) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut files = BTreeMap::new();
        for path in self.sealed.keys() {
            if let Some(name) = path.strip_prefix(part).and_then(|rest| rest.strip_prefix('/'))
                && !name.contains(['/', '\\'])
                && !name.starts_with('.')
            {
                files.insert(name.to_owned(), read_checked(&self.folder, &self.sealed, path)?);
            }
        }
        Ok(files)
    }
}
