//! What surrounds the learning: kills, bad input, the record, and what `eval` makes of it.

use std::fs;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};

use crate::lab::*;
use crate::planted_data::*;

const ENCODER: &str = "roberta-classifier";
const QUICK: &str = "--epochs 2 --limit 40 --learning-rate 0.01";

/// Returns every file of a model's folder, apart from the lock.
pub fn contents(lab: &Lab, folder: &str) -> Vec<(String, Vec<u8>)> {
    let named = lab.files(folder, "").into_iter().map(|path| {
        (path.file_name().unwrap().to_str().unwrap().to_owned(), fs::read(&path).unwrap())
    });
    named.filter(|(name, _)| name != ".flawlab.lock").collect()
}

/// Waits until the training in `model` has saved this many steps.
pub fn wait_for_steps(lab: &Lab, child: &mut Child, steps: usize) {
    let saved = || {
        let text = fs::read_to_string(lab.path("model/state/progress.json")).ok()?;
        Some(serde_json::from_str::<Value>(&text).unwrap()["steps"].as_array()?.len())
    };
    while saved() < Some(steps) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before step {steps}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn kills_and_ctrl_c_change_no_byte_of_the_result() {
    let lab = Lab::with_rule(false);
    let command = train(ENCODER, "--epochs 12 --patience 0 --learning-rate 0.01 --accumulate 2");
    lab.run(&format!("{command} --out unbroken")).exits(0);

    // It saves after each step, so a kill often lands in a write. An epoch has 8 steps.
    let command = format!("{command} --out model --save-every 0");
    for steps in [1, 7, 8, 19] {
        let mut child = lab.command(&command).spawn().unwrap();
        wait_for_steps(&lab, &mut child, steps);
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let mut child = lab.command(&command).spawn().unwrap();
    wait_for_steps(&lab, &mut child, 30);
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(3).says("the same command goes on");
    assert!(warns(&lab.test("--model model"), "its training has not finished"));

    let mut last = lab.command(&format!("{command} --checkpoint-activations"));
    Ran::from(last.env("RAYON_NUM_THREADS", "1").output().unwrap()).exits(0);
    assert!(contents(&lab, "model") == contents(&lab, "unbroken"));
    lab.run(&command).exits(0).says("trained already");
}

#[test]
fn the_command_in_the_card_gives_the_same_model() {
    for flags in
        ["--method lora --task describe --max-output 9", "--method svuld --paired --seed 7"]
    {
        let lab = Lab::with_rule(false);
        lab.run(&train(ENCODER, &format!("{flags} {QUICK} --out model"))).exits(0);
        let card = lab.read("model/README.md");
        lab.run(card.lines().find_map(|line| line.strip_prefix("    flawlab ")).unwrap()).exits(0);
        assert!(contents(&lab, "model") == contents(&lab, "again"), "{flags}");
    }
}

#[test]
fn the_saved_model_scores_as_its_best_epoch_did() {
    for (base, method) in [(ENCODER, "full"), ("gpt2", "lora"), ("t5", "lora")] {
        let lab = Lab::with_rule(true);
        let flags = format!("--method {method} --learning-rate 0.01 --patience 2 --out model");
        let record = lab.json(&train(base, &flags));
        let (epochs, best) = (record["epochs"].as_array().unwrap(), &record["best_epoch"]);
        let best = best.as_u64().unwrap() as usize;
        assert_eq!(epochs.len(), best + 2, "it stops early");
        let auc = metric(&lab.test("--model model --split validation")["results"][0], "auc");
        assert!((auc - epochs[best - 1]["validation_score"].as_f64().unwrap()).abs() < 1e-9);
    }
}

#[test]
fn the_test_split_has_no_say_in_the_model() {
    let lab = Lab::with_rule(false);
    lab.run(&train(ENCODER, &format!("{QUICK} --out with"))).exits(0);
    lab.write_lines("data.jsonl", planted(false).into_iter().filter(|row| row["split"] != "test"));
    lab.run(&train(ENCODER, &format!("{QUICK} --out without"))).exits(0);
    let weights = |folder| fs::read(lab.path(folder).join("model.safetensors")).unwrap();
    assert!(weights("with") == weights("without"));
}

#[test]
fn twenty_raw_functions_become_a_model_that_scores_new_ones_and_knows_its_own() {
    let lab = Lab::new();
    lab.run(&train("tiny-llama", "--paired --epochs 1 --normalize comments --out model"))
        .exits(0)
        .says("no validation split");
    let seen = lab.eval("--model model");
    assert!(warns(&seen, "20 of 20 test samples are in groups that it was trained"));
    assert!(!warns(&seen, "trained with"));
    assert!(warns(
        &lab.eval("--model model --normalize none"),
        "trained with --normalize comments"
    ));

    let groups = lab.read("model/training-groups.txt");
    lab.write("model/training-groups.txt", "");
    assert!(warns(&lab.eval("--model model --out other"), "missing or empty"));
    lab.write("model/training-groups.txt", groups);

    let new = lab.json("eval --model model --resamples 100");
    assert!(new["results"][0]["metrics"]["auc"]["value"].is_number() && !warns(&new, "trained"));
    lab.run("eval --model model --task locate").exits(2).says("detect");
}

#[test]
fn a_loss_that_is_not_finite_ends_the_run_and_keeps_the_best_epoch() {
    let lab = Lab::with_rule(false);
    // Decay beyond zero makes the weights grow with each step.
    let flags = "--learning-rate 0.01 --weight-decay 400 --decay none --warmup 0 --patience 0";
    lab.run(&train("t5", &format!("{flags} --epochs 50 --limit 16 --out model")))
        .exits(2)
        .says("not a finite number")
        .says("keeps the model of epoch");
    assert_eq!(lab.test("--model model")["results"][0]["outcomes"], json!({"answered": 60}));
}

#[test]
fn what_cannot_work_is_said_before_the_first_step() {
    let lab = Lab::new();
    let refused = |base, flags: &str, cause| {
        lab.run(&train(base, &format!("{flags} --out model"))).exits(2).says(cause);
        assert!(!lab.path("model/flawlab.json").exists(), "{flags}");
    };
    refused(ENCODER, "", "no safe function; --paired");
    refused(ENCODER, "--method svuld --task assess", "svuld is for detect");
    refused("tiny-llama", "--method linevul", "must be a roberta or a bert");
    refused(ENCODER, "--lora-rank 4", "needs --method lora");
    refused(ENCODER, "--task describe", "lower --max-output");
    refused(ENCODER, "--task locate --max-input 4", "nothing is left");
    refused(ENCODER, "--paired --method svuld --contrast simdfe --batch-size 100000000", "memory");
    refused("absent", "", "no such folder");

    let rows = |change: &dyn Fn(&mut Value)| {
        let mut rows = functions(10);
        rows.iter_mut().for_each(change);
        lab.write_lines("data.jsonl", rows);
    };
    rows(&|row| row["cvss"] = json!(f64::max(row["cvss"].as_f64().unwrap(), 5.0)));
    refused(ENCODER, "--task assess", "no function of the class Low");
    rows(&|row| row["description"] = Value::Null);
    refused("t5", "--task describe", "no sample has the `description`");
    rows(&|row| row["split"] = json!("test"));
    refused(ENCODER, "--paired", "in a split named `train`");
}

#[test]
fn a_folder_with_other_contents_is_left_alone() {
    let lab = Lab::with_rule(false);
    lab.run(&train(ENCODER, "--out .")).exits(2).says("did not write");
    lab.run(&train(ENCODER, &format!("{QUICK} --out model"))).exits(0);
    let before = contents(&lab, "model");
    lab.run(&train(ENCODER, &format!("{QUICK} --seed 1 --out model"))).exits(2).says("--seed 0");
    lab.write_lines("data.jsonl", planted(true));
    lab.run(&train(ENCODER, &format!("{QUICK} --out model"))).exits(2).says("other data");
    assert!(before == contents(&lab, "model"));
}
