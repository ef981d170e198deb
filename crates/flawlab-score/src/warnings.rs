//! What a reader must know before trusting or comparing results.

use std::collections::BTreeSet;

use flawlab_core::Task;
use flawlab_run::{Call, Manifest, Run, Warning};

use crate::collections::grouped;
use crate::report::{Robustness, Scored};
use crate::seeds::data_recipe;
use crate::settings;

/// With fewer effective groups than this, bootstrap intervals come out too narrow.
const ENOUGH_GROUPS: f64 = 30.0;

/// `has_summaries` says whether results are averaged over seeds, which then explains their differences.
pub fn about(runs: &[Run], results: &[Scored], has_summaries: bool) -> Vec<Warning> {
    let data_sets = grouped(runs, |run| &run.manifest.settings.data_hash);
    let mut warnings = about_differences(&data_sets, has_summaries);
    for run in runs {
        let place =
            if data_sets.len() > 1 { format!("{}: ", run.manifest.data) } else { String::new() };
        for Warning { tasks, text } in &run.manifest.warnings {
            let text = format!("{place}{}", with_name(text, &run.manifest));
            warnings.push(Warning { tasks: tasks.clone(), text });
        }
        warnings.extend(run.manifest.calls.iter().flat_map(|call| about_call(call, &run.manifest)));
    }
    let scored = results.iter().filter(|result| result.scored > 0);
    for alike in grouped(scored, |result| (result.task, &result.data_hash)) {
        let texts = about_samples(&alike).into_iter();
        warnings.extend(texts.map(|text| Warning::on(alike[0].task, text)));
    }
    for result in results {
        let texts = about_result(result).into_iter();
        warnings.extend(texts.map(|text| Warning::on(result.task, text)));
    }
    merge_repeats(&warnings)
}

/// Takes the runs on each data set, and warns where they are not comparable.
fn about_differences(data_sets: &[Vec<&Run>], has_summaries: bool) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let apart_from_seeds = grouped(data_sets, |runs| data_recipe(&runs[0].manifest)).len();
    if data_sets.len() > 1 && !(has_summaries && apart_from_seeds == 1) {
        let names: Vec<_> = data_sets.iter().map(|runs| runs[0].manifest.data.as_str()).collect();
        warnings.push(Warning::general(format!(
            "These runs are on different data ({}). Their scores are not comparable; models are \
             compared, by id, only where the data sets are versions of the same samples.",
            names.join(", ")
        )));
    }
    for runs in data_sets {
        let mut flags: Vec<_> =
            settings::differences(runs).iter().map(|setting| setting.flag).collect();
        flags.retain(|&flag| flag != settings::SEED || !has_summaries);
        if !flags.is_empty() {
            warnings.push(Warning::general(format!(
                "The runs on {} used different prompts, samples or scoring (they differ in {}), so \
                 a difference between them need not come from the models.",
                runs[0].manifest.data,
                flags.join(", ")
            )));
        }
    }
    warnings
}

/// A stored warning starts with the model as it was typed, since its name can change later.
fn with_name(text: &str, manifest: &Manifest) -> String {
    let rename = |(model, name): (&String, &String)| {
        let rest = text.strip_prefix(model).filter(|rest| rest.starts_with([':', ' ']))?;
        Some(format!("{name}{rest}"))
    };
    manifest.names.iter().find_map(rename).unwrap_or_else(|| text.to_owned())
}

/// Warns of what a server did otherwise than it was asked to.
fn about_call(Call { key, observed, .. }: &Call, manifest: &Manifest) -> Vec<Warning> {
    let mut texts = observed.warnings.clone();
    if !observed.dropped.is_empty() {
        let dropped = observed.dropped.join(", ");
        texts.push(format!("the server rejected {dropped}, so its own defaults applied."));
    }
    if observed.served_by.len() > 1 {
        texts.push(format!(
            "the replies came from different models ({}), and are scored together.",
            observed.served_by.join(", ")
        ));
    }
    texts.extend(observed.mixed_providers());
    let name = manifest.name_of(&key.model);
    texts.iter().map(|text| Warning::on(key.task, format!("{name}: {text}"))).collect()
}

/// Takes results that share their task and data, and says once what holds for them all.
fn about_samples(results: &[&Scored]) -> Vec<String> {
    let (data, mut texts) = (&results[0].data, Vec::new());
    let groups = results.iter().map(|result| result.effective_groups).fold(f64::INFINITY, f64::min);
    if groups < ENOUGH_GROUPS {
        texts.push(format!(
            "{data} has only {} effective groups here (fewer than {ENOUGH_GROUPS}), so the \
             intervals are probably too narrow.",
            groups.floor()
        ));
    }
    let identical = |result: &&Scored| {
        let pairs = result.pairs()?;
        Some((pairs.identical - pairs.identical_after_truncation).div_ceil(result.repeats as usize))
    };
    if let Some(count @ 1..) = results.iter().filter_map(identical).max() {
        texts.push(format!(
            "Pairs in {data} that are identical after normalising, and are scored all the same: \
             {count}."
        ));
    }
    texts
}

fn about_result(result: &Scored) -> Vec<String> {
    let mut texts = Vec::new();
    let (title, asked) = (result.title(), result.n * result.repeats as usize);
    let errors = result.unfinished() - result.pending;
    for (count, fate) in [(result.pending, "are missing"), (errors, "ended in an error")] {
        if count > 0 {
            texts.push(format!("{title} is unfinished: {count} of {asked} answers {fate}."));
        }
    }
    if let Some(pairs) = result.pairs().filter(|pairs| pairs.identical_after_truncation > 0) {
        texts.push(format!(
            "{title}: {} of {} pairs were identical after truncation, so it never saw their patch.",
            pairs.identical_after_truncation, pairs.n
        ));
    }
    if result.probably_truncated > 0 {
        texts.push(format!(
            "{title}: the server probably truncated {} of {asked} prompts. Pass --max-input, or \
             raise its context length and give another --out.",
            result.probably_truncated
        ));
    }
    if let Some(Robustness { transform, left_out, .. }) = &result.robustness
        && let count @ 1.. = left_out.values().sum::<usize>()
    {
        let reasons = left_out.iter().map(|(reason, count)| format!("{count} because {reason}"));
        texts.push(format!(
            "{transform} leaves out {count} of {} samples: {}.",
            count + result.n,
            Vec::from_iter(reasons).join("; ")
        ));
    }
    if result.protocol.threshold.is_some() && !result.has_scores {
        texts.push(format!("{title} has no scores, so --threshold does not apply to it."));
    }
    texts
}

/// Keeps one warning for each text, with all the tasks that drew it.
fn merge_repeats(warnings: &[Warning]) -> Vec<Warning> {
    let merge = |same: Vec<&Warning>| {
        let tasks: BTreeSet<Task> =
            same.iter().flat_map(|warning| warning.tasks.iter().copied()).collect();
        Warning { tasks: tasks.into_iter().collect(), text: same[0].text.clone() }
    };
    grouped(warnings, |warning| &warning.text).into_iter().map(merge).collect()
}
