//! Checking that every class has lessons, and making up for the rare ones.

use flawlab_core::Task;
use flawlab_core::trained::{Balance, Settings};
use flawlab_nn::class_names;

use crate::TrainError;

/// Takes each lesson's targets. Training needs every class, and validation two. Returns the weight
/// of each class, or nothing where all count alike.
pub(crate) fn weights(
    [training, validation]: [Vec<&[u32]>; 2],
    settings: &Settings,
) -> Result<Vec<f32>, TrainError> {
    let counts = class_counts(&training, "training", settings.task)?;
    class_counts(&validation, "validation", settings.task)?;
    let parity = counts.iter().sum::<usize>() as f32 / counts.len() as f32;
    let weighted = counts.iter().filter(|_| settings.balance == Balance::Weights);
    Ok(weighted.map(|&count| parity / count as f32).collect())
}

fn class_counts(lessons: &[&[u32]], split: &str, task: Task) -> Result<Vec<usize>, TrainError> {
    if lessons.is_empty() {
        return Err(TrainError::Usage(format!(
            "nothing is left of the {split} samples after --limit, --normalize and --max-input"
        )));
    }
    let names = class_names(task);
    let count =
        |class| lessons.iter().copied().flatten().filter(|&&target| target == class).count();
    let counts: Vec<_> = (0..names.len() as u32).map(count).collect();
    let present = counts.iter().filter(|&&count| count > 0).count();
    let missing = names.iter().zip(&counts).find(|&(_, &count)| count == 0);
    let Some((name, _)) = missing.filter(|_| split == "training" || present < 2) else {
        return Ok(counts);
    };
    Err(TrainError::Usage(match task {
        Task::Locate => format!("the {split} samples have no {name} line within --max-input"),
        Task::Detect if counts[0] == 0 => {
            format!("the {split} samples have no {name} function; --paired adds each fix as one")
        }
        _ => format!("the {split} samples have no function of the class {name}"),
    }))
}
