//! Scores what a run of `probe` holds beside its readouts: the probe at each layer, and steering.

mod findings;

use std::collections::HashMap;

use flawlab_core::variant::Readout;
use flawlab_core::{Answer, Task};
use flawlab_run::probe::Fit;
use flawlab_run::{Missing, Run};
use flawlab_tasks::scoring::detection::{PAIR_RANK_BALANCED, PAIR_RANKS};
use flawlab_tasks::scoring::{GroupSums, MarkView, TaskCases};

use crate::bootstrap::{Bootstrap, SumsId};
use crate::report::{ChosenProbe, LayerResult, ProbeResult, Report, Scored, SteeringResult};

pub fn add_to(report: &mut Report, runs: &[Run]) {
    for (run_index, run) in runs.iter().enumerate() {
        let Some(probed) = score(run_index, run, report) else { continue };
        // The second finding says what beating a detector that ignores the patch is worth, so it
        // must stand right after that sentence of the probe's verdict.
        let is_probe = |result: &&mut Scored| {
            result.run_index == run_index && result.readout == Some(Readout::Probe)
        };
        if let Some(result) = report.results.iter_mut().find(is_probe)
            && let Some(finding) = probed.findings.get(1)
        {
            result.verdict.insert(result.verdict.len().min(1), finding.clone());
        }
        report.probes.push(probed);
    }
}

/// Returns `None` unless the run has fitted its probes.
fn score(run_index: usize, run: &Run, report: &Report) -> Option<ProbeResult> {
    let fit = run.fit.as_ref()?;
    let result_of = |readout| {
        let mut in_run = report.results.iter().filter(|result| result.run_index == run_index);
        in_run.find(|result| result.readout == Some(readout))
    };
    let (probe, logits) = (result_of(Readout::Probe)?, result_of(Readout::Logits));

    let cases = flawlab_tasks::scored_cases(run, Task::Detect);
    let mut bootstrap = Bootstrap::default();
    let mut plan_ranks = |scores: &[f64]| {
        let by_id = fit.ids.iter().map(String::as_str).zip(scores.iter().copied());
        bootstrap.add(detection_sums(&cases, by_id, run.manifest.protocol.missing).only(PAIR_RANKS))
    };
    let (probe_sums, token_sums) = (plan_ranks(&fit.scores), plan_ranks(&fit.token_scores));
    let layers: Vec<_> =
        fit.sites.iter().map(|layer| (layer.site, plan_ranks(&layer.scores))).collect();
    let SteeringPlan { conditions, pending } = plan_steering(&cases, fit, logits, &mut bootstrap);
    let resamples = bootstrap.run(cases.groups, report.resamples, run.manifest.settings.seed);

    let finish = |condition: &Condition| SteeringResult {
        direction: condition.direction.clone(),
        strength: condition.strength,
        metrics: resamples.metrics(condition.sums),
        changes: resamples.differences(condition.sums, conditions[0].sums, SteeringResult::METRICS),
    };
    let steering: Vec<_> = conditions.iter().map(finish).collect();
    let lead_over_tokens = resamples.difference(probe_sums, token_sums, PAIR_RANK_BALANCED);
    let mut findings = Vec::from_iter(findings::on_ranks(probe, logits));
    findings.extend(findings::on_length(probe, lead_over_tokens.map(|lead| lead.estimate())));
    findings.extend(findings::on_shuffled_labels(probe));
    if pending == 0 {
        findings.extend(findings::on_steering(&steering));
    }
    Some(ProbeResult {
        model: probe.model.clone(),
        data: probe.data.clone(),
        run: run.name.clone(),
        findings,
        chosen: fit
            .folds
            .iter()
            .map(|fold| ChosenProbe { site: fold.probe.site, c: fold.probe.c })
            .collect(),
        layers: layers
            .into_iter()
            .map(|(site, sums)| LayerResult { site, metrics: resamples.metrics(sums) })
            .collect(),
        steering,
        pending,
        run_index,
    })
}

/// Sums a detector that gives these scores, by id. `missing` says what the other cases count as.
fn detection_sums<'a>(
    cases: &TaskCases<'_>,
    scores: impl IntoIterator<Item = (&'a str, f64)>,
    missing: Missing,
) -> GroupSums {
    let scoring = flawlab_tasks::spec(Task::Detect).scoring();
    let stand_in =
        |slot| (missing != Missing::Drop).then(|| scoring.mark_missing(cases.case(slot), missing));
    let mut marks: Vec<_> = (0..cases.slots()).map(stand_in).collect();
    for (id, score) in scores {
        if let Some(slot) = cases.find_slot(id, 0) {
            let answer = Answer { score: Some(score), ..Answer::default() };
            marks[slot] = scoring.mark(cases.case(slot), &answer);
        }
    }
    scoring.sums(&MarkView::new(cases, &marks))
}

#[derive(Default)]
struct SteeringPlan {
    /// The unsteered model comes first, and then each condition that has all of its answers.
    conditions: Vec<Condition>,
    /// The number of answers that are still missing.
    pending: usize,
}

/// Holds one direction at one strength, whose sums wait for the bootstrap.
struct Condition {
    direction: String,
    strength: f64,
    sums: SumsId,
}

fn plan_steering(
    cases: &TaskCases<'_>,
    fit: &Fit,
    logits: Option<&Scored>,
    bootstrap: &mut Bootstrap,
) -> SteeringPlan {
    let (run, mut plan) = (cases.run, SteeringPlan::default());
    let settings = run.manifest.settings.probe.as_ref().and_then(|probe| probe.steering.as_ref());
    let Some((settings, logits)) = settings.zip(logits) else { return plan };

    // The key of a score is its sample's id, its direction and the bits of its strength.
    let mut scores: HashMap<(&str, u32, u64), f64> = HashMap::new();
    for record in run.records.iter().filter(|record| record.key == logits.key) {
        if let Some(score) = record.answer.score {
            scores.insert((&record.id, 0, f64::to_bits(0.0)), score);
        }
    }
    for steered in &run.steered {
        scores.insert((&steered.id, steered.direction, steered.strength.to_bits()), steered.score);
    }

    let ids: Vec<_> = fit.steered().filter_map(|(position, _)| fit.ids.get(position)).collect();
    for (direction, strength) in [(0, 0.0)].into_iter().chain(settings.conditions()) {
        let score_of = |id| scores.get(&(id, direction, f64::to_bits(strength))).copied();
        let found: Vec<_> =
            ids.iter().filter_map(|id| Some((id.as_str(), score_of(id.as_str())?))).collect();
        plan.pending += ids.len() - found.len();
        if found.len() < ids.len() && strength != 0.0 {
            continue;
        }
        let direction = match direction {
            0 if strength == 0.0 => SteeringResult::NONE.to_owned(),
            0 => SteeringResult::PROBE.to_owned(),
            nth => format!("random {nth}"),
        };
        // The pairs that were not chosen for steering were never asked about.
        let sums = detection_sums(cases, found, Missing::Drop).only(SteeringResult::METRICS);
        plan.conditions.push(Condition { direction, strength, sums: bootstrap.add(sums) });
    }
    plan
}
