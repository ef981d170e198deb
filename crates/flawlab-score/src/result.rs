//! One model's result, which is planned as sums and then finished from their resamples.

use std::collections::BTreeMap;

use flawlab_core::{Task, Usage};

use crate::bootstrap::{Bootstrap, Resamples, SumsId};
use crate::breakdown::{self, PlannedSlice};
use crate::collections::OrderedMap;
use crate::report::{ConfusionMatrix, Scored, Standing, UNANSWERED};
use crate::robustness::PlannedRobustness;
use crate::series::{MarkedSeries, Response};
use crate::{stats, verdict};

/// Holds a result whose sums wait for the bootstrap.
pub struct PlannedResult<'a> {
    model: &'a MarkedSeries<'a>,
    sums: SumsId,
    /// The task's control comes first, and then the baselines of the run.
    baselines: OrderedMap<SumsId>,
    methods: OrderedMap<String>,
    breakdowns: OrderedMap<Vec<PlannedSlice>>,
    robustness: Option<PlannedRobustness>,
    leak_controls: Vec<String>,
}

impl<'a> PlannedResult<'a> {
    pub fn plan(
        model: &'a MarkedSeries<'a>,
        of_run: &[&MarkedSeries<'_>],
        bootstrap: &mut Bootstrap,
    ) -> Self {
        let beside =
            of_run.iter().copied().filter(|other| other.series.stands_beside(model.series));
        let beside = Vec::from_iter(beside);
        let leak_controls =
            beside.iter().map(|other| other.series).filter(|series| series.leak_control.is_some());
        let (scoring, view) = (model.scoring, model.view());
        let control = &scoring.descriptor().control;
        let mut baselines = OrderedMap::default();
        baselines.push(control.name, bootstrap.add(scoring.control_sums(&view)));
        for baseline in &beside {
            let sums = scoring.sums(&baseline.view().shared_with(&view));
            baselines.push(&baseline.series.key.model, bootstrap.add(sums));
        }
        Self {
            model,
            sums: bootstrap.add(scoring.sums(&view)),
            baselines,
            methods: methods(model, &beside),
            breakdowns: breakdown::plan(model, bootstrap),
            robustness: PlannedRobustness::plan(model, of_run, bootstrap),
            leak_controls: leak_controls.map(|series| series.key.model.clone()).collect(),
        }
    }

    pub fn finish(self, variant: Option<String>, resamples: &Resamples) -> Scored {
        let Self { model, sums, baselines, methods, breakdowns, robustness, leak_controls } = self;
        let (cases, key, view) = (model.cases, &model.series.key, model.view());
        let compared = model.scoring.descriptor().compared;
        let answers = || model.answers.iter().flatten();

        let outcome_by_slot: Vec<_> = model.responses.iter().map(Response::outcome).collect();
        let mut outcomes = BTreeMap::new();
        for &outcome in outcome_by_slot.iter().flatten() {
            *outcomes.entry(outcome).or_default() += 1;
        }

        let n = cases.list.iter().filter(|case| model.series.why_left_out(case).is_none()).count();

        let manifest = &cases.run.manifest;
        let settings = manifest.settings.in_variant(&key.variant);
        let is_prompted = manifest.calls.iter().any(|call| call.key == *key);

        let mut result = Scored {
            task: key.task,
            model: key.model.clone(),
            name: model.name().to_owned(),
            data: cases.run.manifest.data.clone(),
            variant,
            readout: model.series.readout,
            n,
            groups: cases.groups,
            effective_groups: stats::effective_groups(&view.group_sizes()),
            repeats: cases.repeats as u32,
            scored: view.count(),
            pending: n * cases.repeats - outcomes.values().sum::<usize>(),
            outcomes,
            metrics: resamples.metrics(sums),
            baselines: baselines.map(|name, &baseline| resamples.baseline_metrics(name, baseline)),
            gaps: baselines.map(|_, &baseline| resamples.differences(sums, baseline, compared)),
            verdict: Vec::new(),
            standing: Standing::Unknown,
            one_class: only_class(model),
            detection: model.scoring.detection(&view, &model.answers, &outcome_by_slot),
            confusion_matrix: confusion_matrix(model),
            robustness: None,
            leak_controls,
            methods,
            protocol: model.protocol.clone(),
            cut: answers().filter(|answer| answer.cut).count(),
            probably_truncated: answers().filter(|answer| answer.probably_truncated).count(),
            usage: answers().filter_map(|answer| answer.usage).fold(Usage::default(), Usage::plus),
            // `sum` would make -0.0 of no answers.
            seconds: answers()
                .filter_map(|answer| answer.seconds)
                .fold(0.0, |sum, more| sum + more),
            breakdowns: breakdowns
                .map(|_, slices| slices.iter().map(|slice| slice.finish(resamples)).collect()),
            run: cases.run.name.clone(),
            data_hash: cases.run.manifest.settings.data_hash.clone(),
            has_scores: answers().any(|answer| answer.score.is_some()),
            yes_means_safe: key.task == Task::Detect && is_prompted && settings.yes_means_safe,
            descriptor: model.scoring.descriptor(),
            left_out: cases
                .run
                .tests
                .tasks
                .iter()
                .filter_map(|(id, check)| Some((id.clone(), check.fault.clone()?)))
                .collect(),
            run_index: model.run_index,
            key: key.clone(),
        };
        if let Some(robustness) = robustness {
            robustness.add_to(&mut result, resamples);
        }
        result.verdict = verdict::sentences(&result);
        result.standing = verdict::standing(&result);
        result
    }
}

/// Says how the model, its control and each baseline came by their answers.
fn methods(model: &MarkedSeries<'_>, baselines: &[&MarkedSeries<'_>]) -> OrderedMap<String> {
    let (name, control) = (&model.series.key.model, &model.scoring.descriptor().control);
    let mut methods = OrderedMap::default();
    if let Some(method) = &model.series.method {
        methods.push(name, method.clone());
    }
    if methods.get(control.name).is_none() {
        methods.push(control.name, control.method.to_owned());
    }
    for MarkedSeries { series, .. } in baselines {
        if let Some(method) = &series.method
            && series.key.model != *name
        {
            methods.push(&series.key.model, method.clone());
        }
    }
    methods
}

/// The class of the model's answers, if they all have the same one.
fn only_class(model: &MarkedSeries<'_>) -> Option<String> {
    let marks = model.responses.iter().filter_map(Response::mark);
    let mut classes = marks.map(|mark| model.scoring.grade(mark).class);
    let first = classes.next()??;
    classes.all(|class| class == Some(first)).then(|| first.to_owned())
}

fn confusion_matrix(model: &MarkedSeries<'_>) -> Option<ConfusionMatrix> {
    let mut matrix = ConfusionMatrix::new();
    for (_, mark) in model.view().by_slot() {
        let answer = model.scoring.grade(mark).class.unwrap_or(UNANSWERED).to_owned();
        *matrix.entry(model.scoring.true_class(mark)?).or_default().entry(answer).or_default() += 1;
    }
    (!matrix.is_empty()).then_some(matrix)
}
