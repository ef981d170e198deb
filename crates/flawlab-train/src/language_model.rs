//! Fine-tuning a language model.

use std::collections::HashMap;
use std::path::Path;

use flawlab_core::{Cancel, Sample};
use flawlab_lang::Source;
use flawlab_nn::{FineTuningSetup, Target, Trainer, TrainingExample};
use flawlab_optim::{StepResult, StepSettings};
use flawlab_run::trained::{Contrast, Pooling, TrainTask, TrainingRecord};
use flawlab_tasks::cwe;
use rayon::prelude::*;

use crate::augmentation::augment;
use crate::card::CardUsage;
use crate::error::{SamplesError, TrainError};
use crate::splits::Splits;
use crate::trainable::{ExampleSummary, TrainableModel, TrainingSession, TrainingSet};
use crate::validation::ValidationResults;
use crate::{classes, contradictions};

struct LanguageModel {
    trainer: Box<dyn Trainer>,
    training: Vec<TrainingExample>,
    validation: Vec<TrainingExample>,
}

/// Splits the samples and tokenises them.
pub(crate) fn training_set(
    setup: FineTuningSetup,
    samples: &[Sample],
) -> Result<TrainingSet, TrainError> {
    let settings = setup.settings();

    let mut splits = Splits::of(samples, settings)?;
    let samples = &*augment(samples, &mut splits, settings)?;
    let Splits { training, validation, links, mut warnings } = splits;
    let contrasts_fixes = settings.contrast == Some(Contrast::SimCl);
    let fixes = if contrasts_fixes { fixes(samples, &training) } else { HashMap::new() };
    if contrasts_fixes && fixes.is_empty() {
        return Err(SamplesError::NoFixes.into());
    }
    let examples = |rows: &[usize]| -> Result<Vec<TrainingExample>, TrainError> {
        let made =
            rows.par_iter().map(|row| example(&setup, &samples[*row], fixes.get(row).copied()));
        Ok(made.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    };
    let mut training = examples(&training)?;
    let (validation_rows, validation) = (validation.len(), examples(&validation)?);
    if settings.task == TrainTask::Classify && validation.len() < validation_rows {
        warnings.push(format!(
            "{} of {validation_rows} validation samples have a CWE that no training sample has, and \
             are left out.",
            validation_rows - validation.len()
        ));
    }
    if settings.task == TrainTask::Detect {
        let read = |example: &TrainingExample| (example.input().to_vec(), example.targets() == [1]);
        warnings.extend(contradictions::leave_out(&mut training, read)?);
    }
    let class_weights = classes::weights(
        &Vec::from_iter(training.iter().map(TrainingExample::targets)),
        &Vec::from_iter(validation.iter().map(TrainingExample::targets)),
        settings,
    )?;
    warnings.extend(unread_warnings(&training, settings.max_input));
    let summary = |example: &TrainingExample| ExampleSummary {
        length: example.tokens(),
        class: example.targets()[0],
    };
    Ok(TrainingSet {
        training: training.iter().map(summary).collect(),
        validation_count: validation.len(),
        class_weights,
        links,
        warnings,
        load_model: Box::new(move |session| {
            let examples = Vec::from_iter(training.iter().chain(&validation));
            let trainer = setup.load(&examples, session.memory, session.cancel)?;
            let memory = trainer.memory_options();
            if memory.checkpoints_activations {
                (session.log)("activations are computed twice to save memory");
            }
            if memory.shards_weights {
                (session.log)("the weights are sharded over the processes with FSDP");
            }
            Ok(Box::new(LanguageModel { trainer, training, validation }))
        }),
    })
}

/// The fix of each vulnerable sample among `rows`. That is its pair's other half if that is among
/// them too, or else its `fixed` text.
fn fixes<'a>(samples: &'a [Sample], rows: &[usize]) -> HashMap<usize, &'a str> {
    let flawed = rows.iter().filter(|&&row| samples[row].label == Some(true));
    let stated = flawed.filter_map(|&row| Some((row, samples[row].fixed.as_deref()?)));
    let pairs = flawlab_core::pairs(rows.iter().map(|&row| &samples[row]));
    stated
        .chain(pairs.into_iter().map(|(flawed, fix)| (rows[flawed], &*samples[rows[fix]].code)))
        .collect()
}

/// Makes a training example of a sample. Returns `None` if the model would read nothing that has a
/// target.
fn example(
    setup: &FineTuningSetup,
    sample: &Sample,
    fix: Option<&str>,
) -> Result<Option<TrainingExample>, TrainError> {
    let (source, steps) = (sample.source(), setup.settings().normalize);
    let code = source.normalize(steps);
    let fix = fix.map(|fix| Source::new(fix, source.language).normalize(steps).text);
    let flawed = (1..).zip(&code.line_map).filter(|(_, original)| sample.lines.contains(original));
    let lines: Vec<u32> = flawed.map(|(line, _)| line).collect();
    let target = match setup.settings().task {
        TrainTask::Detect => {
            sample.label.map(|vulnerable| Target::Label { vulnerable, fix: fix.as_deref() })
        }
        TrainTask::Assess => sample.rating().map(Target::Rating),
        TrainTask::Classify => {
            let class = |id| setup.settings().cwes.iter().position(|known| known == id);
            cwe::of(sample).find_map(class).map(Target::Cwe)
        }
        TrainTask::Locate => (!lines.is_empty()).then_some(Target::Lines(&lines)),
        TrainTask::Describe => sample.description.as_deref().map(Target::Description),
    };
    let example = target.map(|target| setup.example(&code.text, target)).transpose()?;
    Ok(example.filter(|example| !example.targets().is_empty()))
}

/// Warnings about what the model will not see of its training samples.
fn unread_warnings(examples: &[TrainingExample], max_input: u32) -> Vec<String> {
    let cut = examples.iter().filter(|example| example.is_cut()).count();
    let all = examples.len();
    let unknown = examples.iter().map(|example| example.unknown_tokens() as u64).sum();
    let tokens = examples.iter().map(|example| example.code_tokens() as u64).sum();
    let mut warnings = Vec::new();
    if cut > 0 {
        warnings.push(format!("{cut} of {all} training functions are cut to {max_input} tokens."));
    }
    if let Some(warning) = flawlab_core::classifier::unknown_warning(unknown, tokens) {
        warnings.push(format!("The base: {warning}"));
    }
    warnings
}

impl TrainableModel for LanguageModel {
    fn trainable_parameters(&self) -> usize {
        self.trainer.trainable_parameters()
    }

    fn step(
        &mut self,
        batches: &[Vec<usize>],
        step_settings: &StepSettings<'_>,
        cancel: &Cancel,
    ) -> Result<StepResult, TrainError> {
        let examples = |batch: &Vec<usize>| batch.iter().map(|&at| &self.training[at]).collect();

        Ok(self.trainer.step(
            &Vec::from_iter(batches.iter().map(examples)),
            step_settings,
            cancel,
        )?)
    }

    fn validate(&self, session: &TrainingSession<'_>) -> Result<ValidationResults, TrainError> {
        let examples = Vec::from_iter(&self.validation);
        let mut results = ValidationResults::default();
        let mut asked = examples.iter();
        session.progress.begin("validation", 0, examples.len());
        self.trainer.evaluate(&examples, session.cancel, &mut |loss, probabilities| {
            results.add(asked.next().map_or(&[], |example| example.targets()), loss, probabilities);
            session.progress.advance(false);
        })?;
        Ok(results)
    }

    fn save_state(&self, path: &Path) -> Result<(), TrainError> {
        Ok(self.trainer.save_state(path)?)
    }

    fn restore_state(&mut self, path: &Path) -> Result<(), TrainError> {
        Ok(self.trainer.restore_state(path)?)
    }

    fn export(&self, folder: &Path) -> Result<(), TrainError> {
        Ok(self.trainer.export(folder)?)
    }

    fn usage(&self, record: &TrainingRecord) -> CardUsage {
        usage(record, self.trainer.setup())
    }
}

/// How another program gets the model's answers.
fn usage(record: &TrainingRecord, setup: &FineTuningSetup) -> CardUsage {
    let (settings, class) = (&record.settings, setup.class());
    let loading = match (class, setup.saves_adapter()) {
        ("BartForTokenClassification" | "PLBartForTokenClassification", _) => {
            "Transformers has no class for it: it is the base's encoder with a linear `classifier`."
                .to_owned()
        }
        (_, true) => {
            format!("It is a LoRA adapter, which PEFT loads over the base as a `{class}`.")
        }
        (_, false) => format!("Transformers loads it as a `{class}`."),
    };
    let output = match (settings.task, settings.pooling) {
        (TrainTask::Locate, _) => " A line's label is that of its last token.",
        (_, Some(Pooling::Mean)) => " A function's logits are the mean of its tokens' logits.",
        (TrainTask::Describe, _) if class.ends_with("LM") || class.ends_with("LMHeadModel") => {
            " The code is followed by a line that says `// Description`."
        }
        _ => "",
    };
    let library = if setup.saves_adapter() { "peft" } else { "transformers" };
    CardUsage { library, text: loading + output, unit: "tokens" }
}
