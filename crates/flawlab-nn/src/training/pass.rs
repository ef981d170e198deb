//! What one forward and backward pass reads, and how much each of its targets counts.

use flawlab_optim::StepSettings;
use flawlab_run::trained::Contrast;

use super::TrainingExample;
use crate::tuned::EncodedFunction;

/// The sequences of a pass: each function, under SVulD each function again, and then the fixes.
pub(super) struct PassInputs<'a> {
    pub texts: Vec<&'a EncodedFunction>,
    /// The target of each read, and its weight in the step's loss.
    pub targets: Vec<(u32, f32)>,
    pub vulnerable: Vec<bool>,
    /// The function that each fix belongs to.
    pub fixed: Vec<u32>,
}

/// The weight of each target in the mean loss of a step.
pub(super) fn target_weights<'a>(
    batches: &[Vec<&TrainingExample>],
    step_settings: &StepSettings<'a>,
) -> impl Fn(u32) -> f32 + use<'a> {
    let class_weights = step_settings.class_weights;
    let weight = move |target: u32| class_weights.get(target as usize).copied().unwrap_or(1.0);
    let targets = batches.iter().flatten().flat_map(|example| &example.targets);
    let total: f32 = targets.map(|&target| weight(target)).sum();
    move |target| weight(target) / total
}

impl<'a> PassInputs<'a> {
    pub(super) fn new(
        examples: &[&'a TrainingExample],
        contrast: Option<Contrast>,
        weight: &dyn Fn(u32) -> f32,
    ) -> Self {
        let (mut texts, mut targets) = (Vec::new(), Vec::new());
        // Each view's share of the cross-entropy.
        let views: &[f32] = match contrast {
            None => &[1.0],
            Some(Contrast::RDrop) => &[0.5, 0.5],
            Some(_) => &[1.0, 0.0],
        };
        for share in views {
            for example in examples {
                texts.push(&example.text);
                targets
                    .extend(example.targets.iter().map(|&target| (target, share * weight(target))));
            }
        }
        let mut fixed = Vec::new();
        for (at, example) in (0..).zip(examples) {
            if let Some(fix) = example.fix.as_ref().filter(|_| contrast.is_some()) {
                texts.push(fix);
                targets.push((0, 0.0));
                fixed.push(at);
            }
        }
        let vulnerable = examples.iter().map(|example| example.targets == [1]).collect();
        Self { texts, targets, vulnerable, fixed }
    }
}
