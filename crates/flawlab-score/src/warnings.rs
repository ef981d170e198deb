//! What a reader must know before trusting or comparing results.

use std::collections::BTreeSet;

use flawlab_core::Task;
use flawlab_core::run::{Manifest, Read, Run, Warning};

use crate::Scored;
use crate::entry::Entry;
use crate::report::grouped;
use crate::tasks::Scoring;

/// Below this, bootstrap intervals come out too narrow.
const ENOUGH_GROUPS: f64 = 30.0;

pub fn about(runs: &[Run], results: &[Scored]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let data_sets = grouped(runs, |run| &run.manifest.settings.data_hash);
    if data_sets.len() > 1 {
        let names: Vec<_> = data_sets.iter().map(|runs| runs[0].manifest.data.as_str()).collect();
        warnings.push(Warning::general(format!(
            "These runs are on different data ({}). Their scores are not comparable; models are compared, by id, only where the data sets are versions of the same samples.",
            names.join(", ")
        )));
    }
    for same_data in &data_sets {
        let differing = differences(same_data);
        if !differing.is_empty() {
            let names: Vec<_> = differing.into_iter().map(|(name, _)| name).collect();
            warnings.push(Warning::general(format!(
                "The runs on {} used different prompts, samples or scoring (they differ in {}), so a difference between them need not come from the models.",
                same_data[0].manifest.data,
                names.join(", ")
            )));
        }
    }
    for run in runs {
        let place =
            if data_sets.len() > 1 { format!("{}: ", run.manifest.data) } else { String::new() };
        let placed = |warning: &Warning| Warning {
            text: format!("{place}{}", warning.text),
            ..warning.clone()
        };
        warnings.extend(run.manifest.warnings.iter().map(placed));
        for call in &run.manifest.calls {
            let (key, observed) = (&call.key, &call.observed);
            let dropped = (!observed.dropped.is_empty()).then(|| {
                format!(
                    "the server rejected {}, so its own defaults applied.",
                    observed.dropped.join(", ")
                )
            });
            let mixed = (observed.served_by.len() > 1).then(|| {
                format!(
                    "the replies came from different models ({}), and are scored together.",
                    observed.served_by.join(", ")
                )
            });
            let providers = observed.mixed_providers();
            let texts = observed.warnings.iter().chain(&dropped).chain(&mixed).chain(&providers);
            warnings
                .extend(texts.map(|text| Warning::on(key.task, format!("{}: {text}", key.model))));
        }
    }
    let scored = results.iter().filter(|result| result.scored > 0);
    for alike in grouped(scored, |result| (result.task, &result.data_hash)) {
        warnings
            .extend(about_samples(&alike).into_iter().map(|text| Warning::on(alike[0].task, text)));
    }
    for result in results {
        let texts = about_result(result).into_iter();
        warnings.extend(texts.map(|text| Warning::on(result.task, text)));
    }
    merge_repeats(&warnings)
}

/// Takes results that share their task and data, and says once what holds for them all.
fn about_samples(results: &[&Scored]) -> Vec<String> {
    let (data, mut texts) = (&results[0].data, Vec::new());
    let groups = results.iter().map(|result| result.effective_groups).fold(f64::INFINITY, f64::min);
    if groups < ENOUGH_GROUPS {
        texts.push(format!(
            "{data} has only {} effective groups here (fewer than {ENOUGH_GROUPS}), so the intervals are probably too narrow.",
            groups.floor()
        ));
    }
    let identical = |result: &&Scored| {
        let pairs = result.detection.as_ref()?.pairs.as_ref()?;
        Some((pairs.identical - pairs.identical_after_truncation).div_ceil(result.repeats as usize))
    };
    if let Some(count) = results.iter().filter_map(identical).max().filter(|&count| count > 0) {
        texts.push(format!("Pairs in {data} that are identical after normalising, and are scored all the same: {count}."));
    }
    texts
}

fn about_result(result: &Scored) -> Vec<String> {
    let mut texts = Vec::new();
    let (title, asked) = (result.title(), result.n * result.repeats as usize);
    let errors = result.unfinished() - result.pending;
    for (count, fate) in [(result.pending, "are missing"), (errors, "ended in an error")] {
        texts.extend(
            (count > 0)
                .then(|| format!("{title} is unfinished: {count} of {asked} answers {fate}.")),
        );
    }
    if let Some(pairs) = result
        .detection
        .as_ref()
        .and_then(|detection| detection.pairs.as_ref())
        .filter(|pairs| pairs.identical_after_truncation > 0)
    {
        texts.push(format!(
            "{title}: {} of {} pairs were identical after truncation, so it never saw their patch.",
            pairs.identical_after_truncation, pairs.n
        ));
    }
    if result.probably_truncated > 0 {
        texts.push(format!(
            "{title}: the server probably truncated {} of {asked} prompts. Pass --max-input, or raise its context length and give another --out.",
            result.probably_truncated
        ));
    }
    if result.protocol.threshold.is_some() && !result.has_scores {
        texts.push(format!("{title} has no scores, so --threshold does not apply to it."));
    }
    texts
}

/// One warning for each text, with all the tasks that drew it.
fn merge_repeats(warnings: &[Warning]) -> Vec<Warning> {
    let merge = |same: Vec<&Warning>| {
        let tasks: BTreeSet<Task> =
            same.iter().flat_map(|warning| warning.tasks.iter().copied()).collect();
        Warning { tasks: tasks.into_iter().collect(), text: same[0].text.clone() }
    };
    grouped(warnings, |warning| &warning.text).into_iter().map(merge).collect()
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
        (
            "train",
            or_default(settings.train_hash.as_ref().map(|hash| hash.chars().take(8).collect())),
        ),
        ("normalize", settings.normalize.clone()),
        ("split", or_default(settings.split.clone())),
        ("paired", settings.paired.to_string()),
        ("limit", or_default(settings.limit.map(|limit| limit.to_string()))),
        ("seed", settings.seed.to_string()),
        ("temperature", settings.temperature.to_string()),
        ("max-input", or_default(settings.max_input.map(|tokens| tokens.to_string()))),
        ("max-output", or_default(settings.max_output.map(|tokens| tokens.to_string()))),
        ("too-long", if settings.skip_long { "skip" } else { "cut" }.into()),
        ("beams", settings.beams.unwrap_or(1).to_string()),
        ("free", settings.free.to_string()),
        ("fit-on", or_default(probe.map(|probe| probe.fit_on.name().into()))),
        ("folds", or_default(probe.map(|probe| probe.folds.to_string()))),
        ("read", protocol.read.name().into()),
        ("judge", or_default(protocol.judge.clone().filter(|_| protocol.read == Read::Judge))),
        ("missing", protocol.missing.name().into()),
        ("threshold", or_default(protocol.threshold.map(|score| score.to_string()))),
    ]
}

/// Each setting that is not the same in all of `runs`, with its value in each.
fn differences(runs: &[&Run]) -> Vec<(&'static str, Vec<String>)> {
    let described: Vec<_> = runs.iter().map(|run| described(run)).collect();
    let Some(first) = described.first() else { return Vec::new() };
    let setting = |at: usize| {
        (first[at].0, described.iter().map(|run| run[at].1.clone()).collect::<Vec<_>>())
    };
    (0..first.len())
        .map(setting)
        .filter(|(_, values)| values.iter().any(|value| *value != values[0]))
        .collect()
}

/// Each entry's variant, extended where one model ran more than once on one data set.
pub fn distinct_variants<T: Scoring>(entries: &[&Entry<'_, T>]) -> Vec<Option<String>> {
    let data = |entry: &Entry<'_, T>| entry.frame.run.manifest.settings.data_hash.clone();
    let variant = |(position, entry): (usize, &&Entry<'_, T>)| {
        let is_twin = |other: &&&Entry<'_, T>| {
            other.series.key == entry.series.key && data(other) == data(entry)
        };
        let twins: Vec<_> = entries.iter().filter(is_twin).map(|twin| twin.frame.run).collect();
        let own = entries[..position].iter().filter(is_twin).count();
        let differing = differences(&twins);
        let mut parts: Vec<_> = entry.series.key.variant.iter().cloned().collect();
        parts.extend(differing.iter().map(|(name, values)| format!("{name}={}", values[own])));
        let looks_like =
            |other: usize| differing.iter().all(|(_, values)| values[other] == values[own]);
        if (0..twins.len()).any(|other| other != own && looks_like(other)) {
            parts.push(entry.frame.run.name.clone());
        }
        (!parts.is_empty()).then(|| parts.join(", "))
    };
    entries.iter().enumerate().map(variant).collect()
}
