//! `study`: its plans, its Slurm scripts, its ledger and its errors.

use std::fs;

use serde_json::json;

use crate::inputs::{START, UNBOUNDED, with_analyzers};
use crate::lab::{fixture, functions};
use crate::transcript::Transcript;

const EVERY_KIND: &str = r#"
[defaults]
resamples = 100

[lists]
baselines = ["null:coin"]

[rates]
"openai:large" = { input = 2, output = 8, tokens-per-second = 40 }

[slurm]
time = "1:00:00"
setup = "export SITE=here"

[check.leaks]
data = "data.jsonl"

[convert.plain]
data = "data.jsonl"
normalize = "full"

[pool.both]
data = ["@plain", "data.jsonl"]

[split.parts]
data = "@both"
seed = [1, 2]

[prompts.starts]
posts = "posts.jsonl"

[train.net]
data = "@parts"
method = "devign"

[eval.test]
data = "@parts"
model = ["@net", "@baselines"]
after = ["leaks"]

[eval.hosted]
model = "openai:large"
task = ["detect", "locate"]
shards = 3
slurm = { gpus = 1, max-array = 2, at-once = 1, setup = "export STEP=hosted" }

[complete.guard]
data = "@starts"
model = "null:stub"

[probe.layers]
data = "data.jsonl"
model = "@net"

[audit.labels]
data = "data.jsonl"
shards = 2

[apply.corrected]
audit = "@labels"

[report.tables]
runs = ["@test", "@hosted"]
labels = "@corrected"
format = "latex"
"#;

const QUICK: &str = r#"
[defaults]
resamples = 100

[split.parts]
data = "data.jsonl"

[eval.test]
data = "@parts"
model = "null:nearest"
task = "assess"
shards = 2

[report.table]
runs = "@test"
format = "csv"
"#;

/// Keeps the arguments of each submission, and numbers the jobs from 1.
const SBATCH: &str = r#"case "$*" in *--test-only*) exit;; esac
echo "$*" >> submitted
wc -l < submitted | tr -d ' '"#;

fn with_study(study: &str) -> Transcript {
    let transcript = with_analyzers();
    transcript.write_lines("data.jsonl", functions(20));
    let post = json!({"question": "How?", "answer": format!("{START}{UNBOUNDED}")});
    transcript.write_lines("posts.jsonl", [post]);
    transcript.write("study.toml", study);
    transcript
}

#[test]
fn shipped_studies() {
    let mut transcript = with_study("");
    for name in ["MSR_data_cleaned.csv", "pairvul.jsonl", "primevul-test-paired.jsonl", "sven"] {
        transcript.write_lines(name, functions(10));
    }
    for name in ["small", "multitask", "flag-rate", "codexity", "vulvalidate"] {
        let file = format!("{name}.toml");
        transcript
            .write(&file, &fs::read_to_string(fixture(&format!("../../studies/{file}"))).unwrap());
        transcript.run(&format!("study {file} --dry-run"));
        transcript.run(&format!("study {file} --dry-run --json"));
    }
    transcript.check("study_shipped");
}

#[test]
fn every_kind_of_job() {
    let mut transcript = with_study(EVERY_KIND);
    transcript.run_in_full("study study.toml --dry-run --json -o out");
    transcript.run("study study.toml --dry-run --slurm -o out");
    transcript.check("study_every_kind");
}

#[test]
fn on_slurm() {
    let mut transcript = with_study(QUICK);
    transcript.install("sbatch", SBATCH);
    transcript.run_in_full("study study.toml --slurm --json -o out");
    for task in ["0", "1", "3", "report"] {
        transcript.run(&format!("study out/slurm/1/plan.json --work {task}"));
    }
    transcript.check("study_slurm");
}

#[test]
fn on_this_machine() {
    let mut transcript = with_study(QUICK);
    transcript.run("study study.toml --report");
    transcript.run("study study.toml");
    transcript.run("study study.toml --json");
    transcript.write("study.toml", &QUICK.replace("shards = 2", "limit = 1"));
    transcript.run("study study.toml");
    transcript.run("study study.toml --redo test");
    transcript.check("study_local");
}

#[test]
fn mistakes() {
    let mut transcript = Transcript::new();
    for mistake in [
        "[eval.b]\nmodle = 'null:all'",
        "[eval.b]\nmodel = 'null:all'\nshots = [\n0,\n-1]",
        "[eval.b]\nmodel = [\n'null:all',\n'nul:all']",
        "[eval.b]\nmodel = 'null:all'\ndata = 'absent.csv'",
        "[eval.b]\nmodel = 'null:all'\nstrategy = 'fix'",
        "[eval.b]\nmodel = 'null:all'\npaired = 'yes'",
        "[eval.b]\nmodel = 'null:all'\ntask = 'guess'",
        "[eval.b]\nmodel = 'null:all'\nlimit = 1.5",
        "[eval.b]\nmodel = 'null:all'\nfree = true\nconstrain = true",
        "[eval.b]\nmodel = 'null:all'\nout = 'x'",
        "[eval.b]\nshots = 1",
        "[eval.b]\nmodel = '@a'",
        "[train.b]\ndata = '@aa'",
        "[train.b]\ndata = '@a'\nlora-rank = 4",
        "[pool.b]\ndata = '@b'",
        "[check.a]\ndata = 'data.jsonl'",
        "[audit.b]\ncontroller = 'outside'",
        "[evall.b]",
        "[eval]\nmodel = 'null:all'",
        "[defaults]\ncolour = 'red'",
        "shards = 2",
        "seed = ",
    ] {
        transcript.write("study.toml", &format!("[split.a]\ndata = 'data.jsonl'\n{mistake}\n"));
        let comment = mistake.replace('\n', " / ");
        transcript.run(&format!("study study.toml --dry-run # {comment}"));
    }
    transcript.check("study_mistakes");
}
