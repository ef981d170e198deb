//! A study's file, run here and through a stand-in for `sbatch`.

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::{Response, Server, reply};

const GRID: &str = r#"
[defaults]
resamples = 100
paired = true

[split.parts]
data = "data.jsonl"
seed = [1, 2]

[train.net]
data = "@parts"
method = "reveal"
width = 16
epochs = 1

[eval.test]
data = "@parts"
model = ["@net", "null:coin"]

[eval.all]
data = "data.jsonl"
model = "cmd:sh detect.sh"
shards = 3
slurm = { gpus = 1, max-array = 2, setup = "export MARK=set" }

[report.tables]
runs = ["@test", "@all"]
format = "latex"
"#;
const DETECT: &str = r#"echo "ran$MARK" >> calls
sed 's/.*"id":"\([^"]*\)".*/{"id":"\1","label":1}/'"#;
/// Keeps each call's arguments, and gives the jobs numbers from 1.
const SBATCH: &str = r#"#!/bin/sh
case "$*" in *--partition=none*) echo "invalid partition" >&2; exit 1;; *--test-only*) exit;; esac
echo "$*" >> submitted
echo "$(wc -l < submitted | tr -d ' ');cluster""#;

fn lab_with_study(study: &str) -> Lab {
    let lab = Lab::new();
    lab.write_lines("data.jsonl", functions(30));
    lab.write("detect.sh", DETECT);
    lab.write("sbatch", SBATCH);
    lab.write("s.toml", study);
    lab
}

fn submit(lab: &Lab) -> Ran {
    let line = "chmod +x sbatch; PATH=$PWD:$PATH exec \"$0\" study s.toml --slurm --json -o out";
    lab.shell(line).output().unwrap().into()
}

fn run_task(lab: &Lab, array: &Value, task: u64) -> Ran {
    let line =
        format!("SLURM_ARRAY_TASK_ID={task} exec bash '{}'", array["script"].as_str().unwrap());
    lab.shell(&line).output().unwrap().into()
}

fn of_each<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[key]).collect()
}

#[test]
fn a_model_meets_only_the_split_that_it_learnt_from_and_what_is_done_is_skipped() {
    let lab = lab_with_study(GRID);
    let plan = lab.json("study s.toml --dry-run");
    assert!(!lab.path("flawlab-runs").exists());
    let tests = Vec::from_iter(
        plan["jobs"].as_array().unwrap().iter().filter(|job| job["step"] == "eval.test"),
    );
    assert_eq!(tests.len(), 4);
    assert_eq!(
        json!([tests[2]["name"], tests[2]["needs"]]),
        json!(["eval/test.seed-2.net", ["split/parts.seed-2", "train/net.seed-2"]])
    );

    let report = lab.json("study s.toml");
    assert_eq!(report["results"].as_array().unwrap().len(), 5);
    assert!(!warns(&report, "trained"), "{}", report["warnings"]);
    assert!(lab.read("flawlab-runs/s/report/tables.tex").contains("Random guess"));
    assert!(lab.read("flawlab-runs/s/report.html").contains("net.seed-2"));

    let again = lab.run("study s.toml --json").exits(0);
    // Only the program is looked at again, since it may have changed unseen.
    assert_eq!(again.says("[1/2] eval/all").says("60 reused, 0 to do").json(), report);
    lab.write("s.toml", GRID.replace(r#""null:coin""#, r#""null:coin", "null:none""#));
    lab.run("study s.toml").exits(0).says("[1/4] eval/test.seed-1.none");
    assert_eq!(lab.read("calls"), "ran\n".repeat(3));
}

#[test]
fn a_failure_blocks_only_what_needs_it_and_is_named_in_the_report() {
    let broken = GRID.replace("method = \"reveal\"\nwidth = 16", "base = 'hf:nobody/nothing'");
    let lab = lab_with_study(&broken);
    let ran = lab
        .run("study s.toml --json")
        .exits(3)
        .says("eval/test.seed-1.net, blocked: it needs train/net.seed-1");
    let report = ran.json();
    assert_eq!(
        of_each(&report["results"], "model"),
        ["null:coin", "null:coin", "cmd:sh detect.sh"]
    );
    assert!(warns(&report, "hf:nobody/nothing") && warns(&report, "it lacks 2 of its runs"));
    assert!(lab.read("flawlab-runs/s/report/tables.tex").contains("Random guess"));
    lab.write("s.toml", GRID);
    assert_eq!(lab.json("study s.toml")["results"].as_array().unwrap().len(), 5);
}

#[test]
fn a_changed_step_mixes_with_nothing_and_redo_keeps_what_was_there() {
    let study =
        |limit| format!("[eval.a]\ndata = 'data.jsonl'\nmodel = 'null:all'\nlimit = {limit}\n");
    let lab = lab_with_study(&study(4));
    lab.json("study s.toml");
    lab.write("s.toml", study(6));
    let ran = lab.run("study s.toml --json").exits(3).says("other settings (limit)").says("--redo");
    assert_eq!(ran.json()["results"], json!([]));
    assert!(!lab.path("flawlab-runs/s/report.html").exists());
    lab.write("s.toml", study(6).replace("data.jsonl", "absent.jsonl"));
    lab.run("study s.toml --redo a").exits(2);
    lab.write("s.toml", study(6));
    assert_eq!(lab.json("study s.toml --redo a")["results"][0]["n"], 6);
    assert_eq!(lab.json("report flawlab-runs/s/replaced/1/a")["results"][0]["n"], 4);
    lab.write_lines("data.jsonl", functions(12));
    lab.run("study s.toml").exits(3).says("other settings (data hash)");
}

#[test]
fn a_change_deep_in_a_folder_is_noticed_and_the_old_split_is_kept() {
    let lab = lab_with_study("[split.a]\ndata = 'deep'\n");
    std::fs::create_dir_all(lab.path("deep/er/still")).unwrap();
    lab.write_lines("deep/er/still/rows.jsonl", functions(30));
    lab.json("study s.toml --out out");
    lab.json("study ./s.toml --out deep/../out/ --report");
    let first = lab.read("out/split/a.jsonl");
    lab.write_lines("deep/er/still/rows.jsonl", functions(20));
    lab.json("study s.toml --out out");
    assert_eq!(lab.read("out/split/a.jsonl").lines().count(), 20);
    assert_eq!(lab.read("out/replaced/1/a.jsonl"), first);
}

#[test]
fn a_list_that_two_steps_repeat_is_one_list_and_a_new_value_renames_no_job() {
    let lab = lab_with_study(
        "[split.a]\ndata = 'data.jsonl'\n[split.b]\ndata = 'data.jsonl'\nseed = 1\n\
        [train.t]\ndata = ['@a', '@b']\nmethod = 'reveal'\n\
        [eval.e]\ndata = ['@b', '@a']\nmodel = '@t'\n\
        [convert.c]\ndata = ['data.jsonl', './data.jsonl']\n",
    );
    let jobs = lab.json("study s.toml --dry-run")["jobs"].take();
    assert_eq!(of_each(&jobs, "name")[4..7], ["eval/e.b", "eval/e.a", "convert/c.data"]);
    assert_eq!(jobs[4]["needs"], json!(["split/b", "train/t.b"]));
}

#[test]
fn a_mistake_is_shown_at_its_line_before_any_work() {
    let lab = lab_with_study("");
    for (rest, line, words) in [
        ("[eval.b]\nmodle = 'null:all'", 4, "did you mean `model`?"),
        ("[eval.b]\nmodel = 'null:all'\nshots = [\n0,\n-1]", 7, "--shots"),
        ("[eval.b]\nmodel = [\n'null:all',\n'nul:all']", 6, "unknown model"),
        ("[eval.b]\nmodel = 'null:all'\ndata = 'absent.csv'", 5, "no such file"),
        ("[eval.b]\nmodel = 'null:all'\ntrain = 'absent.csv'", 5, "no such file"),
        ("[eval.b]\nmodel = 'null:all'\nstrategy = 'fix'\nshots = 0", 5, "--task complete"),
        ("[eval.b]\nmodel = 'null:all'\npaired = 'yes'", 5, "true or false"),
        ("[eval.b]\nmodel = 'null:all'\nout = 'x'", 5, "sets `out` itself"),
        ("[eval.b]\nmodel = 'openai:m@http://me:SECRET@localhost/v1'", 4, "may hold no key"),
        ("[eval.b]\nshots = 1", 3, "--model"),
        ("[eval.b]\nmodel = '@a'", 4, "needs a model, and [split.a] makes none"),
        ("[train.b]\ndata = '@aa'", 4, "no step or list is named `aa`"),
        ("[train.b]\ndata = '@a'\nlora-rank = 4", 5, "--method lora"),
        ("[pool.b]\ndata = '@b'", 4, "wait for itself"),
        ("[check.a]\ndata = 'data.jsonl'", 3, "taken on line 1"),
        ("[audit.b]\ncontroller = 'outside'", 4, "cannot wait for an outside agent"),
        ("[evall.b]", 3, "did you mean `eval`?"),
        ("[eval]\nmodel = 'null:all'", 4, "[eval.NAME]"),
        ("shards = 2", 3, "only eval"),
        ("seed = ", 3, ""),
    ] {
        lab.write("s.toml", format!("[split.a]\ndata = 'data.jsonl'\n{rest}\n"));
        let ran = lab.run("study s.toml").exits(2).says(&format!("s.toml:{line}: ")).says(words);
        assert!(!lab.path("flawlab-runs").exists() && !ran.err.contains("SECRET"), "{rest}");
    }
}

#[test]
fn a_lost_or_doubled_shard_changes_no_score_and_a_missing_one_is_named() {
    let lab = lab_with_study(GRID);
    let arrays = submit(&lab).exits(0).json()["arrays"].take();
    assert_eq!(
        of_each(&arrays, "step"),
        ["parts", "net", "test", "all", "all", "tables", "study.report"]
    );
    let submitted = lab.read("submitted");
    let submitted = Vec::from_iter(submitted.lines());
    for (call, words) in
        [(2, "--array=0-3 "), (2, "afterany:1:2 "), (3, "--gpus=1"), (5, "afterany:3:4:5 ")]
    {
        assert!(submitted[call].contains(words), "{}", submitted[call]);
    }
    assert!(!submitted[6].contains("--gpus"));

    // Jobs that wait follow the plan as it was submitted.
    lab.write("s.toml", "broken");
    for at in [0, 1, 2, 3, 3] {
        for task in 0..arrays[at]["tasks"].as_u64().unwrap() {
            run_task(&lab, &arrays[at], task).exits(0);
        }
    }
    run_task(&lab, &arrays[6], 0).exits(3).says("eval/all, unfinished: it lacks shard 3/3");
    // The second shard first checks the program against the answers of the first.
    assert_eq!(lab.read("calls"), "ranset\n".repeat(3));

    lab.write("s.toml", GRID);
    std::fs::remove_file(&lab.files("out/eval/all", "answers")[0]).unwrap();
    lab.run("study s.toml --report -o out").exits(3).says("it lacks shard 1/3, 3/3");
    let arrays = submit(&lab).exits(0).json()["arrays"].take();
    assert_eq!(of_each(&arrays, "tasks"), [2, 1, 1]);
    for (at, task) in [(0, 0), (0, 1), (1, 0), (2, 0)] {
        run_task(&lab, &arrays[at], task).exits(0);
    }
    let (spread, local) = (lab.json("study s.toml --report -o out"), lab.json("study s.toml"));
    assert_eq!(of_each(&spread["results"], "metrics"), of_each(&local["results"], "metrics"));
}

#[test]
fn training_asks_slurm_for_a_gpu_for_each_process() {
    let plan = |slurm: &str| {
        let step = "[train.large]\ndata = \"data.jsonl\"\nbase = \"hf:org/model\"\nprocesses = 8";
        lab_with_study(&format!("{step}\nslurm = {{ {slurm} }}"))
            .run("study s.toml --slurm --dry-run")
    };
    let planned = plan("nodes = 2, gpus-per-node = \"h100:4\"").exits(0);
    assert!(
        planned.out.contains("--gpus-per-node=h100:4") && planned.out.contains("--nodes=2"),
        "{}",
        planned.out
    );
    plan("nodes = 3, gpus-per-node = 4").exits(2).says("evenly between 3 nodes");
    plan("nodes = 2, gpus-per-node = 2").exits(2).says("asks Slurm for 4");
}

#[test]
fn a_request_that_slurm_refuses_submits_nothing() {
    let lab = lab_with_study(&format!("{GRID}slurm.partition = 'none'\n"));
    submit(&lab).exits(2).says("s.toml:29: Slurm refuses the step `tables`: invalid partition");
    assert!(!lab.path("submitted").exists());
}

#[test]
fn the_plan_prices_tokens_and_an_interrupted_study_goes_on() {
    let server =
        Server::new(|earlier, _| if earlier == 2 { Response::Never } else { reply("YES") });
    let study = format!(
        "[rates]\n'openai:m' = {{ input = 1000, output = 0 }}\n\
         [eval.a]\ndata = 'data.jsonl'\nmodel = 'openai:m@{}'\nconcurrency = 1\nlimit = 5\n",
        server.url
    );
    let lab = lab_with_study(&study);
    let projected = &lab.json("study s.toml --dry-run")["projected"];
    let tokens = projected["input_tokens"].as_f64().unwrap();
    assert!(tokens > 500.0 && (projected["cost"].as_f64().unwrap() - tokens / 1000.0).abs() < 1e-9);

    let first = lab.command("study s.toml").spawn().unwrap();
    wait_until("the third request is made", || (server.requests().len() == 3).then_some(()));
    lab.shell(&format!("kill {}", first.id())).status().unwrap();
    Ran::from(first.wait_with_output().unwrap()).exits(3).says("interrupted");
    lab.run("study s.toml").exits(0).says("2 reused, 3 to do");
}

#[test]
fn every_shipped_study_has_a_plan() {
    let lab = Lab::new();
    for name in ["MSR_data_cleaned.csv", "pairvul.jsonl", "primevul-test-paired.jsonl", "sven"] {
        lab.write_lines(name, functions(10));
    }
    lab.write_lines("posts.jsonl", [json!({"question": "Why?", "answer": "int main(void) {}"})]);
    for (name, jobs) in
        [("small", 17), ("multitask", 163), ("flag-rate", 20), ("codexity", 6), ("vulvalidate", 26)]
    {
        lab.write("s.toml", std::fs::read(fixture(&format!("../../studies/{name}.toml"))).unwrap());
        assert_eq!(
            lab.json("study s.toml --dry-run")["jobs"].as_array().unwrap().len(),
            jobs,
            "{name}"
        );
    }
}
