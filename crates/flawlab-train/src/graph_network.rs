//! Training a graph network.

use std::collections::BTreeMap;
use std::path::Path;

use flawlab_core::{Cancel, Sample};
use flawlab_gnn::{Architecture, Evaluation, GraphExample, GraphTrainer, GraphTrainingSetup};
use flawlab_optim::{StepResult, StepSettings};
use flawlab_run::trained::{Epoch, SecondStage, TrainSettings, TrainTask, TrainingRecord};
use rayon::prelude::*;

use crate::augmentation::augment;
use crate::card::CardUsage;
use crate::error::{SamplesError, Split, TrainError};
use crate::splits::Splits;
use crate::trainable::{ExampleSummary, TrainableModel, TrainingSession, TrainingSet};
use crate::validation::{ValidationResults, best_epoch};
use crate::{classes, contradictions};

/// The most epochs of ReVeal's second stage.
const SECOND_EPOCHS: usize = 100;
/// That stage stops after this many epochs without a better score.
const SECOND_PATIENCE: usize = 5;

struct GraphNetwork {
    trainer: GraphTrainer,
    training: Vec<GraphExample>,
    validation: Vec<GraphExample>,
    /// What `--max-input` counts.
    unit: &'static str,
}

/// A normalised function and its label.
struct Function {
    code: String,
    vulnerable: bool,
}

fn targets(example: &GraphExample) -> &'static [u32] {
    if example.vulnerable { &[1] } else { &[0] }
}

/// Splits the samples and builds their graphs.
pub(crate) fn training_set(
    settings: &TrainSettings,
    samples: &[Sample],
) -> Result<TrainingSet, TrainError> {
    let mut splits = Splits::of(samples, settings)?;
    let samples = &*augment(samples, &mut splits, settings)?;
    let Splits { training, validation, links, mut warnings } = splits;
    let training = functions(samples, &training, settings)?;
    let validation = functions(samples, &validation, settings)?;
    let codes: Vec<_> = training.iter().map(|function| &*function.code).collect();
    let setup = GraphTrainingSetup::new(settings, &codes)?;

    let mut training = examples(&setup, &training, Split::Training, &mut warnings)?;
    let read = |example: &GraphExample| (example.input(), example.vulnerable);
    warnings.extend(contradictions::leave_out(&mut training, read)?);
    let validation = examples(&setup, &validation, Split::Validation, &mut warnings)?;
    let class_weights = classes::weights(
        &Vec::from_iter(training.iter().map(targets)),
        &Vec::from_iter(validation.iter().map(targets)),
        settings,
    )?;

    let unit = Architecture::of(settings.method).map_or("nodes", Architecture::unit);
    let cut = training.iter().filter(|example| example.is_cut()).count();
    if cut > 0 {
        let (all, most) = (training.len(), settings.max_input);
        warnings.push(format!(
            "{cut} of {all} training functions are cut: --max-input is {most} {unit}."
        ));
    }
    let summary = |example: &GraphExample| ExampleSummary {
        length: example.nodes(),
        class: example.vulnerable.into(),
    };
    Ok(TrainingSet {
        training: training.iter().map(summary).collect(),
        validation_count: validation.len(),
        class_weights,
        links,
        warnings,
        load_model: Box::new(move |session| {
            (session.log)("learning the words' vectors from the training split");
            let trainer = setup.into_trainer(&training, session.cancel)?;
            Ok(Box::new(GraphNetwork { trainer, training, validation, unit }))
        }),
    })
}

/// Normalises the samples at `rows`, which must be in a language that has graphs.
fn functions(
    samples: &[Sample],
    rows: &[usize],
    settings: &TrainSettings,
) -> Result<Vec<Function>, TrainError> {
    let function = |&row: &usize| {
        let source = samples[row].source();
        flawlab_gnn::check_language(source.language)?;
        let code = source.normalize(settings.normalize).text;
        Ok(Function { code, vulnerable: samples[row].label == Some(true) })
    };
    rows.par_iter().map(function).collect()
}

/// Builds the graph of each function. Those without one are counted by class in a warning, since a
/// gap between the classes is a shortcut.
fn examples(
    setup: &GraphTrainingSetup,
    functions: &[Function],
    split: Split,
    warnings: &mut Vec<String>,
) -> Result<Vec<GraphExample>, SamplesError> {
    let results: Vec<_> = functions
        .par_iter()
        .map(|function| setup.example(&function.code, function.vulnerable))
        .collect();
    let mut examples = Vec::new();
    let mut causes = BTreeMap::<_, usize>::new();
    let mut vulnerable = 0;
    for (result, function) in results.into_iter().zip(functions) {
        match result {
            Ok(example) => examples.push(example),
            Err(cause) => {
                *causes.entry(cause.to_string()).or_default() += 1;
                vulnerable += usize::from(function.vulnerable);
            }
        }
    }
    if causes.is_empty() {
        return Ok(examples);
    }
    let causes: Vec<_> = causes.iter().map(|(cause, count)| format!("{cause} ({count})")).collect();
    if examples.is_empty() {
        return Err(SamplesError::NoGraphs { split, causes });
    }
    let all = functions.len();
    warnings.push(format!(
        "{} of {all} {split} functions have no graph and are left out, {vulnerable} of them \
         vulnerable: {}.",
        all - examples.len(),
        causes.join("; ")
    ));
    Ok(examples)
}

impl GraphNetwork {
    fn results(&self, evaluations: Vec<Evaluation>) -> ValidationResults {
        let mut results = ValidationResults::default();
        for (example, Evaluation { loss, probability }) in self.validation.iter().zip(evaluations) {
            results.add(targets(example), loss, vec![vec![1.0 - probability, probability]]);
        }
        results
    }
}

impl TrainableModel for GraphNetwork {
    fn trainable_parameters(&self) -> usize {
        self.trainer.trainable_parameters()
    }

    fn step(
        &mut self,
        batches: &[Vec<usize>],
        step_settings: &StepSettings<'_>,
        cancel: &Cancel,
    ) -> Result<StepResult, TrainError> {
        let examples = Vec::from_iter(batches.iter().flatten().map(|&at| &self.training[at]));

        Ok(self.trainer.step(&examples, step_settings, cancel)?)
    }

    fn validate(&self, session: &TrainingSession<'_>) -> Result<ValidationResults, TrainError> {
        Ok(self.results(self.trainer.evaluate(&self.validation, session.cancel)?))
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

    fn second_stage(
        &self,
        session: &TrainingSession<'_>,
    ) -> Result<Option<SecondStage>, TrainError> {
        let Some(mut stage) = self.trainer.second_stage(
            session.out,
            &self.training,
            &self.validation,
            session.cancel,
        )?
        else {
            return Ok(None);
        };
        let (mut epochs, mut best) = (Vec::<Epoch>::new(), 0);
        while epochs.len() < SECOND_EPOCHS.min(best + SECOND_PATIENCE) {
            let training_loss = stage.epoch(session.cancel)?;
            epochs.push(self.results(stage.evaluate()?).epoch(
                TrainTask::Detect,
                stage.steps(),
                training_loss,
            ));
            if best_epoch(&epochs) == Some(epochs.len()) {
                best = epochs.len();
                stage.export(session.out)?;
            }
        }
        let (all, auc) = (epochs.len(), epochs[best - 1].validation_score);
        (session.log)(&format!("second stage: epoch {best} of {all} is kept, auc {auc:.3}"));
        Ok(Some(SecondStage { epochs, best_epoch: best }))
    }

    fn usage(&self, record: &TrainingRecord) -> CardUsage {
        let builder = record.graph_builder.clone().unwrap_or_else(flawlab_gnn::builder);
        CardUsage {
            library: "flawlab",
            text: format!("It reads the graphs of {builder}, and also answers `--task locate`."),
            unit: self.unit,
        }
    }
}
