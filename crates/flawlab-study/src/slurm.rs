//! A study's open work as Slurm job arrays: one for each step, and a last job for the report.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use flawlab_store::{Durability, StoreError, read_manifest, write_atomically, write_manifest};
use serde::{Deserialize, Serialize};

use crate::error::{Mistake, StudyError};
use crate::job::{Part, Study, quoted};
use crate::ledger::{Ledger, numbered_folder};

const FORMAT: u32 = 1;
/// Slurm's own default allows indices up to 1000.
const MAX_ARRAY: usize = 1000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Resources {
    /// Options of `sbatch`, without their dashes.
    pub(crate) options: BTreeMap<String, String>,
    /// Shell that runs before the work.
    pub(crate) setup: String,
    pub(crate) max_array: Option<usize>,
    pub(crate) at_once: Option<usize>,
    pub(crate) line: usize,
}

impl Resources {
    pub(crate) fn overlaid(&self, step: &Self) -> Self {
        Self {
            options: self.options.clone().into_iter().chain(step.options.clone()).collect(),
            setup: format!("{}\n{}", self.setup, step.setup).trim().to_owned(),
            max_array: step.max_array.or(self.max_array),
            at_once: step.at_once.or(self.at_once),
            line: if step.line > 0 { step.line } else { self.line },
        }
    }

    fn flags(&self) -> impl Iterator<Item = String> {
        self.options.iter().filter(|(_, value)| *value != "false").map(
            |(key, value)| match &**value {
                "true" => format!("--{key}"),
                _ => format!("--{key}={value}"),
            },
        )
    }
}

/// The plan as it was submitted. Editing the study's file changes no job that is waiting.
#[derive(Serialize, Deserialize)]
pub struct Submission {
    format: u32,
    pub study: Study,
    /// A job and its shard, by the task's number.
    pub tasks: Vec<(usize, Part)>,
}

impl Submission {
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        read_manifest(path, FORMAT)?
            .ok_or_else(|| StoreError::reading(path)(std::io::ErrorKind::NotFound.into()))
    }
}

/// One call of `sbatch`.
#[derive(Serialize)]
pub struct Array {
    pub step: String,
    pub tasks: usize,
    pub script: PathBuf,
    pub options: Vec<String>,
    /// The steps that must end first, however they end.
    pub after: BTreeSet<String>,
    /// Slurm's, once it is submitted.
    pub id: Option<String>,
    #[serde(skip)]
    line: usize,
}

impl std::fmt::Display for Array {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { step, tasks, script, options, .. } = self;
        match &self.id {
            Some(id) => write!(
                out,
                "job {id}: {step}, {tasks} {}",
                if *tasks == 1 { "task" } else { "tasks" }
            ),
            None => {
                write!(out, "sbatch {} {}", quoted(options), quoted(&[script.to_string_lossy()]))
            }
        }?;
        if self.after.is_empty() {
            Ok(())
        } else {
            write!(
                out,
                "  # after {}",
                Vec::from_iter(self.after.iter().map(String::as_str)).join(", ")
            )
        }
    }
}

/// Writes the scripts of all that is not done. `program` must be there on every node.
pub fn prepare(study: Study, program: &Path) -> Result<Vec<Array>, StudyError> {
    let home = std::env::current_dir().map_err(StoreError::reading(Path::new(".")))?;
    let folder = home.join(numbered_folder(&study.out.join("slurm"))?);
    let plan = folder.join("plan.json");
    let [home, program, frozen] =
        [&home, program, &plan].map(|path| quoted(&[path.to_string_lossy()]));
    let mut arrays = Vec::new();
    let mut add = |step: &str, tasks: usize, resources: &Resources, after, work: &str| {
        let script = folder.join(format!("{:02}-{step}.sh", arrays.len() + 1));
        // With `exec`, Slurm's signals reach flawlab, which then stores what it has.
        let text = format!(
            "#!/bin/bash -l\ncd {home} || exit\nexport HF_HUB_OFFLINE=1\n{}\nexec {program} study {frozen} {work}\n",
            resources.setup
        );
        write_atomically(&script, Durability::Synced, |out| out.write_all(text.as_bytes()))?;
        let throttle = resources.at_once.map_or(String::new(), |most| format!("%{most}"));
        let mut options = vec![
            format!("--job-name=flawlab-{step}"),
            format!("--array=0-{}{throttle}", tasks - 1),
            format!("--chdir={}", folder.display()),
            format!("--output={step}-%A_%a.log"),
            "--open-mode=append".into(),
        ];
        options.extend(resources.flags());
        arrays.push(Array {
            step: step.into(),
            tasks,
            script,
            options,
            after,
            id: None,
            line: resources.line.max(1),
        });
        Ok::<_, StoreError>(())
    };

    let (mut tasks, mut submitted) = (Vec::new(), BTreeSet::new());
    for step in Vec::from_iter(study.jobs.iter().enumerate()).chunk_by(|a, b| a.1.step == b.1.step)
    {
        let parts = step.iter().flat_map(|&(at, job)| {
            Ledger(&study).open_parts(job).into_iter().map(move |part| (at, part))
        });
        let (job, parts) = (step[0].1, Vec::from_iter(parts));
        for chunk in parts.chunks(job.slurm.max_array.unwrap_or(MAX_ARRAY)) {
            let needs = chunk
                .iter()
                .flat_map(|&(at, _)| &study.jobs[at].needs)
                .map(|&need| &study.jobs[need].step);
            let after = needs.filter(|step| submitted.contains(*step)).cloned().collect();
            let work = format!("--work $(({} + SLURM_ARRAY_TASK_ID))", tasks.len());
            add(&job.step, chunk.len(), &job.slurm, after, &work)?;
            tasks.extend(chunk);
            submitted.insert(job.step.clone());
        }
    }
    // No step's name holds a dot.
    add("study.report", 1, &study.slurm, submitted, "--work report")?;
    write_manifest(&plan, &Submission { format: FORMAT, study, tasks })?;
    Ok(arrays)
}

/// Slurm first checks every request, so that a wrong one submits nothing.
pub fn submit(arrays: &mut [Array]) -> Result<(), StudyError> {
    for array in &*arrays {
        sbatch(array, &["--test-only".into()])?.map_err(|why| {
            Mistake::new(array.line, format!("Slurm refuses the step `{}`: {why}", array.step))
        })?;
    }
    for at in 0..arrays.len() {
        let ids = |wanted: &dyn Fn(&Array) -> bool| {
            Vec::from_iter(
                arrays.iter().filter(|own| wanted(own)).filter_map(|own| own.id.as_deref()),
            )
        };
        let earlier = ids(&|own| arrays[at].after.contains(&own.step));
        let mut more = vec!["--parsable".to_owned()];
        more.extend(
            (!earlier.is_empty()).then(|| format!("--dependency=afterany:{}", earlier.join(":"))),
        );
        let printed = sbatch(&arrays[at], &more)?.map_err(|why| {
            let begun = ids(&|_| true).join(", ");
            let begun = if begun.is_empty() {
                begun
            } else {
                format!("\nThe jobs {begun} were submitted, and will run.")
            };
            StudyError::Slurm(format!(
                "Slurm did not take the step `{}`: {why}{begun}",
                arrays[at].step
            ))
        })?;
        // A federation adds `;cluster`.
        arrays[at].id =
            printed.lines().last().and_then(|line| line.split(';').next()).map(str::to_owned);
    }
    Ok(())
}

/// What it printed, or why it refused.
fn sbatch(array: &Array, more: &[String]) -> Result<Result<String, String>, StudyError> {
    let mut command = Command::new("sbatch");
    command.args(&array.options).args(more).arg(&array.script).stdin(Stdio::null());
    let output = command.output().map_err(|cause| {
        StudyError::Slurm(format!(
            "cannot run sbatch: {cause}. --slurm is for a cluster's login node"
        ))
    })?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
}
