//! The one sentence that sums up all the models on a task and data set.

use flawlab_score::model_name::is_null;
use flawlab_score::{Entry, Standing, grouped};
use flawlab_tasks::scoring::baseline::{FLAG_ALL, SHORTER};
use flawlab_tasks::scoring::detection::NET;
use flawlab_tasks::scoring::metric::F1;

use crate::short_names::Titles;

/// More models than this are counted, and not named.
const MOST_NAMED: usize = 4;

/// It is `None` for a single result, whose own verdict says it better. Baselines do not count as models
/// unless there is no other, and transformed code has a table of its own.
pub fn of(section: &[Entry<'_>], titles: &Titles) -> Option<String> {
    let mut models =
        Vec::from_iter(section.iter().filter(|entry| entry.first().robustness.is_none()));
    if models.iter().any(|entry| !is_null(&entry.first().model)) {
        models.retain(|entry| !is_null(&entry.first().model));
    }
    if models.len() < 2 && !models.first()?.has_seeds() {
        return None;
    }
    if models.iter().all(|entry| entry.standing() == Standing::Unknown) {
        return Some(
            "There are too few groups or answers to tell any model from a baseline.".to_owned(),
        );
    }
    let first = models.iter().find(|entry| entry.standing() != Standing::Unknown)?.first();
    let metric = first.ranking_metric();
    let baseline = match first.detection {
        Some(_) if metric == NET => "a detector that ignores the patch".to_owned(),
        Some(_) => "a detector that ignores the code".to_owned(),
        None => format!("the strongest baseline on {}", metric.label),
    };
    let better =
        Vec::from_iter(models.iter().copied().filter(|it| it.standing() == Standing::Better));
    let beat = |name, metric| {
        let standings = || models.iter().map(move |entry| entry.standing_beside(name, metric));
        let is_known = standings().any(|standing| standing != Standing::Unknown);
        is_known.then(|| standings().any(|standing| standing == Standing::Better))
    };
    let (joiner, nobody) = (if better.is_empty() { "and" } else { "but" }, nobody(&models));
    let caveat = if !better.is_empty() && beat(SHORTER, NET) == Some(false) {
        format!(", but {nobody} calling the shorter half vulnerable")
    } else if beat(FLAG_ALL, F1) == Some(false) {
        format!(", {joiner} on F1 {nobody} flagging everything")
    } else {
        String::new()
    };
    Some(format!("{} {baseline}{caveat}.", who_beats(&better, &models, titles)))
}

fn nobody(models: &[&Entry<'_>]) -> &'static str {
    if models.len() == 1 { "it does not clearly beat" } else { "none clearly beats" }
}

/// The start of the sentence, up to what the `better` among `all` do better than.
fn who_beats(better: &[&Entry<'_>], all: &[&Entry<'_>], titles: &Titles) -> String {
    let has_variants = grouped(all, |entry| entry.name).len() < all.len();
    let (count, noun) = (all.len(), if has_variants { "variant" } else { "model" });
    let names = Vec::from_iter(better.iter().take(MOST_NAMED).map(|entry| titles.of_entry(entry)));
    match (&names[..], all) {
        ([], [only]) => format!("{} does not clearly beat", titles.of_entry(only)),
        ([], [_, _]) => format!("Neither {noun} clearly beats"),
        ([], _) => format!("None of the {count} {noun}s clearly beats"),
        ([name], [_]) => format!("{name} clearly beats"),
        ([name], _) => format!("Only {name} clearly beats"),
        _ if better.len() == count && count > 2 => format!("All {count} {noun}s clearly beat"),
        _ if better.len() > MOST_NAMED => {
            let more = better.len() - MOST_NAMED;
            format!("{} and {more} more of the {count} {noun}s clearly beat", names.join(", "))
        }
        ([others @ .., last], _) => format!("{} and {last} clearly beat", others.join(", ")),
    }
}
