//! The settings in which runs differ, and the names that tell one model's runs apart.

use flawlab_run::{Manifest, Run, VerdictSource};

use crate::series::MarkedSeries;

pub const SEED: &str = "seed";
/// This stands between the parts of a variant's name.
pub const VARIANT_JOINER: &str = ", ";

/// Holds a setting that is not the same in several runs.
pub struct Difference {
    /// The name of the setting's flag.
    pub flag: &'static str,
    /// Its value in each run.
    values: Vec<String>,
}

/// The settings that shape prompts, samples and scores, under the names of their flags.
fn described(run: &Run) -> Vec<(&'static str, String)> {
    let Manifest { settings, protocol, .. } = &run.manifest;
    let probe = settings.probe.as_ref();
    let or_default = |value: Option<String>| value.unwrap_or_else(|| "default".into());
    vec![
        ("labels", if run.is_relabelled { "given" } else { "original" }.into()),
        ("prompts", settings.prompts.clone()),
        ("shots", settings.shots.to_string()),
        ("examples", if settings.nearest_examples { "nearest" } else { "random" }.into()),
        (
            "train",
            or_default(settings.train_hash.as_ref().map(|hash| hash.chars().take(8).collect())),
        ),
        (
            "related-bytes",
            or_default(settings.related.as_ref().map(|related| related.bytes.to_string())),
        ),
        ("normalize", settings.normalize.to_string()),
        ("split", or_default(settings.split.clone())),
        ("paired", settings.paired.to_string()),
        ("limit", or_default(settings.limit.map(|limit| limit.to_string()))),
        (SEED, settings.seed.to_string()),
        ("temperature", settings.temperature.to_string()),
        ("max-input", or_default(settings.max_input.map(|tokens| tokens.to_string()))),
        ("max-output", or_default(settings.max_output.map(|tokens| tokens.to_string()))),
        ("too-long", if settings.skip_long { "skip" } else { "cut" }.into()),
        ("beams", settings.beams.unwrap_or(1).to_string()),
        ("free", settings.free.to_string()),
        ("fit-on", or_default(probe.map(|probe| probe.fit_on.to_string()))),
        ("folds", or_default(probe.map(|probe| probe.folds.to_string()))),
        ("read", protocol.read.to_string()),
        (
            "judge",
            or_default(protocol.judge.clone().filter(|_| protocol.read == VerdictSource::Judge)),
        ),
        ("missing", protocol.missing.to_string()),
        ("vote", protocol.vote.to_string()),
        ("threshold", or_default(protocol.threshold.map(|score| score.to_string()))),
    ]
}

/// All that shapes a run's prompts, samples and scores, apart from its data and its seed.
pub fn without_seed(run: &Run) -> Vec<String> {
    let values =
        described(run).into_iter().filter(|(flag, _)| *flag != SEED).map(|(_, value)| value);
    values.chain([run.manifest.settings.repeats.to_string()]).collect()
}

/// The settings that are not the same in all of `runs`.
pub fn differences(runs: &[&Run]) -> Vec<Difference> {
    let described: Vec<_> = runs.iter().map(|run| described(run)).collect();
    let Some(first) = described.first() else { return Vec::new() };
    let mut settings: Vec<_> =
        first.iter().map(|&(flag, _)| Difference { flag, values: Vec::new() }).collect();
    for run in described {
        for (setting, (_, value)) in settings.iter_mut().zip(run) {
            setting.values.push(value);
        }
    }
    settings.retain(|Difference { values, .. }| values.iter().any(|value| *value != values[0]));
    settings
}

/// The name of each model's variant. Where several results on one data set would have one title, it
/// also has the settings that differ, or else the model or the run.
pub fn distinct_variants(models: &[&MarkedSeries<'_>]) -> Vec<Option<String>> {
    let variant = |(position, model): (usize, &&MarkedSeries<'_>)| {
        let data_hash = &model.cases.run.manifest.settings.data_hash;
        let is_namesake = |other: &&&MarkedSeries<'_>| {
            other.name() == model.name()
                && other.series.key.variant == model.series.key.variant
                && other.cases.run.manifest.settings.data_hash == *data_hash
        };
        let namesakes = Vec::from_iter(models.iter().filter(is_namesake));
        let this = models[..position].iter().filter(is_namesake).count();
        let differing = differences(&Vec::from_iter(namesakes.iter().map(|other| other.cases.run)));

        let mut parts = Vec::from_iter(model.series.key.variant.name());
        for Difference { flag, values } in &differing {
            parts.push(format!("{flag}={}", values[this]));
        }
        let has_same_settings = |&other: &usize| {
            other != this
                && differing.iter().all(|setting| setting.values[other] == setting.values[this])
        };
        let twins = Vec::from_iter((0..namesakes.len()).filter(has_same_settings));
        let is_same_model =
            |&twin: &usize| namesakes[twin].series.key.model == model.series.key.model;
        if !twins.iter().all(is_same_model) {
            parts.push(model.series.key.model.clone());
        }
        if twins.iter().any(is_same_model) {
            parts.push(model.cases.run.name.clone());
        }
        (!parts.is_empty()).then(|| parts.join(VARIANT_JOINER))
    };
    models.iter().enumerate().map(variant).collect()
}
