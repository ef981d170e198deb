//! Both engines take the same steps.

use flawlab_core::Cancel;
use flawlab_optim::StepSettings;

use super::new_worker;
use crate::tests::assert_close;
use crate::tests::training::{batches, setup};
use crate::{LocalOptions, MemoryOptions};

/// The losses and gradient norms of three steps, and then each example's validation loss.
fn train(name: &str, case: &str, options: &LocalOptions) -> Vec<f64> {
    let (setup, examples) = setup(name, case, 0.0, options);
    let (all, cancel) = (Vec::from_iter(&examples), Cancel::default());
    let mut trainer = setup.load(&all, MemoryOptions::default(), &cancel).unwrap();
    let mut numbers = Vec::new();
    for number in 1..=3 {
        let settings = StepSettings { number, learning_rate: 1e-3, class_weights: &[1.0, 2.0] };
        let step = trainer.step(&batches(&examples), &settings, &cancel).unwrap();
        numbers.extend([step.loss, step.gradient_norm]);
    }
    trainer.evaluate(&all, &cancel, &mut |loss, _| numbers.push(loss)).unwrap();
    numbers
}

#[test]
#[ignore = "needs PyTorch"]
fn from_the_same_weights_both_engines_take_the_same_steps() {
    let options = new_worker();
    let cases = [
        ("tiny-llama", "describe full"),
        ("t5", "describe full"),
        ("qwen2-classifier", "assess full"),
        ("roberta-classifier", "detect full"),
    ];
    for (name, case) in cases {
        let native = train(name, case, &LocalOptions::default());
        let ratios = Vec::from_iter(
            train(name, case, &options).iter().zip(&native).map(|(torch, native)| torch / native),
        );
        assert_close(&ratios, &vec![1.0; native.len()], 1e-3, &format!("{name}, {case}"));
    }
}
