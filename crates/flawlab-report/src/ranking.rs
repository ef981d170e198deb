//! What the short tables share: their metrics, their baselines, and which entries stand out.

use flawlab_score::model_name::is_null;
use flawlab_score::{Entry, Report, Score};
use flawlab_tasks::scoring::Metric;

/// This follows a score that is clearly worse than the best model's.
pub const WORSE: &str = "†";

/// The metrics with these `names` that any of `entries` has. Without names, they are the task's main ones.
pub fn metrics(entries: &[&Entry<'_>], names: &[String]) -> Vec<&'static Metric> {
    let all = || entries.iter().flat_map(|entry| entry.first().metrics.keys());
    if !names.is_empty() {
        let is_first = |&(position, name): &(usize, &String)| !names[..position].contains(name);
        let distinct = names.iter().enumerate().filter(is_first);
        return distinct.filter_map(|(_, name)| all().find(|metric| metric.name == name)).collect();
    }
    let Some(fullest) = fullest(entries) else { return Vec::new() };
    let mut main = fullest.first().main_metrics().to_vec();
    // The best of all the repeats takes the place of the last column.
    if let [.., best_of_all, _] = fullest.first().best_of_repeats()[..] {
        main.pop();
        main.insert(main.len().min(2), best_of_all);
    }
    let ranks = fullest.first().ranking_metric();
    let is_defined =
        |metric| entries.iter().any(|it| it.score(metric).and_then(Score::value).is_some());
    main.retain(|&metric| metric == ranks || is_defined(metric));
    main
}

/// The first entry with the most scored answers, on whose samples the baselines are shown.
pub fn fullest<'e, 'a>(entries: &[&'e Entry<'a>]) -> Option<&'e Entry<'a>> {
    entries.iter().copied().rev().max_by_key(|entry| entry.first().scored)
}

/// The baseline that does best on the first of `metrics`, where the later ones break ties. It comes with
/// the entry that it was scored beside. One that the user named is an entry already.
pub fn best_baseline<'e, 'a>(
    entries: &[&'e Entry<'a>],
    metrics: &[&Metric],
) -> Option<(&'a str, &'e Entry<'a>)> {
    let fullest = fullest(entries)?;
    let mut candidates = Vec::new();
    for entry in [fullest].into_iter().chain(entries.iter().copied()) {
        let result = entry.first();
        for (name, _) in result.baselines.iter() {
            let is_shared = name != result.descriptor().control.name;
            let is_named = entries.iter().any(|entry| entry.first().model == name);
            if is_shared && !is_named && candidates.iter().all(|&(known, _)| known != name) {
                candidates.push((name, entry));
            }
        }
    }
    let merits = |&(name, entry): &(&str, &Entry<'_>)| {
        let merit = |metric: &&Metric| Some(metric.merit(entry.baseline(name, metric)?.value()?));
        Vec::from_iter(metrics.iter().map(merit))
    };
    candidates
        .into_iter()
        .rev()
        .max_by(|a, b| merits(a).partial_cmp(&merits(b)).unwrap_or(std::cmp::Ordering::Equal))
}

/// Whether `entry` is clearly worse on `metric` than the best model among `rivals`.
pub fn is_clearly_worse(
    report: &Report,
    entry: &Entry<'_>,
    rivals: &[&Entry<'_>],
    metric: &Metric,
) -> bool {
    let merit = |entry: &Entry<'_>| Some(metric.merit(entry.score(metric)?.value()?));
    let models = rivals.iter().filter(|rival| !is_null(&rival.first().model));
    let best =
        models.filter_map(|&rival| Some((rival, merit(rival)?))).max_by(|a, b| a.1.total_cmp(&b.1));
    best.is_some_and(|(best, best_merit)| {
        metric.ranks()
            && merit(entry) < Some(best_merit)
            && report.differ_clearly(entry, best, metric)
    })
}
