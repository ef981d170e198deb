//! A run on disk.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use flawlab_core::probe::{self, Fit, SAVED, SavedProbe};
use flawlab_core::run::{
    Call, Case, FORMAT, Manifest, Missing, Protocol, Record, Run, Settings, Warning,
};
use flawlab_core::{Outcome, seed};
use flawlab_store::{
    Durability, Lock, Log, SizeLimit, StoreError, read_bounded, read_logs, read_manifest,
    write_atomically, write_manifest,
};

use crate::EvalError;
use crate::recheck::Weights;

const MANIFEST: &str = "manifest.json";
const SAMPLES: &str = "samples.jsonl";
const FIT: &str = "probe-fit.json";
const LOCK: &str = ".lock";
/// Part of the name of a default folder. Raise it when the same settings come to give other answers,
/// through a better reader for example, so that the same command does not find the old ones.
const RULES: &str = "2";
pub const ANSWERS: &str = "answers";
pub const PROMPTS: &str = "prompts";
pub const JUDGEMENTS: &str = "judgements";
pub const STEERING: &str = "steering";

#[derive(Debug)]
pub struct RunFolder {
    path: PathBuf,
}

impl RunFolder {
    /// The folder of a run with these settings, unless the user names one. Each change of a model
    /// behind its name adds a folder with the next number, and this is the latest.
    pub fn default_path(settings: &Settings) -> PathBuf {
        Self::numbered_paths(settings)
            .take_while(|path| path.exists())
            .last()
            .unwrap_or_else(|| Self::first_path(settings))
    }

    /// The default folder for a model that has changed since [`default_path`](Self::default_path)
    /// gave `outdated`.
    pub fn path_after(outdated: &Path, settings: &Settings) -> PathBuf {
        let mut later = Self::numbered_paths(settings).skip_while(|path| path != outdated).skip(1);
        later.next().unwrap_or_else(|| Self::first_path(settings))
    }

    fn numbered_paths(settings: &Settings) -> impl Iterator<Item = PathBuf> {
        let first = Self::first_path(settings);
        (1..u16::MAX).map(move |number| match number {
            1 => first.clone(),
            _ => format!("{}-{number}", first.display()).into(),
        })
    }

    fn first_path(settings: &Settings) -> PathBuf {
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
        set.as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null() && *value != false));
        set.sort_all_objects();
        let hash = seed::hash([RULES, &set.to_string()]);
        Path::new("flawlab-runs").join(format!("{task}-{model}-{}", &hash[..10]))
    }

    pub fn existing(path: &Path) -> Self {
        Self { path: path.to_owned() }
    }

    /// Starts the run, or joins the one that is there if it has the same settings.
    pub fn start(path: &Path, manifest: &Manifest, cases: &[Case]) -> Result<Self, EvalError> {
        let folder = Self::existing(path);
        folder.refuse_foreign_files()?;
        fs::create_dir_all(path).map_err(StoreError::writing(path))?;
        let _lock = folder.lock()?;
        match read_manifest::<Manifest>(&path.join(MANIFEST), FORMAT)? {
            Some(found) if found.settings != manifest.settings => {
                return Err(EvalError::Usage(format!(
                    "{} holds a run with other settings ({}); choose another --out, or repeat those settings",
                    path.display(),
                    differing(&found.settings, &manifest.settings).join(", ")
                )));
            }
            Some(_) => {}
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
    fn refuse_foreign_files(&self) -> Result<(), EvalError> {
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
            Some(name) => Err(EvalError::Usage(format!(
                "{} is not a run, but holds {name}; choose another --out",
                self.path.display()
            ))),
            None => Ok(()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn lock(&self) -> Result<Lock, StoreError> {
        Lock::acquire(&self.path.join(LOCK))
    }

    pub(crate) fn log(&self, stem: &str) -> Log {
        Log::new(&self.path, stem)
    }

    fn update_manifest(&self, change: impl FnOnce(&mut Manifest)) -> Result<(), StoreError> {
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

    pub(crate) fn note_weights(&self, model: &str, weights: Weights) -> Result<(), StoreError> {
        if weights.is_empty() {
            return Ok(());
        }
        self.update_manifest(|manifest| drop(manifest.weights.insert(model.to_owned(), weights)))
    }

    /// Tells this run from one that is later made at the same path. All its shards get the same.
    pub(crate) fn tag(&self) -> Result<String, StoreError> {
        let path = self.path.join(SAMPLES);
        let written = fs::metadata(&path).and_then(|file| file.modified());
        Ok(seed::short_hash(&format!("{:?}", written.map_err(StoreError::reading(&path))?)))
    }

    /// Whether `path` is the folder of a run.
    pub(crate) fn is_at(path: &Path) -> bool {
        [MANIFEST, SAMPLES, LOCK].iter().all(|name| path.join(name).exists())
    }

    /// Adds to what the manifest says about how a model was called.
    pub(crate) fn note_call(&self, call: Call) -> Result<(), StoreError> {
        self.update_manifest(|manifest| {
            let Some(known) = manifest.calls.iter_mut().find(|known| known.key == call.key) else {
                return manifest.calls.push(call);
            };
            let (known, new) = (&mut known.observed, call.observed);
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
    pub(crate) fn keep_fit(&self, saved: &SavedProbe, fit: &Fit) -> Result<(), StoreError> {
        write_manifest(&self.path.join(SAVED), saved)?;
        write_manifest(&self.path.join(FIT), fit)
    }

    /// `None` unless this is a run of `probe`, or holds the file of one.
    pub fn saved_probe(&self) -> Result<Option<SavedProbe>, StoreError> {
        read_manifest(&self.path.join(SAVED), probe::FORMAT)
    }

    /// All but the prompts.
    pub fn load(&self) -> Result<Run, EvalError> {
        let name = self.path.display().to_string();
        let not_a_run = || EvalError::Usage(format!("{name} is not a run: it has no {MANIFEST}"));
        let mut manifest: Manifest =
            read_manifest(&self.path.join(MANIFEST), FORMAT)?.ok_or_else(not_a_run)?;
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
                    damaged.extend(read_logs(&self.path, STEERING, |own| run.steered.push(own))?);
                }
                Ok(damaged)
            },
        );
        run.cases = cases?;
        if let damaged @ [first, ..] = &damaged?[..] {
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
        cases.map_err(|cause| StoreError::Damaged { path, cause: cause.to_string() })
    }

    pub fn load_prompts(&self, run: &mut Run) -> Result<(), StoreError> {
        read_logs(&self.path, PROMPTS, |prompt| run.prompts.push(prompt)).map(drop)
    }
}

/// The names of the settings that differ.
fn differing(a: &Settings, b: &Settings) -> Vec<String> {
    let [a, b] = [a, b].map(|settings| serde_json::to_value(settings).unwrap_or_default());
    let names: BTreeSet<_> =
        [&a, &b].into_iter().filter_map(|own| own.as_object()).flat_map(|own| own.keys()).collect();
    names.into_iter().filter(|name| a[name] != b[name]).map(|name| name.replace('_', " ")).collect()
}

fn keep_answers_that_count(run: &mut Run) {
    let counts = earliest(run.records.iter().map(|record| (record.place(), record)));
    retain_marked(&mut run.records, counts);

    // Where one name stood for several judges, it stands for the latest.
    run.judgements.sort_by_key(|judged| judged.record.time);
    let latest: HashMap<_, _> = run
        .judgements
        .iter()
        .map(|judged| (judged.judge.clone(), judged.identity.clone()))
        .collect();
    run.judgements.retain(|judged| latest[&judged.judge] == judged.identity);
    let counts = earliest(
        run.judgements
            .iter()
            .map(|judged| ((&judged.judge, judged.record.place()), &judged.record)),
    );
    retain_marked(&mut run.judgements, counts);
}

/// For each record, whether it is the earliest in its place that is not an error, or else the
/// earliest error.
fn earliest<'a, K: Hash + Eq>(
    records: impl ExactSizeIterator<Item = (K, &'a Record)>,
) -> Vec<bool> {
    let mut counts = vec![false; records.len()];
    let mut best = HashMap::with_capacity(records.len());
    for (position, (place, record)) in records.enumerate() {
        let rank =
            (record.answer.outcome == Outcome::Error, record.time.unwrap_or(u64::MAX), position);
        match best.entry(place) {
            Entry::Occupied(mut known) => drop(known.insert(rank.min(*known.get()))),
            Entry::Vacant(place) => drop(place.insert(rank)),
        }
    }
    best.into_values().for_each(|(.., position)| counts[position] = true);
    counts
}

fn retain_marked<T>(items: &mut Vec<T>, marks: Vec<bool>) {
    let mut marks = marks.into_iter();
    items.retain(|_| marks.next().unwrap_or(false));
}

/// Joins the folders that hold parts of one run. Two whole runs with the same settings stay two.
pub fn merge_shards(runs: Vec<Run>) -> Vec<Run> {
    let is_partial = |run: &Run| {
        let asked: usize =
            run.manifest.series.iter().map(|series| run.cases_for(series.key.task).count()).sum();
        let answered =
            run.records.iter().filter(|record| record.answer.outcome != Outcome::Error).count();
        answered < asked * run.manifest.settings.repeats as usize
    };
    let mut merged: Vec<Run> = Vec::new();
    for run in runs {
        let belongs = |whole: &&mut Run| {
            let has_other_weights = whole.manifest.weights.iter().any(|(model, weights)| {
                run.manifest.weights.get(model).is_some_and(|other| other != weights)
            });
            whole.manifest.settings == run.manifest.settings
                && !has_other_weights
                && (whole.name == run.name || is_partial(whole) || is_partial(&run))
        };
        match merged.iter_mut().find(belongs) {
            Some(whole) => {
                whole.records.extend(run.records);
                whole.judgements.extend(run.judgements);
                whole.fit = whole.fit.take().or(run.fit);
                whole.steered.extend(run.steered);
                whole.prompts.extend(run.prompts);
                whole.manifest.calls.extend(run.manifest.calls);
                keep_answers_that_count(whole);
            }
            None => merged.push(run),
        }
    }
    merged
}
