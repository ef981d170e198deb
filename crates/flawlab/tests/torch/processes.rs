//! Training in several processes, and going on after a kill.

use crate::lab::*;
use crate::support::*;

/// Its last batch has one sample, so one of two processes is then idle.
const RUN: &str =
    "--engine torch --dropout 0 --epochs 2 --limit 17 --balance weights --learning-rate 0.01";

fn train_on(lab: &Lab, base: &str, flags: &str, out: &str) -> Vec<f64> {
    lab.torch(&train(base, &format!("{RUN} {flags} --out {out}"))).exits(0);
    lab.losses(out)
}

#[test]
#[ignore = "needs PyTorch"]
fn two_processes_train_to_the_loss_of_one_with_twice_the_batch() {
    let lab = Lab::with_rule(false);
    let alone = train_on(&lab, "tiny-llama", "--batch-size 8", "alone");
    assert_close(
        &train_on(&lab, "tiny-llama", "--batch-size 4 --processes 2", "ddp"),
        &alone,
        "DDP",
    );
    assert_close(
        &train_on(&lab, "tiny-llama", "--batch-size 4 --processes 2 --fsdp", "fsdp"),
        &alone,
        "FSDP",
    );

    let mut runs = Vec::new();
    for model in ["alone", "fsdp"] {
        lab.run(&format!("{FEW} --model {model} --engine native --out {model}-run")).exits(0);
        let answers = lab.answers(&format!("{model}-run"));
        runs.push(Vec::from_iter(answers.iter().map(|answer| answer["score"].as_f64().unwrap())));
    }
    assert_close(&runs[1], &runs[0], "the scores of the saved models");
    lab.wait_for_no_workers();
}

/// The stand-in for `srun` starts each worker here, whatever node it is asked for.
#[test]
#[ignore = "needs PyTorch"]
fn a_slurm_job_has_workers_on_each_node_and_they_contrast_the_whole_batch() {
    let lab = Lab::with_rule(false);
    let svuld = "--method svuld --contrast simdfe";
    let alone = train_on(&lab, "roberta-classifier", &format!("{svuld} --batch-size 8"), "alone");

    lab.write_program(
        "srun",
        "for word; do case $word in --*) echo $word >>options; shift;; esac; done\nexec \"$@\"",
    );
    let flags = format!("{RUN} {svuld} --batch-size 4 --processes 2 --out nodes");
    let mut command = lab.torch_command(&train("roberta-classifier", &flags));
    let path = format!("{}:{}", lab.path("").display(), std::env::var("PATH").unwrap());
    command.env("PATH", path).env("SLURM_JOB_NUM_NODES", "2").env("GLOO_SOCKET_IFNAME", "lo");
    Ran::from(command.output().unwrap()).exits(0);
    assert_close(&lab.losses("nodes"), &alone, "two nodes");
    assert!(["--relative=0", "--relative=1"].iter().all(|node| lab.read("options").contains(node)));
}

#[test]
#[ignore = "needs PyTorch"]
fn a_run_goes_on_to_the_same_weights_whichever_of_its_processes_is_killed() {
    let lab = Lab::with_rule(false);
    let flags = "--method lora --epochs 8 --patience 0 --batch-size 4 --learning-rate 0.01";
    let command = train("roberta-classifier", flags);
    lab.torch(&format!("{command} --engine torch --out unbroken")).exits(0);

    // It saves after each step, so a kill often lands in a write.
    let command = format!("{command} --out model --save-every 0");
    let mut child = lab.torch_command(&format!("{command} --engine torch")).spawn().unwrap();
    lab.wait_for_steps(&mut child, 3);
    child.kill().unwrap();
    child.wait().unwrap();
    lab.wait_for_no_workers();
    lab.torch(&format!("{command} --engine native")).exits(2).says("--engine torch");

    // From here on, `auto` keeps to the engine that began the run.
    let mut child = lab.torch_command(&command).spawn().unwrap();
    lab.wait_for_steps(&mut child, 40);
    signal("KILL", lab.read("workers").lines().last().unwrap());
    Ran::from(child.wait_with_output().unwrap()).exits(3).says("the PyTorch worker was ended");

    let mut child = lab.torch_command(&command).spawn().unwrap();
    lab.wait_for_steps(&mut child, 70);
    signal("INT", &child.id().to_string());
    Ran::from(child.wait_with_output().unwrap()).exits(3).says("the same command goes on");

    lab.torch(&command).exits(0);
    let weights = |model: &str| {
        std::fs::read(lab.path(&format!("{model}/adapter_model.safetensors"))).unwrap()
    };
    assert!(weights("model") == weights("unbroken"));
    assert_eq!(lab.read("model/loss.csv"), lab.read("unbroken/loss.csv"));
    lab.wait_for_no_workers();
}

#[test]
#[ignore = "needs PyTorch"]
fn a_sharded_run_goes_on_unsharded() {
    let lab = Lab::with_rule(false);
    let flags = "--method lora --dropout 0 --epochs 2 --patience 0 --learning-rate 0.003";
    let command = train("tiny-llama", flags);
    lab.torch(&format!("{command} --engine torch --batch-size 8 --out unbroken")).exits(0);

    let command = format!("{command} --batch-size 4 --processes 2 --out model --save-every 0");
    let mut child = lab.torch_command(&format!("{command} --fsdp")).spawn().unwrap();
    lab.wait_for_steps(&mut child, 3);
    child.kill().unwrap();
    child.wait().unwrap();
    lab.wait_for_no_workers();
    lab.torch(&command).exits(0);
    assert_close(&lab.losses("model"), &lab.losses("unbroken"), "the losses");
}

#[test]
#[ignore = "needs PyTorch"]
fn sixteen_bits_train_to_nearly_the_losses_of_f32() {
    let lab = Lab::with_rule(false);
    let lora = "--method lora --learning-rate 0.001";
    let losses = |flags: &str, out: &str| {
        let command =
            train("tiny-llama", &format!("--engine torch --epochs 1 --limit 24 {lora} {flags}"));
        lab.torch(&format!("{command} --out {out}")).exits(0);
        lab.losses(out)
    };
    let exact = losses("--batch-size 8", "f32");
    for (flags, out) in [("--dtype f16", "f16"), ("--dtype bf16 --fsdp", "bf16")] {
        let rounded = losses(&format!("{flags} --batch-size 4 --processes 2"), out);
        assert!(rounded != exact && rounded.len() == exact.len());
        let is_near = |(rounded, exact): (&f64, &f64)| (rounded - exact).abs() <= 0.1 * exact;
        assert!(rounded.iter().zip(&exact).all(is_near), "{out}: {rounded:?}, not {exact:?}");
    }
}
