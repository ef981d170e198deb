//! A lab whose flawlab has PyTorch.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};

use serde_json::Value;

use crate::lab::*;
pub use crate::planted_data::{tiny_base, train};

/// Flags for a short training run.
pub const QUICK: &str = "--epochs 1 --limit 16 --learning-rate 0.01";
/// Flags for a short evaluation.
pub const FEW: &str = "eval --data data.jsonl --resamples 100 --limit 8";

/// The interpreter that `scripts/test` installs.
pub fn python() -> String {
    fixture("../../.tools/torch/bin/python")
}

pub fn helper_script(name: &str) -> String {
    fixture(&format!("../flawlab-torch/tests/{name}"))
}

impl Lab {
    /// A command whose worker is started by the shell's `line`, to which its script is appended.
    /// The lab's `workers` gets the id of each worker.
    pub fn with_worker(&self, line: &str, arguments: &str) -> Command {
        self.write_program("python", &format!("echo $$ >>workers\nexec {line} \"$@\""));
        let mut command = self.command(arguments);
        // One thread gives the same sums on every run, and tests run side by side.
        command.env("FLAWLAB_PYTHON", self.path("python")).env("OMP_NUM_THREADS", "1");
        command.env("TMPDIR", self.path(""));
        command
    }

    pub fn torch_command(&self, arguments: &str) -> Command {
        self.with_worker(&format!("'{}'", python()), arguments)
    }

    pub fn torch(&self, arguments: &str) -> Ran {
        self.torch_command(arguments).output().unwrap().into()
    }

    pub fn write_program(&self, name: &str, script: &str) {
        // A file that this process had open for writing could be busy when another thread starts it.
        let written = Command::new("sh")
            .args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\""])
            .arg(self.path(name))
            .arg(script)
            .status();
        assert!(written.unwrap().success());
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Makes tiny random checkpoints, each in a folder that is named after its architecture.
    pub fn make_checkpoints(&self, names: &[&str]) {
        let arguments = [helper_script("tiny_checkpoints.py"), tiny_base("tiny-llama")];
        let made = Command::new(python()).args(arguments).arg(self.path("")).args(names).output();
        Ran::from(made.unwrap()).exits(0);
    }

    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The loss and the gradient norm of each step of a training, and then each validation loss.
    pub fn losses(&self, model: &str) -> Vec<f64> {
        let table = self.read(&format!("{model}/loss.csv"));
        let cells = table.lines().skip(1).flat_map(|row| row.split(',').skip(1));
        let record = self.read_json(&format!("{model}/flawlab.json"));
        let epochs = record["epochs"].as_array().unwrap().iter();
        let validation = epochs.map(|epoch| epoch["validation_loss"].as_f64().unwrap());
        cells.map(|cell| cell.parse().unwrap()).chain(validation).collect()
    }

    /// A run's answers without its baselines', in an order that does not depend on its engine.
    pub fn answers(&self, run: &str) -> Vec<Value> {
        let mut answers = self.stored(run, "answers");
        answers.retain(|answer| !answer["model"].as_str().unwrap().starts_with("null:"));
        answers.sort_by_key(|answer| ["model", "task", "id"].map(|key| answer[key].to_string()));
        answers
    }

    /// Waits until the training in `model` has saved this many steps.
    pub fn wait_for_steps(&self, child: &mut Child, steps: usize) {
        wait_until("the steps are saved", || {
            assert!(child.try_wait().unwrap().is_none(), "it ended before step {steps}");
            let text = fs::read_to_string(self.path("model/state/progress.json")).ok()?;
            let saved = serde_json::from_str::<Value>(&text).unwrap()["steps"].as_array()?.len();
            (saved >= steps).then_some(())
        });
    }

    /// Waits until every worker has ended, and its source has been removed.
    pub fn wait_for_no_workers(&self) {
        let is_running = |id: &str| {
            fs::read_to_string(format!("/proc/{id}/status"))
                .is_ok_and(|status| !status.contains("zombie"))
        };
        wait_until("the workers end", || {
            (!self.read("workers").lines().any(is_running)).then_some(())
        });
        assert_eq!(self.files("", "flawlab-worker-"), Vec::<std::path::PathBuf>::new());
    }
}

pub fn signal(name: &str, id: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).status().unwrap().success()
    );
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    assert!(
        !found.is_empty() && found.len() == expected.len(),
        "{what}: {found:?}, not {expected:?}"
    );
    let is_close = |(found, expected): (&f64, &f64)| {
        (found - expected).abs() <= 1e-3 * expected.abs().max(1.0)
    };
    assert!(found.iter().zip(expected).all(is_close), "{what}: {found:?}, not {expected:?}");
}

/// Checks that two runs have the same answers, with scores that differ only by rounding.
#[track_caller]
pub fn assert_same_answers(lab: &Lab, run: &str, other: &str) {
    let (answers, others) = (lab.answers(run), lab.answers(other));
    assert!(!answers.is_empty() && answers.len() == others.len());
    for (answer, other) in answers.iter().zip(&others) {
        for key in ["id", "outcome", "severity", "text", "ranking"] {
            assert_eq!(answer[key], other[key], "{answer}");
        }
        let score = |answer: &Value| [answer["score"].as_f64().unwrap_or(-1.0)];
        assert_close(&score(answer), &score(other), &answer.to_string());
    }
}
