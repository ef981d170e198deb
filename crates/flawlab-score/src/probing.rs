//! What a run of `probe` holds beside its ways: the curve by layer, steering, and their meaning.

use std::collections::HashMap;

use flawlab_core::probe::{Fit, SHUFFLED, TOKENS, Way};
use flawlab_core::run::{Missing, Run};
use flawlab_core::{Answer, Task};

use crate::bootstrap::{Bootstrap, Draws, SheetId};
use crate::frame::{Frame, View};
use crate::metric::{RANKS, number};
use crate::tasks::{Detect, Scoring};
use crate::verdict::relation;
use crate::{AtSite, Chosen, Estimate, Probed, Report, Scored, Standing, Steer};

const STEERED: [&str; 3] = ["flag_rate", "net", "pair_rank"];
const BALANCED: &str = "pair_rank_balanced";
/// With fewer pairs in a stratum, the balanced rank's interval cannot be trusted.
const LEAST_IN_A_STRATUM: u64 = 10;

pub fn add_to(report: &mut Report, runs: &[Run]) {
    for (index, run) in runs.iter().enumerate() {
        let Some(fit) = &run.fit else { continue };
        let Some(probed) = score(&Frame::new(runs, index, Task::Detect), fit, report) else {
            continue;
        };
        // What "beats a detector that ignores the patch" is worth must stand right beside it.
        let is_probe =
            |result: &&mut Scored| result.source.0 == index && result.way == Some(Way::Probe);
        if let Some(result) = report.results.iter_mut().find(is_probe) {
            let at = result.verdict.len().min(1);
            result.verdict.splice(at..at, probed.findings.get(1).cloned());
        }
        report.probes.push(probed);
    }
}

fn score(frame: &Frame<'_>, fit: &Fit, report: &Report) -> Option<Probed> {
    let run = frame.run;
    let way = |way| {
        report.results.iter().find(|own| own.source.0 == frame.run_index && own.way == Some(way))
    };
    let probe = way(Way::Probe)?;
    let mut sheets = Sheets { frame, bootstrap: Bootstrap::default() };
    let missing = run.manifest.protocol.missing;
    let mut of_all = |scores: &[f64]| {
        sheets.add(fit.ids.iter().map(String::as_str).zip(scores.iter().copied()), missing, &RANKS)
    };
    let (own, tokens) = (of_all(&fit.scores), of_all(&fit.token_scores));
    let layers: Vec<_> = fit.sites.iter().map(|at| (at.site, of_all(&at.scores))).collect();
    let (steering, pending) = plan_steering(fit, way(Way::Logits), &mut sheets);
    let draws = sheets.bootstrap.run(frame.groups, report.resamples, run.manifest.settings.seed);

    let steer = |(direction, strength, sheet): &(String, f64, SheetId)| {
        let change =
            |metric| Some((metric, draws.difference(*sheet, steering[0].2, metric)?.estimate()));
        let (direction, changes) =
            (direction.clone(), STEERED.into_iter().filter_map(change).collect());
        Steer { direction, strength: *strength, metrics: draws.metrics(*sheet), changes }
    };
    let steering: Vec<_> = steering.iter().map(steer).collect();
    let mut findings = Vec::from_iter(on_ranks(probe, way(Way::Logits)));
    findings.extend(on_length(probe, &draws, [own, tokens]));
    findings.extend(on_shuffled_labels(probe));
    findings.extend(on_steering(&steering).filter(|_| pending == 0));
    Some(Probed {
        model: probe.model.clone(),
        data: probe.data.clone(),
        run: run.name.clone(),
        findings,
        chosen: fit
            .folds
            .iter()
            .map(|fold| Chosen { site: fold.probe.site, c: fold.probe.c })
            .collect(),
        layers: layers
            .into_iter()
            .map(|(site, id)| AtSite { site, metrics: draws.metrics(id) })
            .collect(),
        steering,
        pending,
        source: frame.run_index,
    })
}

struct Sheets<'a> {
    frame: &'a Frame<'a>,
    bootstrap: Bootstrap,
}

impl Sheets<'_> {
    /// `missing` says what the cases without a score count as.
    fn add<'i>(
        &mut self,
        scores: impl Iterator<Item = (&'i str, f64)>,
        missing: Missing,
        metrics: &'static [&'static str],
    ) -> SheetId {
        let frame = self.frame;
        let blank = |slot| {
            (missing != Missing::Drop)
                .then(|| Detect::blank(frame.cases[frame.case_of(slot)], missing))
        };
        let mut marks: Vec<_> = (0..frame.slots()).map(blank).collect();
        for (case, score) in
            scores.filter_map(|(id, score)| Some((*frame.position.get(id)?, score)))
        {
            let answer = Answer { score: Some(score), ..Answer::default() };
            marks[frame.slot(case, 0)] = Detect::mark(frame.cases[case], &answer);
        }
        let view = View { frame, marks: marks.iter().map(Option::as_ref).collect() };
        self.bootstrap.add(Detect::sheet(&view).only(metrics))
    }
}

/// The direction, strength and sheet of each condition that is whole, and the answers still missing.
fn plan_steering(
    fit: &Fit,
    logits: Option<&Scored>,
    sheets: &mut Sheets<'_>,
) -> (Vec<(String, f64, SheetId)>, usize) {
    let run = sheets.frame.run;
    let settings = run.manifest.settings.probe.as_ref().and_then(|probe| probe.steering.as_ref());
    let Some((settings, logits)) = settings.zip(logits) else { return (Vec::new(), 0) };
    let ids: Vec<_> = fit.steered().filter_map(|(at, _)| fit.ids.get(at)).collect();
    let unsteered = run.records.iter().filter(|record| record.key == logits.source.1);
    let unsteered =
        unsteered.filter_map(|record| Some(((&record.id, 0, 0.0), record.answer.score?)));
    let steered = run.steered.iter().map(|own| ((&own.id, own.direction, own.strength), own.score));
    let key = |(id, direction, strength): (_, u32, f64)| (id, direction, strength.to_bits());
    let scores: HashMap<_, _> =
        unsteered.chain(steered).map(|(place, score)| (key(place), score)).collect();

    let (mut planned, mut pending) = (Vec::new(), 0);
    for (direction, strength) in [(0, 0.0)].into_iter().chain(settings.conditions()) {
        let found = ids
            .iter()
            .filter_map(|&id| Some((id.as_str(), *scores.get(&key((id, direction, strength)))?)));
        let missing = ids.len() - found.clone().count();
        let name = match direction {
            0 if strength == 0.0 => Steer::NONE.to_owned(),
            0 => Steer::PROBE.to_owned(),
            nth => format!("random {nth}"),
        };
        pending += missing;
        // The pairs that were not chosen for steering were never asked about.
        planned.extend(
            (missing == 0 || strength == 0.0)
                .then(|| (name, strength, sheets.add(found, Missing::Drop, &STEERED))),
        );
    }
    (planned, pending)
}

/// Where a rank stands beside the 0.5 of guessing.
fn beside_chance(result: &Scored, rank: &Estimate) -> Standing {
    let lead = |bound: Option<f64>| Some(bound? - 0.5);
    result.standing_by(Some(&Estimate { low: lead(rank.low), high: lead(rank.high), ..*rank }))
}

fn on_ranks(probe: &Scored, logits: Option<&Scored>) -> Option<String> {
    let own = probe.metrics.get("pair_rank")?;
    let logits = logits.and_then(|logits| logits.metrics.get("pair_rank"));
    let logits =
        logits.map_or(String::new(), |rank| format!(", and the model's own logits in {rank}"));
    let shorter = probe.baselines.get("null:shorter")?.get("pair_rank")?;
    Some(format!(
        "The probe ranks the vulnerable half above its fix in {own} of pairs{logits}. Calling the shorter half vulnerable gets {shorter}."
    ))
}

fn on_length(probe: &Scored, draws: &Draws, [own, tokens]: [SheetId; 2]) -> Option<String> {
    let pairs = |stratum| probe.metrics.get(stratum).map_or(0, |rank| rank.n);
    let (added, removed) = (pairs("pair_rank_added"), pairs("pair_rank_removed"));
    if added.min(removed) < LEAST_IN_A_STRATUM {
        return Some(format!(
            "These pairs cannot show whether the probe reads more than length: the fix added code in {added} and removed code in {removed}."
        ));
    }
    let (balanced, lead) = (probe.metrics.get(BALANCED)?, draws.difference(own, tokens, BALANCED)?);
    Some(format!(
        "With fixes that add code and fixes that remove it weighed alike, the probe gets {balanced}. So it {} the 0.5 of length alone, and it {} a bag of tokens, which gets {}.",
        relation(beside_chance(probe, balanced)),
        relation(probe.standing_by(Some(&lead.estimate()))),
        probe.baselines.get(TOKENS)?.get(BALANCED)?
    ))
}

fn on_shuffled_labels(probe: &Scored) -> Option<String> {
    let rank = probe.baselines.get(SHUFFLED)?.get("pair_rank")?;
    Some(match beside_chance(probe, rank) {
        Standing::Better => format!(
            "With shuffled labels it still gets {rank}: doubt a lead of that size, and try another --seed."
        ),
        _ => format!("With shuffled labels it gets {rank}."),
    })
}

fn on_steering(all: &[Steer]) -> Option<String> {
    let (unsteered, steered) = all.split_first()?;
    let (along, random): (Vec<_>, Vec<_>) =
        steered.iter().partition(|own| own.direction == Steer::PROBE);
    let span = |steers: &[&Steer], metric| {
        let values = || steers.iter().filter_map(|own| own.metrics.value(metric));
        format!("{} to {}", number(values().reduce(f64::min)), number(values().reduce(f64::max)))
    };
    let moves = |words, metric| {
        let start = number(unsteered.metrics.value(metric));
        format!(
            "{words} is {start} unsteered, {} along the probe's direction, and {} along random ones.",
            span(&along, metric),
            span(&random, metric)
        )
    };
    let pairs = unsteered.metrics.get("net")?.n;
    Some(format!(
        "{} {}",
        moves(format!("On {pairs} held-out pairs, the flag rate"), "flag_rate"),
        moves("Net".into(), "net")
    ))
}
