//! Finding the results that differ only by seed, and comparing methods over their seeds.

use flawlab_core::ModelSpec;
use flawlab_run::{Manifest, Run};
use flawlab_tasks::scoring::Metric;
use statrs::statistics::Statistics;

use crate::collections::grouped;
use crate::compare::adjust;
use crate::entry::Entry;
use crate::estimate::Estimate;
use crate::report::{Comparison, Report, Scored, Summary, SummaryComparison};
use crate::settings::{self, VARIANT_JOINER};
use crate::spread::{Spread, Variance};

/// A result with the seeds behind it: those of its model's training, of its run and of its split.
struct Candidate<'a> {
    index: usize,
    result: &'a Scored,
    seeds: [u64; 3],
    /// Its model, where that stands for a seed which flawlab cannot see.
    unseen_seed: Option<&'a str>,
    /// All else that it depends on.
    recipe: Vec<String>,
}

/// What a run's data has in common with the splits that other seeds make of the same samples.
pub fn data_recipe(manifest: &Manifest) -> &str {
    manifest.origins.split.as_ref().map_or(&manifest.settings.data_hash, |split| &split.recipe)
}

/// Adds the summaries, and the comparisons that they take part in.
pub fn add_to(report: &mut Report, runs: &[Run]) {
    let finished = report.results.iter().enumerate().filter(|(_, result)| result.unfinished() == 0);
    let candidates = Vec::from_iter(
        finished.map(|(index, result)| candidate(index, result, &runs[result.run_index])),
    );
    let mut summaries: Vec<Summary> = Vec::new();
    for alike in grouped(&candidates, |it| (it.result.task, &it.result.key.variant, &it.recipe)) {
        // A seed that was run twice is no second draw.
        let draws = grouped(alike, |it| (it.seeds, it.unseen_seed));
        let members = Vec::from_iter(draws.into_iter().map(|same| same[0]));
        if members.len() > 1 {
            let mut summary = summary(&members);
            let title =
                |it: &Summary| (it.task, it.data.clone(), it.name.clone(), it.variant.clone());
            if summaries.iter().any(|earlier| title(earlier) == title(&summary)) {
                summary.variant = Some(pattern(members.iter().map(|it| &*it.result.model)));
            }
            summaries.push(summary);
        }
    }
    report.summaries = summaries;
    let sections = report.sections();
    let with_seeds = sections.iter().filter(|section| section.iter().any(Entry::has_seeds));
    report.summary_comparisons =
        with_seeds.flat_map(|section| compare_all(section, &report.comparisons)).collect();
}

fn candidate<'a>(index: usize, result: &'a Scored, run: &Run) -> Candidate<'a> {
    let Manifest { settings, origins, names, .. } = &run.manifest;
    let training = origins.trained.get(&result.model);
    // A user who gives one name to several models that were made elsewhere says that they are one method.
    let is_made_elsewhere = matches!(
        ModelSpec::parse(&result.model),
        ModelSpec::File(_) | ModelSpec::Program(_) | ModelSpec::Folder(_)
    );
    let method = names.get(&result.model).filter(|_| is_made_elsewhere && training.is_none());
    let model = match (training, method) {
        (Some(training), _) => training.recipe.clone(),
        (None, Some(name)) => name.clone(),
        (None, None) => {
            let identity = settings.models.iter().find(|model| model.name == result.model);
            format!("{} {identity:?}", result.model)
        }
    };
    let prompts = settings.in_variant(&result.key.variant);
    let mut recipe = settings::without_seed(run);
    recipe.extend([model, data_recipe(&run.manifest).to_owned(), prompts.prompts.clone()]);
    recipe.push(prompts.shots.to_string());
    let [of_training, of_split] =
        [training, origins.split.as_ref()].map(|it| it.map_or(0, |it| it.seed));
    let unseen_seed = method.map(|_| &*result.model);
    Candidate { index, result, seeds: [of_training, settings.seed, of_split], unseen_seed, recipe }
}

fn summary(members: &[&Candidate<'_>]) -> Summary {
    let results = || members.iter().map(|member| member.result);
    let first = members[0];
    let distinct = |&kind: &usize| grouped(members, |member| member.seeds[kind]).len();
    let kind = (0..first.seeds.len()).rev().max_by_key(distinct).unwrap_or(0);
    let groups = results().map(|result| result.effective_groups).fold(f64::INFINITY, f64::min);
    let spread = |metric: &'static Metric| {
        let estimates: Option<Vec<_>> =
            results().map(|it| it.metrics.get(metric).copied()).collect();
        Some((metric.name, Spread::of(&estimates?, groups).within(metric)))
    };
    let parts = |result: &'_ Scored| -> Vec<String> {
        result.variant.iter().flat_map(|it| it.split(VARIANT_JOINER)).map(str::to_owned).collect()
    };
    let mut shared = parts(first.result);
    shared.retain(|part| results().all(|result| parts(result).contains(part)));
    Summary {
        name: pattern(results().map(|result| &*result.name)),
        variant: (!shared.is_empty()).then(|| shared.join(VARIANT_JOINER)),
        task: first.result.task,
        data: pattern(results().map(|result| &*result.data)),
        seeds: members.iter().map(|member| member.seeds[kind]).collect(),
        metrics: first.result.metrics.keys().filter_map(spread).collect(),
        members: members.iter().map(|member| member.index).collect(),
    }
}

/// One name for all of `names`, such as `linevul-*` for `linevul-1` and `linevul-12`.
fn pattern<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names = Vec::from_iter(names);
    let split = |name: &&str| {
        let letters = Vec::from_iter(name.chars());
        let is_one_word = |a: &char, b: &char| {
            a.is_alphabetic() && b.is_alphabetic() || a.is_numeric() && b.is_numeric()
        };
        Vec::from_iter(letters.chunk_by(is_one_word).map(String::from_iter))
    };
    let words = Vec::from_iter(names.iter().map(split));
    let first = &words[0];
    if words.iter().all(|other| other == first) {
        return first.concat();
    }
    let shortest = words.iter().map(Vec::len).min().unwrap_or(0);
    let is_shared = |&at: &usize| words.iter().all(|other| other[at] == first[at]);
    let start = (0..shortest).take_while(is_shared).count();
    let is_shared_end = |&back: &usize| {
        words.iter().all(|other| other[other.len() - back] == first[first.len() - back])
    };
    let end = (1..=shortest - start).take_while(is_shared_end).count();
    if start + end == 0 {
        return names.join(" + ");
    }
    format!("{}*{}", first[..start].concat(), first[first.len() - end..].concat())
}

/// Compares every two entries of a section. `comparisons` are those of single results.
fn compare_all(section: &[Entry<'_>], comparisons: &[Comparison]) -> Vec<SummaryComparison> {
    let mut all = Vec::new();
    for (position, a) in section.iter().enumerate() {
        for b in &section[position + 1..] {
            let joins = |it: &&Comparison| {
                let links = |one: &Entry<'_>, other: &Entry<'_>| {
                    one.indices.contains(&it.a_index) && other.indices.contains(&it.b_index)
                };
                links(a, b) || links(b, a)
            };
            let by_metric = grouped(comparisons.iter().filter(joins), |it| it.metric);
            all.extend(by_metric.iter().filter_map(|of_seeds| compare(a, b, of_seeds)));
        }
    }
    let metrics = Vec::from_iter(grouped(&all, |it| it.metric).iter().map(|same| same[0].metric));
    for metric in metrics {
        let family = all.iter_mut().filter(|it| it.metric == metric);
        adjust(family.filter_map(|it| Some((it.p?, &mut it.holm_p))));
    }
    all
}

/// `of_seeds` compare single results of the two, on one metric.
fn compare(a: &Entry<'_>, b: &Entry<'_>, of_seeds: &[&Comparison]) -> Option<SummaryComparison> {
    let fullest = of_seeds.iter().max_by_key(|it| it.n)?;
    let values = |entry: &Entry<'_>| -> Option<Vec<f64>> {
        entry.results.iter().map(|result| result.metrics.value(fullest.metric)).collect()
    };
    let (a_values, b_values) = (values(a)?, values(b)?);
    let value = a_values.iter().mean() - b_values.iter().mean();
    // Results on other splits or draws share few samples, and say little of how the two go together.
    let paired = of_seeds.iter().filter(|it| 2 * it.n > fullest.n);
    let errors = Vec::from_iter(paired.filter_map(|it| it.standard_error));
    let groups = f64::min(a.effective_groups(), b.effective_groups());
    let variance = (!errors.is_empty()).then(|| {
        let of_samples = Variance::of_samples(&errors, groups);
        Variance::sum(&[Variance::of_seeds(&a_values), Variance::of_seeds(&b_values), of_samples])
    });
    let margin = variance.and_then(Variance::margin);
    Some(SummaryComparison {
        task: fullest.task,
        data: a.data.to_owned(),
        a: a.name.to_owned(),
        b: b.name.to_owned(),
        a_variant: a.variant.map(str::to_owned),
        b_variant: b.variant.map(str::to_owned),
        metric: fullest.metric,
        difference: Estimate {
            value: Some(value),
            low: margin.map(|margin| value - margin),
            high: margin.map(|margin| value + margin),
            ..fullest.difference
        },
        // Where nothing varies, the test of any two results holds for all of them.
        p: variance.and_then(|variance| variance.p(value)).or(fullest.p),
        holm_p: None,
        a_index: a.indices[0],
        b_index: b.indices[0],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_keeps_whole_words() {
        let of = |names: &[&str]| pattern(names.iter().copied());
        assert_eq!(of(&["linevul-1", "linevul-12"]), "linevul-*");
        assert_eq!(of(&["runs/s0/best", "runs/s1/best"]), "runs/s*/best");
        assert_eq!(of(&["net", "net-2"]), "net*");
        assert_eq!(of(&["L", "L"]), "L");
        assert_eq!(of(&["first", "second"]), "first + second");
    }
}
