//! A run on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::format::{Call, Case, FORMAT, Manifest, Run, Warning};
use crate::probe::{self, Fit, SAVED, SavedProbe};
use crate::settings::{Missing, Protocol, RunSettings};
use crate::shard::Shard;
use flawlab_core::{Usage, seed};
use flawlab_store::{
    Durability, Lock, SizeLimit, StoreError, read_bounded, read_logs, read_manifest,
    write_atomically, write_manifest,
};

use crate::error::RunError;
use crate::merge::keep_answers_that_count;

const MANIFEST: &str = "manifest.json";
const SAMPLES: &str = "samples.jsonl";
const FIT: &str = "probe-fit.json";
const LOCK: &str = ".lock";
/// This is part of the name of a default folder. Raise it when the same settings come to give other answers,
/// through a better reader for example, so that the same command does not find the old ones.
const RULES: &str = "2";
/// How the names of the logs of answers, prompts, judgements, steered scores and tests start.
pub const ANSWERS: &str = "answers";
pub const PROMPTS: &str = "prompts";
pub const JUDGEMENTS: &str = "judgements";
pub const STEERING: &str = "steering";
pub const TESTS: &str = "tests";

/// The folder that holds one run. Several processes may write to it at once.
#[derive(Debug)]
pub struct RunFolder {
    path: PathBuf,
}

impl RunFolder {
    /// The folder of a run with these settings, unless the user names one. Each change of a model
    /// behind its name adds a folder with the next number, and this is the latest.
    pub fn default_path(settings: &RunSettings) -> PathBuf {
        Self::numbered_paths(settings)
            .take_while(|path| path.exists())
            .last()
            .unwrap_or_else(|| Self::first_path(settings))
    }

    /// The default folder for a model that has changed since [`default_path`](Self::default_path)
    /// gave `outdated`.
    pub fn path_after(outdated: &Path, settings: &RunSettings) -> PathBuf {
        let mut later = Self::numbered_paths(settings).skip_while(|path| path != outdated).skip(1);
        later.next().unwrap_or_else(|| Self::first_path(settings))
    }

    pub(crate) fn numbered_paths(settings: &RunSettings) -> impl Iterator<Item = PathBuf> {
        let first = Self::first_path(settings);
        (1..u16::MAX).map(move |number| match number {
            1 => first.clone(),
            _ => format!("{}-{number}", first.display()).into(),
        })
    }

    pub(crate) fn first_path(settings: &RunSettings) -> PathBuf {
        let task = match settings.tasks[..] {
            _ if settings.probe.is_some() => "probe",
            [task] => task.name(),
            _ => "all",
        };
        let model = settings
            .models
            .first()
            .map_or("", |model| model.name.split("@http").next().unwrap_or_default());
        let model = model.rsplit(['/', ':']).find(|part| !part.is_empty()).unwrap_or_default();
        let model: String = model
            .chars()
            .take(40)
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
            .collect();
        // Settings that are not set stay out of the hash, so that adding one renames no run.
        let mut set = serde_json::to_value(settings).unwrap_or_default();
        if let Some(fields) = set.as_object_mut() {
            fields.retain(|_, value| !value.is_null() && *value != false);
        }
        set.sort_all_objects();
        let hash = seed::hash([RULES, &set.to_string()]);
        Path::new("flawlab-runs").join(format!("{task}-{model}-{}", &hash[..10]))
    }

    /// The folder at `path`, which is not looked at yet.
    pub fn existing(path: &Path) -> Self {
        Self { path: path.to_owned() }
    }

    /// Starts the run, or joins the one that is there if it has the same settings.
    pub fn start(path: &Path, manifest: &Manifest, cases: &[Case]) -> Result<Self, RunError> {
        let folder = Self::existing(path);
        folder.refuse_foreign_files()?;
        fs::create_dir_all(path).map_err(StoreError::writing(path))?;
        let _lock = folder.lock()?;
        match read_manifest::<Manifest>(&path.join(MANIFEST), FORMAT)? {
            Some(found) => refuse_other_settings(path, &found.settings, &manifest.settings)?,
            None => {
                // The manifest comes last: once it is there, so are the samples.
                write_atomically(&path.join(SAMPLES), Durability::Synced, |out| {
                    cases.iter().try_for_each(|case| {
                        serde_json::to_writer(&mut *out, case)?;
                        out.write_all(b"\n")
                    })
                })?;
                write_manifest(&path.join(MANIFEST), manifest)?;
            }
        }
        Ok(folder)
    }

    /// A user's own `samples.jsonl` must not be overwritten, nor their answers read as the run's.
    fn refuse_foreign_files(&self) -> Result<(), RunError> {
        let is_clash = |name: &String| {
            [SAMPLES, SAVED, FIT].contains(&name.as_str())
                || name.ends_with(".jsonl")
                    && [ANSWERS, PROMPTS, JUDGEMENTS, STEERING]
                        .iter()
                        .any(|stem| name.starts_with(stem))
        };
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let clash = entries.filter_map(|entry| entry.file_name().into_string().ok()).find(is_clash);
        // A run that was killed before it wrote its manifest has its lock file, and no answers yet.
        let is_ours = |name: &str| {
            self.path.join(MANIFEST).exists() || name == SAMPLES && self.path.join(LOCK).exists()
        };
        match clash.filter(|name| !is_ours(name)) {
            Some(file) => Err(RunError::ForeignFile { path: self.path.clone(), file }),
            None => Ok(()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn lock(&self) -> Result<Lock, StoreError> {
        Lock::acquire(&self.path.join(LOCK))
    }

    pub(crate) fn update_manifest(
        &self,
        change: impl FnOnce(&mut Manifest),
    ) -> Result<(), StoreError> {
        let (_lock, path) = (self.lock()?, self.path.join(MANIFEST));
        let missing = || StoreError::reading(&path)(std::io::ErrorKind::NotFound.into());
        let before: Manifest = read_manifest(&path, FORMAT)?.ok_or_else(missing)?;
        let mut manifest = before.clone();
        change(&mut manifest);
        if manifest == before { Ok(()) } else { write_manifest(&path, &manifest) }
    }

    /// Sets how `report` scores the run unless told otherwise.
    pub fn set_protocol(&self, protocol: &Protocol) -> Result<(), StoreError> {
        self.update_manifest(|manifest| {
            manifest.protocol = protocol.clone();
            manifest.drop_was_chosen = protocol.missing == Missing::Drop;
        })
    }

    /// Takes over the names and origins of a plan for this run. A model that it does not name keeps
    /// its name.
    pub fn describe(&self, planned: &Manifest) -> Result<(), StoreError> {
        self.update_manifest(|manifest| {
            manifest.names.extend(planned.names.clone());
            manifest.origins = planned.origins.clone();
        })
    }

    /// Reads the run at `path`, if there is one. One with other `settings` is an error, as it is for
    /// [`start`](Self::start). Nothing is written.
    pub fn peek(path: &Path, settings: &RunSettings) -> Result<Option<Run>, RunError> {
        let Some(found) = read_manifest::<Manifest>(&path.join(MANIFEST), FORMAT)? else {
            return Ok(None);
        };
        refuse_other_settings(path, &found.settings, settings)?;
        Self::existing(path).load().map(Some)
    }

    /// Records what stands behind a model's name, if anything is known.
    pub fn note_weights(
        &self,
        model: &str,
        weights: BTreeMap<String, String>,
    ) -> Result<(), StoreError> {
        if weights.is_empty() {
            return Ok(());
        }
        self.update_manifest(|manifest| {
            manifest.weights.insert(model.to_owned(), weights);
        })
    }

    /// Records all that `--max-cost` has counted for a model in one shard.
    pub fn note_charged(&self, shard: Shard, model: &str, usage: Usage) -> Result<(), StoreError> {
        self.update_manifest(|manifest| {
            manifest.charged.entry(shard.to_string()).or_default().insert(model.to_owned(), usage);
        })
    }

    /// Tells this run from one that is later made at the same path. All its shards get the same.
    pub fn tag(&self) -> Result<String, StoreError> {
        let path = self.path.join(SAMPLES);
        let written = fs::metadata(&path).and_then(|file| file.modified());
        Ok(seed::short_hash(&format!("{:?}", written.map_err(StoreError::reading(&path))?)))
    }

    /// Whether `path` is the folder of a run.
    pub fn is_at(path: &Path) -> bool {
        [MANIFEST, SAMPLES, LOCK].iter().all(|name| path.join(name).exists())
    }

    /// Adds to what the manifest says about how a model was called.
    pub fn note_call(&self, call: Call) -> Result<(), StoreError> {
        self.update_manifest(|manifest| {
            let Some(known) = manifest.calls.iter_mut().find(|known| known.key == call.key) else {
                return manifest.calls.push(call);
            };
            let (known, new) = (&mut known.observed, call.observed);
            known.scores_are_confidences |= new.scores_are_confidences;
            if !new.sent.is_empty() {
                known.sent = new.sent;
            }
            for (list, more) in [
                (&mut known.dropped, new.dropped),
                (&mut known.served_by, new.served_by),
                (&mut known.fingerprints, new.fingerprints),
                (&mut known.routes, new.routes),
                (&mut known.providers, new.providers),
                (&mut known.warnings, new.warnings),
            ] {
                list.extend(more);
                list.sort();
                list.dedup();
            }
        })
    }

    /// The fit comes last: once it is there, so is the probe.
    pub fn keep_fit(&self, saved: &SavedProbe, fit: &Fit) -> Result<(), StoreError> {
        write_manifest(&self.path.join(SAVED), saved)?;
        write_manifest(&self.path.join(FIT), fit)
    }

    /// `None` unless this is a run of `probe`, or holds the file of one.
    pub fn saved_probe(&self) -> Result<Option<SavedProbe>, StoreError> {
        read_manifest(&self.path.join(SAVED), probe::FORMAT)
    }

    pub(crate) fn manifest(&self) -> Result<Manifest, RunError> {
        let found = read_manifest(&self.path.join(MANIFEST), FORMAT)?;
        found.ok_or_else(|| RunError::NoManifest { path: self.path.clone() })
    }

    /// Reads the whole run but for its prompts.
    pub fn load(&self) -> Result<Run, RunError> {
        let name = self.path.display().to_string();
        let mut manifest = self.manifest()?;
        if manifest.protocol.missing == Missing::Drop && !manifest.drop_was_chosen {
            manifest.protocol.missing = Missing::default();
        }
        let mut run = Run { name, manifest, ..Run::default() };
        let (cases, damaged) = rayon::join(
            || self.read_cases(),
            || -> Result<_, StoreError> {
                let mut damaged =
                    read_logs(&self.path, ANSWERS, |record| run.records.push(record))?;
                damaged.extend(read_logs(&self.path, JUDGEMENTS, |judgement| {
                    run.judgements.push(judgement)
                })?);
                if run.manifest.settings.probe.is_some() {
                    run.fit = read_manifest(&self.path.join(FIT), probe::FORMAT)?;
                    damaged.extend(read_logs(&self.path, STEERING, |steered| {
                        run.steered.push(steered)
                    })?);
                }
                Ok(damaged)
            },
        );
        run.cases = cases?;
        let mut damaged = damaged?;
        // Any other run may share its folder with a user's own `tests.jsonl`.
        if run.has_tests() {
            damaged.extend(read_logs(&self.path, TESTS, |entry| run.tests.add(entry))?);
        }
        if let damaged @ [first, ..] = &damaged[..] {
            let text =
                format!("Damaged lines in the run were skipped: {}, first {first}.", damaged.len());
            run.manifest.warnings.push(Warning::general(text));
        }
        keep_answers_that_count(&mut run);
        Ok(run)
    }

    fn read_cases(&self) -> Result<Vec<Case>, StoreError> {
        let path = self.path.join(SAMPLES);
        let bytes = read_bounded(&path, SizeLimit::BULK)?;
        let cases: Result<Vec<_>, _> =
            serde_json::Deserializer::from_slice(&bytes).into_iter().collect();
        cases.map_err(|cause| StoreError::damaged(&path, cause))
    }

    /// Adds the prompts to a run that was loaded from this folder.
    pub fn load_prompts(&self, run: &mut Run) -> Result<(), StoreError> {
        read_logs(&self.path, PROMPTS, |prompt| run.prompts.push(prompt)).map(drop)
    }
}

fn refuse_other_settings(
    path: &Path,
    found: &RunSettings,
    wanted: &RunSettings,
) -> Result<(), RunError> {
    if found == wanted {
        return Ok(());
    }
    Err(RunError::OtherSettings { path: path.to_owned(), differing: differing(found, wanted) })
}

/// The names of the settings that differ.
fn differing(a: &RunSettings, b: &RunSettings) -> Vec<String> {
    let fields = |settings| match serde_json::to_value(settings) {
        Ok(serde_json::Value::Object(fields)) => fields,
        _ => serde_json::Map::new(),
    };
    let (a, b) = (fields(a), fields(b));
    let names: BTreeSet<_> = a.keys().chain(b.keys()).collect();
    let differs = |name: &&String| a.get(*name) != b.get(*name);
    names.into_iter().filter(differs).map(|name| name.replace('_', " ")).collect()
}
