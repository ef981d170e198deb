//! Telling what a run's data and trained models were made from.

use std::collections::BTreeSet;

use flawlab_core::seed;
use flawlab_data::Summary;
use flawlab_run::trained::{TrainSettings, TrainingRecord};
use flawlab_run::{Origins, Seeded};
use serde_json::{Value, json};

/// The origins of a data set, with no trained model yet.
pub(super) fn of_data(summary: &Summary) -> Origins {
    let mut sources = BTreeSet::new();
    add_sources(&json!({"files": summary.files}), &mut sources);
    sources.remove("flawlab");
    Origins { split: split(summary), sources, ..Origins::default() }
}

/// `data_hash` is that of the data on which the model is tested.
pub(super) fn of_training(record: &TrainingRecord, data_hash: &str) -> Seeded {
    let settings = json!(TrainSettings { seed: 0, ..record.settings.clone() }).to_string();
    // Models that each learnt from the split that they are tested on may differ by that split's seed.
    let data = if record.data_hash == data_hash { "the tested data" } else { &record.data_hash };
    Seeded { recipe: seed::hash([&*settings, &record.base_hash, data]), seed: record.settings.seed }
}

/// Reads the step that `data split` leaves in a file's provenance.
fn split(summary: &Summary) -> Option<Seeded> {
    let [file] = &summary.files[..] else { return None };
    let provenance = file.provenance.as_ref()?;
    let step = provenance["steps"][0].as_str().filter(|step| step.starts_with("split "))?;
    let (before, rest) = step.split_once(" --seed ")?;
    let (number, after) = rest.split_once(' ').unwrap_or((rest, ""));
    let source = &provenance["sources"][0];
    let hashes = source["files"].as_array()?.iter().filter_map(|file| file["sha256"].as_str());
    let counts = format!("{} {}", source["samples"], json!(summary.dropped));
    let recipe = seed::hash([before, after, &counts].into_iter().chain(hashes));
    Some(Seeded { recipe, seed: number.parse().ok()? })
}

/// Follows the provenance of each file in `summary` back to the data as it was published.
fn add_sources(summary: &Value, sources: &mut BTreeSet<String>) {
    for file in summary["files"].as_array().into_iter().flatten() {
        sources.extend(file["layout"].as_str().map(str::to_owned));
        for earlier in file["provenance"]["sources"].as_array().into_iter().flatten() {
            sources.extend(earlier["source"].as_str().map(str::to_owned));
            add_sources(earlier, sources);
        }
    }
}
