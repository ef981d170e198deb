//! Times training steps for `benchmarks/training.py`: `steps JOB.json RESULT.json`.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use flawlab_core::Cancel;
use flawlab_nn::{
    BaseModel, EngineChoice, FineTuningSetup, LocalOptions, MemoryOptions, ModelSource, Target,
    TrainingExample,
};
use flawlab_optim::StepSettings;
use flawlab_run::trained::TrainSettings;
use flawlab_torch::Torch;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Job {
    model: PathBuf,
    /// Whether PyTorch takes the steps, on the processor.
    on_torch: bool,
    settings: TrainSettings,
    /// Each function, and whether it is vulnerable.
    samples: Vec<(String, bool)>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, job, result] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: steps JOB.json RESULT.json".into());
    };
    let Job { model, on_torch, settings, samples } = serde_json::from_slice(&fs_err::read(job)?)?;
    let mut options = LocalOptions::default();
    if on_torch {
        options.engine = EngineChoice::Torch(Torch::new(Some("cpu".into())).into());
    }
    let base = BaseModel::open(&ModelSource::Folder(model), &options)?;
    let setup = FineTuningSetup::new(base, &settings)?;
    let example = |&(ref code, vulnerable): &(String, bool)| {
        setup.example(code, Target::Label { vulnerable, fix: None })
    };
    let examples = samples.iter().map(example).collect::<Result<Vec<_>, _>>()?;
    let mut trainer =
        setup.load(&Vec::from_iter(&examples), MemoryOptions::default(), &Cancel::default())?;

    let mut seconds = Vec::new();
    for (number, batch) in (1..).zip(examples.chunks(settings.batch_size as usize)) {
        let step_settings =
            StepSettings { number, learning_rate: settings.learning_rate, class_weights: &[] };
        let started = Instant::now();
        trainer.step(&[batch.iter().collect()], &step_settings, &Cancel::default())?;
        seconds.push(started.elapsed().as_secs_f64());
    }
    let tokens: usize = examples.iter().map(TrainingExample::tokens).sum();
    let found =
        json!({"seconds": seconds, "tokens": tokens, "trained": trainer.trainable_parameters()});
    Ok(fs_err::write(result, found.to_string())?)
}
