//! An audit's folder: its settings, its data set and a folder for each case.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use flawlab_core::{Sample, seed};
use flawlab_store::{
    Durability, Lock, StoreError, read_logs, read_manifest, write_atomically, write_manifest,
};
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::error::{Result, refuse};

/// Format 1 has the same layout, and evidence that was gathered under rules that asked for no entry.
pub(crate) const FORMAT: u32 = 2;
const MANIFEST: &str = "audit.json";

/// What decides the evidence. A folder holds evidence for one value of this only.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub data_hash: String,
    /// Repositories are ignored, and every case takes the route of its extracted function.
    pub functions_only: bool,
    pub repeats: u32,
    pub seed: u64,
}

/// For each case. A later command may raise it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub attempts: usize,
    pub seconds: u64,
    pub tokens: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { attempts: 12, seconds: 1800, tokens: 500_000 }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Manifest {
    format: u32,
    flawlab: String,
    /// The data set as the user named it.
    data: String,
    settings: Settings,
    budget: Budget,
    cases: BTreeSet<String>,
}

pub struct Folder {
    path: PathBuf,
    manifest: Manifest,
    samples: Vec<Sample>,
    rows: HashMap<String, usize>,
    /// The code of each pair's safe half.
    fixes: HashMap<usize, usize>,
}

impl Folder {
    /// Starts an audit of `cases`, or adds them to the one that is there. `budget` gets the stored one.
    pub fn start(
        path: &Path,
        data: &str,
        samples: &[Sample],
        cases: impl IntoIterator<Item = String>,
        settings: Settings,
        budget: impl FnOnce(Budget) -> Budget,
    ) -> Result<Self> {
        std::fs::create_dir_all(path).map_err(StoreError::writing(path))?;
        let is_foreign = |entry: std::fs::DirEntry| {
            !entry.file_name().to_string_lossy().starts_with(['.'])
                && entry.file_name() != "samples.jsonl"
        };
        let mut entries = std::fs::read_dir(path).map_err(StoreError::reading(path))?.flatten();
        if entries.any(is_foreign) && !path.join(MANIFEST).exists() {
            return refuse(format!(
                "{} holds other files, and no audit; choose another --out",
                path.display()
            ));
        }
        let _lock = Lock::acquire(&path.join(".lock"))?;
        let mut manifest = match read_manifest::<Manifest>(&path.join(MANIFEST), FORMAT)? {
            Some(stored) if stored.settings == settings => stored,
            Some(Manifest {
                data,
                settings: Settings { repeats, seed, functions_only, .. },
                ..
            }) => {
                let route = if functions_only { " --route function" } else { "" };
                return refuse(format!(
                    "{} holds an audit of other data or with other settings ({data} as it was, \
                     --repeats {repeats} --seed {seed}{route}); choose another --out",
                    path.display()
                ));
            }
            None => {
                let lines: String = samples
                    .iter()
                    .map(|sample| format!("{}\n", serde_json::json!(sample)))
                    .collect();
                let file = path.join("samples.jsonl");
                if std::fs::read(&file).is_ok_and(|there| there != lines.as_bytes()) {
                    return refuse(format!(
                        "that would overwrite {}; choose another --out",
                        file.display()
                    ));
                }
                write_atomically(&file, Durability::Synced, |out| out.write_all(lines.as_bytes()))?;
                let flawlab = env!("CARGO_PKG_VERSION").into();
                Manifest {
                    format: FORMAT,
                    flawlab,
                    data: data.into(),
                    settings,
                    ..Manifest::default()
                }
            }
        };
        manifest.format = FORMAT;
        manifest.budget = budget(manifest.budget);
        manifest.cases.extend(cases);
        write_manifest(&path.join(MANIFEST), &manifest)?;
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let Some(manifest) = read_manifest::<Manifest>(&path.join(MANIFEST), FORMAT)? else {
            return refuse(format!(
                "{} is no audit's folder: it has no {MANIFEST}",
                path.display()
            ));
        };
        let mut samples = Vec::new();
        let damaged = read_logs(path, "samples.jsonl", |sample: Sample| samples.push(sample))?;
        let rows: HashMap<_, _> =
            samples.iter().enumerate().map(|(row, own)| (own.id.clone(), row)).collect();
        let lost = manifest
            .cases
            .iter()
            .find(|id| !rows.contains_key(*id))
            .map(|id| format!("it lacks {id}"));
        if let Some(cause) = damaged.into_iter().next().or(lost) {
            return Err(StoreError::Damaged { path: path.join("samples.jsonl"), cause }.into());
        }
        let fixes = flawlab_core::pairs(&samples).into_iter().collect();
        Ok(Self { path: path.to_owned(), manifest, samples, rows, fixes })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn data(&self) -> &str {
        &self.manifest.data
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.manifest.settings
    }

    pub(crate) fn budget(&self) -> Budget {
        self.manifest.budget
    }

    /// The whole data set, with its original labels.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// In the data set's order.
    pub fn ids(&self) -> Vec<&str> {
        let ids = self.samples.iter().map(|sample| sample.id.as_str());
        ids.filter(|id| self.manifest.cases.contains(*id)).collect()
    }

    /// As it is stored now.
    pub fn case(&self, id: &str) -> Result<Case<'_>> {
        let Some(&row) = self.rows.get(id).filter(|_| self.manifest.cases.contains(id)) else {
            return refuse(format!("this audit has no case {id:?}"));
        };
        let mut sample = self.samples[row].clone();
        sample.fixed =
            sample.fixed.or_else(|| Some(self.samples[*self.fixes.get(&row)?].code.clone()));
        sample.repo =
            sample.repo.filter(|_| !self.settings().functions_only).map(|repo| self.locate(repo));
        Case::load(self, sample, self.path.join("cases").join(folder_name(id)))
    }

    /// A folder is found from here or from the data set, and stored so that it is found from anywhere.
    fn locate(&self, repo: String) -> String {
        let data = Path::new(self.data());
        let places = [Path::new(""), data.parent().unwrap_or(data)].map(|base| base.join(&repo));
        let found = places.iter().find_map(|place| place.canonicalize().ok());
        found.map_or(repo, |path| path.display().to_string())
    }
}

/// Ids are any text, and some file systems ignore case.
pub(crate) fn folder_name(id: &str) -> String {
    let plain =
        id.chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
    format!("{}-{}", String::from_iter(plain).trim_start_matches('-'), &seed::short_hash(id)[..8])
}
