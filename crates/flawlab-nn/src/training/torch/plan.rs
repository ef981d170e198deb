//! How examples are dealt to the processes, and cut into the passes that they run in step.

use flawlab_core::seed;
use flawlab_optim::StepSettings;
use flawlab_run::trained::Contrast;
use flawlab_torch::{Pass, PassLimits};

use crate::torch::row_of;
use crate::training::pass::{PassInputs, target_weights};
use crate::training::{FineTuningSetup, TrainingExample};

/// What each process takes in one round, as indices of examples. A process may get none.
pub(super) type Round = Vec<Vec<usize>>;

/// Deals `examples` out by length, so that every process has about as much to do, and cuts each
/// hand into passes. Each example is read `copies` times. Without `limits` a hand is one pass.
pub(super) fn deal(
    examples: &[&TrainingExample],
    processes: usize,
    limits: Option<&PassLimits>,
    copies: usize,
) -> Vec<Round> {
    let mut order = Vec::from_iter(0..examples.len());
    order.sort_by_key(|&at| examples[at].tokens());
    let mut rounds = Vec::<Round>::new();
    for rank in 0..processes {
        let mut hand = Vec::from_iter(order.iter().copied().skip(rank).step_by(processes));
        for round in 0.. {
            if hand.is_empty() {
                break;
            }
            let lengths = hand.iter().map(|&at| examples[at].tokens());
            let count = limits.map_or(hand.len(), |limits| limits.rows_in_pass(lengths, copies));
            rounds.resize(rounds.len().max(round + 1), vec![Vec::new(); processes]);
            rounds[round][rank] = hand.drain(..count).collect();
        }
    }
    rounds
}

/// The pass over the examples at `indices`, without its contrastive term or its seed.
///
/// Processes wait for each other in every pass. So one that has no example runs the first with no
/// weight.
pub(super) fn pass<'a>(
    examples: &[&'a TrainingExample],
    indices: &[usize],
    contrast: Option<Contrast>,
    weight: &dyn Fn(u32) -> f32,
) -> (Pass, PassInputs<'a>) {
    let inputs = match indices {
        [] => PassInputs::new(&examples[..1], contrast, &|_| 0.0),
        _ => PassInputs::new(
            &Vec::from_iter(indices.iter().map(|&at| examples[at])),
            contrast,
            weight,
        ),
    };
    let rows =
        inputs.texts.iter().map(|text| row_of(&text.tokens, text.encoder_len, text.reads.clone()));
    let (targets, weights) = inputs.targets.iter().copied().unzip();
    (Pass { rows: rows.collect(), targets, weights, ..Pass::default() }, inputs)
}

/// The rounds of one optimizer step.
pub(super) fn step(
    setup: &FineTuningSetup,
    batches: &[Vec<&TrainingExample>],
    step_settings: &StepSettings<'_>,
    limits: &PassLimits,
) -> Vec<Vec<Pass>> {
    let settings = &setup.settings;
    let weight = target_weights(batches, step_settings);
    let copies = match settings.contrast {
        None => 1,
        Some(Contrast::SimCl) => 3,
        Some(_) => 2,
    };
    let limits = Some(limits).filter(|_| !setup.needs_whole_batches());
    let mut rounds = Vec::new();
    for batch in batches {
        for round in deal(batch, settings.process_count(), limits, copies) {
            let (mut passes, mut first_in_batch) = (Vec::new(), 0);
            for (rank, indices) in round.iter().enumerate() {
                let (pass, inputs) = pass(batch, indices, settings.contrast, &weight);
                let contrast = settings.contrast.map(|kind| flawlab_torch::Contrast {
                    kind: kind.into(),
                    vulnerable: inputs.vulnerable,
                    fixed: inputs.fixed,
                    first_in_batch: if indices.is_empty() { 0 } else { first_in_batch },
                    batch_size: batch.len(),
                    weight: if indices.is_empty() { 0.0 } else { 1.0 / batches.len() as f64 },
                });
                first_in_batch += indices.len();
                let name = format!("{}/{}/{rank}", step_settings.number, rounds.len());
                passes.push(Pass {
                    contrast,
                    seed: seed::number(settings.seed, &["dropout", &name]),
                    ..pass
                });
            }
            rounds.push(passes);
        }
    }
    rounds
}
