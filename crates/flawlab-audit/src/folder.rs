//! An audit's folder: its settings, its data set and a folder for each case.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use flawlab_core::{Sample, seed};
use flawlab_store::{
    Durability, Lock, StoreError, read_logs, read_manifest, write_atomically, write_manifest,
};
use serde::{Deserialize, Serialize};

use crate::case::AuditCase;
use crate::error::{FolderError, RequestError, Result};
use crate::format::{FORMAT, MANIFEST};
use crate::settings::{AuditSettings, BudgetChanges, CaseBudget};

const SAMPLES: &str = "samples.jsonl";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Manifest {
    format: u32,
    /// The version of flawlab that started the audit.
    flawlab: String,
    /// The data set as the user named it.
    data: String,
    settings: AuditSettings,
    budget: CaseBudget,
    cases: BTreeSet<String>,
}

/// The folder in which an audit keeps everything. Several processes may work in it at once.
pub struct AuditFolder {
    path: PathBuf,
    manifest: Manifest,
    samples: Vec<Sample>,
    rows_by_id: HashMap<String, usize>,
    /// For the row of each pair's vulnerable half, this has the row of its safe half.
    fixed_rows: HashMap<usize, usize>,
}

impl AuditFolder {
    /// Starts an audit of the samples with the ids `cases`, or adds them to the one that is there.
    pub(crate) fn start(
        path: &Path,
        data: &str,
        samples: &[Sample],
        cases: impl IntoIterator<Item = String>,
        settings: AuditSettings,
        budget: BudgetChanges,
    ) -> Result<Self> {
        std::fs::create_dir_all(path).map_err(StoreError::writing(path))?;
        if has_visible_files(path)? && !path.join(MANIFEST).exists() {
            return Err(FolderError::NotEmpty { path: path.to_owned() }.into());
        }
        let _lock = Lock::acquire(&path.join(".lock"))?;
        let mut manifest = match read_manifest::<Manifest>(&path.join(MANIFEST), FORMAT)? {
            Some(stored) if stored.settings == settings => stored,
            Some(Manifest { data, settings, .. }) => {
                let route = if settings.functions_only { " --route function" } else { "" };
                let flags =
                    format!("--repeats {} --seed {}{route}", settings.repeats, settings.seed);
                return Err(FolderError::OtherAudit { path: path.to_owned(), data, flags }.into());
            }
            None => {
                write_samples(&path.join(SAMPLES), samples)?;
                let flawlab = env!("CARGO_PKG_VERSION").into();
                Manifest { flawlab, data: data.into(), settings, ..Manifest::default() }
            }
        };
        manifest.format = FORMAT;
        manifest.budget = budget.applied_to(manifest.budget);
        manifest.cases.extend(cases);
        write_manifest(&path.join(MANIFEST), &manifest)?;
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let manifest = read_manifest::<Manifest>(&path.join(MANIFEST), FORMAT)?
            .ok_or_else(|| FolderError::NoAudit { path: path.to_owned() })?;
        let mut samples = Vec::new();
        let damaged = read_logs(path, SAMPLES, |sample: Sample| samples.push(sample))?;
        let rows_by_id: HashMap<_, _> =
            samples.iter().enumerate().map(|(row, sample)| (sample.id.clone(), row)).collect();
        let lost = manifest.cases.iter().find(|id| !rows_by_id.contains_key(*id));
        if let Some(cause) = damaged.into_iter().next().or(lost.map(|id| format!("it lacks {id}")))
        {
            return Err(StoreError::damaged(&path.join(SAMPLES), cause).into());
        }
        let fixed_rows = flawlab_core::pairs(&samples).into_iter().collect();
        Ok(Self { path: path.to_owned(), manifest, samples, rows_by_id, fixed_rows })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The data set as the user named it.
    pub fn data(&self) -> &str {
        &self.manifest.data
    }

    pub(crate) fn settings(&self) -> &AuditSettings {
        &self.manifest.settings
    }

    /// The whole data set, with its original labels.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The ids of its cases, in the data set's order.
    pub fn ids(&self) -> Vec<&str> {
        let ids = self.samples.iter().map(|sample| sample.id.as_str());
        ids.filter(|id| self.manifest.cases.contains(*id)).collect()
    }

    /// Loads the case with this id as it is stored now.
    pub fn case(&self, id: &str) -> Result<AuditCase> {
        let Manifest { settings, budget, .. } = &self.manifest;
        let path = self.path.join("cases").join(folder_name(id));
        AuditCase::load(self.sample(id)?, path, settings.clone(), *budget)
    }

    /// The sample of the case with this id.
    pub(crate) fn sample(&self, id: &str) -> Result<Sample> {
        let Some(&row) = self.rows_by_id.get(id).filter(|_| self.manifest.cases.contains(id))
        else {
            return Err(RequestError::NoCase { id: id.into() }.into());
        };
        let fixed = self.fixed_rows.get(&row).map(|&fixed| &self.samples[fixed]);
        let mut sample = case_sample(&self.samples[row], fixed, self.data());
        if self.settings().functions_only {
            (sample.repo, sample.commit) = (None, None);
        }
        Ok(sample)
    }
}

/// The samples that are not labelled safe, as their cases see them. `data` is the data set's path.
pub fn case_samples(samples: &[Sample], data: &str) -> Result<Vec<Sample>> {
    let fixed_rows = HashMap::<usize, usize>::from_iter(flawlab_core::pairs(samples));
    let vulnerable = samples.iter().enumerate().filter(|(_, sample)| sample.label != Some(false));
    let cases = Vec::from_iter(vulnerable.map(|(row, sample)| {
        case_sample(sample, fixed_rows.get(&row).map(|&fixed| &samples[fixed]), data)
    }));
    if cases.is_empty() { Err(RequestError::NothingToAudit.into()) } else { Ok(cases) }
}

/// Gives the sample the code of its pair's safe half, and makes a local repository's path absolute.
/// That may be relative to the current folder or to the data set.
fn case_sample(sample: &Sample, safe_half: Option<&Sample>, data: &str) -> Sample {
    let data = Path::new(data);
    let bases = [Path::new(""), data.parent().unwrap_or(data)];
    let locate = |repo: &String| {
        let found = bases.iter().find_map(|base| base.join(repo).canonicalize().ok());
        found.map_or(repo.clone(), |path| path.display().to_string())
    };
    Sample {
        fixed: sample.fixed.clone().or_else(|| safe_half.map(|safe| safe.code.clone())),
        repo: sample.repo.as_ref().map(locate),
        ..sample.clone()
    }
}

/// Hidden files do not count, and neither do the samples, which are written before the manifest.
fn has_visible_files(folder: &Path) -> Result<bool> {
    let entries = std::fs::read_dir(folder).map_err(StoreError::reading(folder))?.flatten();
    let mut names = entries.map(|entry| entry.file_name());
    Ok(names.any(|name| !name.to_string_lossy().starts_with('.') && name != SAMPLES))
}

fn write_samples(path: &Path, samples: &[Sample]) -> Result<()> {
    let lines: String =
        samples.iter().map(|sample| format!("{}\n", serde_json::json!(sample))).collect();
    if std::fs::read(path).is_ok_and(|existing| existing != lines.as_bytes()) {
        return Err(FolderError::WouldOverwrite { path: path.to_owned() }.into());
    }
    Ok(write_atomically(path, Durability::Synced, |out| out.write_all(lines.as_bytes()))?)
}

/// A case's folder has a hash in its name, because ids are any text and some file systems ignore case.
fn folder_name(id: &str) -> String {
    let plain =
        id.chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
    format!("{}-{}", String::from_iter(plain).trim_start_matches('-'), &seed::short_hash(id)[..8])
}
