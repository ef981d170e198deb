//! A study's open work as Slurm job arrays: one for each step, and a last job for the report.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use flawlab_core::counted;
use flawlab_store::{Durability, StoreError, read_manifest, write_atomically, write_manifest};
use serde::{Deserialize, Serialize};

use crate::error::{Problem, StudyError};
use crate::job::{Job, Part, Study, quoted};
use crate::ledger::{Ledger, numbered_folder};
use crate::resources::SlurmSettings;

const FORMAT: u32 = 1;
/// Slurm's own default allows indices up to 1000.
const MAX_ARRAY: usize = 1000;
/// The last script passes this to `--work`, where the others pass a task's number.
pub const REPORT_TASK: &str = "report";

/// The plan as it was submitted. Editing the study's file changes no job that is waiting.
#[derive(Serialize, Deserialize)]
pub struct Submission {
    format: u32,
    pub study: Study,
    /// The index of a job and its shard, by the task's number.
    tasks: Vec<(usize, Part)>,
}

impl Submission {
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        read_manifest(path, FORMAT)?
            .ok_or_else(|| StoreError::reading(path)(std::io::ErrorKind::NotFound.into()))
    }

    /// The job and the shard that the task with this number does.
    pub fn task(&self, number: usize) -> Option<(&Job, Part)> {
        let &(job, part) = self.tasks.get(number)?;
        Some((self.study.jobs.get(job)?, part))
    }
}

/// One call of `sbatch`.
#[derive(Serialize)]
pub struct JobArray {
    pub step: String,
    pub tasks: usize,
    pub script: PathBuf,
    pub options: Vec<String>,
    /// The steps that must end first, however they end.
    pub after: BTreeSet<String>,
    /// The id that Slurm gave it, once it is submitted.
    pub id: Option<String>,
    /// Where the study's file gives its options.
    #[serde(skip)]
    line: usize,
}

impl fmt::Display for JobArray {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.id {
            Some(id) => write!(out, "job {id}: {}, {}", self.step, counted(self.tasks, "task"))?,
            None => write!(out, "sbatch {} {}", quoted(&self.options), quoted_path(&self.script))?,
        }
        if !self.after.is_empty() {
            let steps = Vec::from_iter(self.after.iter().map(String::as_str));
            write!(out, "  # after {}", steps.join(", "))?;
        }
        Ok(())
    }
}

fn quoted_path(path: &Path) -> String {
    quoted(&[path.to_string_lossy()])
}

/// Writes the scripts of one submission into its folder.
struct ScriptWriter<'a> {
    /// The folder of the study's file.
    home: PathBuf,
    folder: PathBuf,
    program: &'a Path,
    arrays: Vec<JobArray>,
}

impl ScriptWriter<'_> {
    fn plan_path(&self) -> PathBuf {
        self.folder.join("plan.json")
    }

    /// `work` is the shell's word for what each task passes to `--work`.
    fn add(
        &mut self,
        step: &str,
        tasks: usize,
        slurm: &SlurmSettings,
        after: BTreeSet<String>,
        work: &str,
    ) -> Result<(), StoreError> {
        let script = self.folder.join(format!("{:02}-{step}.sh", self.arrays.len() + 1));
        // With `exec`, Slurm's signals reach flawlab, which then stores what it has.
        let text = format!(
            "#!/bin/bash -l\ncd {} || exit\nexport HF_HUB_OFFLINE=1\n{}\n\
             exec {} study {} --work {work}\n",
            quoted_path(&self.home),
            slurm.setup,
            quoted_path(self.program),
            quoted_path(&self.plan_path()),
        );
        write_atomically(&script, Durability::Synced, |out| out.write_all(text.as_bytes()))?;
        let throttle = slurm.at_once.map_or(String::new(), |most| format!("%{most}"));
        let mut options = vec![
            format!("--job-name=flawlab-{step}"),
            format!("--array=0-{}{throttle}", tasks - 1),
            format!("--chdir={}", self.folder.display()),
            format!("--output={step}-%A_%a.log"),
            "--open-mode=append".into(),
        ];
        options.extend(slurm.flags());
        let (step, line) = (step.to_owned(), slurm.line.max(1));
        self.arrays.push(JobArray { step, tasks, script, options, after, id: None, line });
        Ok(())
    }
}

/// Writes the scripts of all that is not done. `program` must be there on every node.
pub fn prepare(study: Study, program: &Path) -> Result<Vec<JobArray>, StoreError> {
    let home = std::env::current_dir().map_err(StoreError::reading(Path::new(".")))?;
    let folder = home.join(numbered_folder(&study.out.join("slurm"))?);
    let mut scripts = ScriptWriter { home, folder, program, arrays: Vec::new() };

    let mut tasks = Vec::new();
    for (index, job) in study.jobs.iter().enumerate() {
        tasks.extend(Ledger::new(&study).open_parts(job).into_iter().map(|part| (index, part)));
    }
    let job_of = |&(index, _): &(usize, Part)| &study.jobs[index];
    let (mut first_task, mut submitted) = (0, BTreeSet::new());
    for step_tasks in tasks.chunk_by(|one, next| job_of(one).step == job_of(next).step) {
        let Job { step, slurm, .. } = job_of(&step_tasks[0]);
        for array in step_tasks.chunks(slurm.max_array.unwrap_or(MAX_ARRAY)) {
            let needs = array.iter().flat_map(|task| &job_of(task).needs);
            let needed_steps = needs.map(|&need| &study.jobs[need].step);
            let after = needed_steps.filter(|step| submitted.contains(*step)).cloned().collect();
            let work = format!("$(({first_task} + SLURM_ARRAY_TASK_ID))");
            scripts.add(step, array.len(), slurm, after, &work)?;
            first_task += array.len();
        }
        submitted.insert(step.clone());
    }
    // No step's name holds a dot.
    scripts.add("study.report", 1, &study.slurm, submitted, REPORT_TASK)?;
    write_manifest(&scripts.plan_path(), &Submission { format: FORMAT, study, tasks })?;
    Ok(scripts.arrays)
}

/// Submits the arrays, and notes their ids. Slurm first checks them all, so that a wrong one submits
/// nothing.
pub fn submit(arrays: &mut [JobArray]) -> Result<(), StudyError> {
    for array in &*arrays {
        if let SbatchReply::Refused { reason } = sbatch(array, &["--test-only".into()])? {
            let problem = Problem::RefusedBySlurm { step: array.step.clone(), reason };
            return Err(problem.on(array.line).into());
        }
    }
    for index in 0..arrays.len() {
        let (earlier, array) = (&arrays[..index], &arrays[index]);
        let awaited = ids(earlier.iter().filter(|other| array.after.contains(&other.step)));
        let mut options = vec!["--parsable".to_owned()];
        if !awaited.is_empty() {
            options.push(format!("--dependency=afterany:{}", awaited.join(":")));
        }
        match sbatch(array, &options)? {
            SbatchReply::Accepted { printed } => {
                // A federation adds `;cluster`.
                let id = printed.lines().last().and_then(|line| line.split(';').next());
                arrays[index].id = id.map(str::to_owned);
            }
            SbatchReply::Refused { reason } => {
                let (step, submitted) = (array.step.clone(), ids(earlier.iter()));
                return Err(StudyError::NotSubmitted { step, reason, submitted });
            }
        }
    }
    Ok(())
}

fn ids<'a>(arrays: impl Iterator<Item = &'a JobArray>) -> Vec<String> {
    arrays.filter_map(|array| array.id.clone()).collect()
}

enum SbatchReply {
    Accepted { printed: String },
    Refused { reason: String },
}

fn sbatch(array: &JobArray, more_options: &[String]) -> Result<SbatchReply, StudyError> {
    // The step's own options are not logged, since `--export` may hold a key.
    tracing::info!("running sbatch {} for {}", more_options.join(" "), array.script.display());
    let mut command = Command::new("sbatch");
    command.args(&array.options).args(more_options).arg(&array.script).stdin(Stdio::null());
    let output = command.output().map_err(StudyError::NoSbatch)?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    Ok(if output.status.success() {
        SbatchReply::Accepted { printed: text(&output.stdout) }
    } else {
        SbatchReply::Refused { reason: text(&output.stderr) }
    })
}
