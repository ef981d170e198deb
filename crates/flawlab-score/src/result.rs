//! One model's result: planned as sheets, then finished from their resamples.

use std::collections::BTreeMap;

use flawlab_core::Usage;

use crate::bootstrap::{Bootstrap, Draws, SheetId};
use crate::breakdown::{self, PendingSlice};
use crate::entry::Entry;
use crate::tasks::Scoring;
use crate::{Control, Metrics, Named, Scored, Standing, verdict};

pub struct Pending<'a, T: Scoring> {
    entry: &'a Entry<'a, T>,
    sheet: SheetId,
    baselines: Named<SheetId>,
    methods: Named<String>,
    breakdowns: Named<Vec<PendingSlice>>,
}

impl<'a, T: Scoring> Pending<'a, T> {
    pub fn plan(
        entry: &'a Entry<'a, T>,
        stored: &[&Entry<'_, T>],
        bootstrap: &mut Bootstrap,
    ) -> Self {
        let view = entry.view();
        let method = |entry: &Entry<'_, T>| {
            Some((entry.series.key.model.clone(), entry.series.method.clone()?))
        };
        let mut methods: Named<String> = method(entry).into_iter().collect();
        let control = Control::of(T::TASK);
        let mut baselines = Named::from_iter([(control.name, bootstrap.add(T::control(&view)))]);
        if methods.get(control.name).is_none() {
            methods.0.push((control.name.to_owned(), control.method.to_owned()));
        }
        for baseline in stored {
            let name = &baseline.series.key.model;
            let sheet = T::sheet(&baseline.view().shared_with(&view));
            baselines.0.push((name.clone(), bootstrap.add(sheet)));
            methods.0.extend(method(baseline).filter(|_| *name != entry.series.key.model));
        }
        Self {
            entry,
            sheet: bootstrap.add(T::sheet(&view)),
            baselines,
            methods,
            breakdowns: breakdown::plan::<T>(&view, bootstrap),
        }
    }

    pub fn finish(self, variant: Option<String>, draws: &Draws) -> Scored {
        let Self { entry, sheet, .. } = self;
        let (frame, key, view) = (entry.frame, &entry.series.key, entry.view());
        let answers = || entry.answers.iter().flatten();

        let mut outcomes = BTreeMap::new();
        for outcome in (0..frame.slots()).filter_map(|slot| entry.outcome(slot)) {
            *outcomes.entry(outcome).or_default() += 1;
        }
        let mut classes = entry.readings.iter().flatten().map(T::class);
        let one_class =
            classes.next().flatten().filter(|&first| classes.all(|class| class == Some(first)));
        let gaps = |baseline: SheetId| -> Metrics {
            let gap =
                |&metric| Some((metric, draws.difference(sheet, baseline, metric)?.estimate()));
            T::COMPARED.iter().filter_map(gap).collect()
        };
        let slices =
            |slices: &Vec<PendingSlice>| slices.iter().map(|slice| slice.finish(draws)).collect();

        let mut result = Scored {
            task: T::TASK,
            model: key.model.clone(),
            data: frame.run.manifest.data.clone(),
            variant,
            way: entry.series.way,
            n: frame.cases.len(),
            groups: frame.groups,
            effective_groups: view.effective_groups(),
            repeats: frame.repeats as u32,
            scored: view.len(),
            pending: frame.slots() - outcomes.values().sum::<usize>(),
            outcomes,
            metrics: draws.metrics(sheet),
            baselines: self
                .baselines
                .iter()
                .map(|(name, &id)| (name, draws.of_baseline(name, id)))
                .collect(),
            gaps: self.baselines.iter().map(|(name, &id)| (name, gaps(id))).collect(),
            verdict: Vec::new(),
            standing: Standing::Unknown,
            one_class,
            detection: T::detection(entry),
            methods: self.methods,
            protocol: entry.protocol.clone(),
            cut: answers().filter(|answer| answer.cut).count(),
            probably_truncated: answers().filter(|answer| answer.probably_truncated).count(),
            usage: answers().filter_map(|answer| answer.usage).fold(Usage::default(), Usage::plus),
            seconds: answers()
                .filter_map(|answer| answer.seconds)
                .fold(0.0, |sum, more| sum + more),
            breakdowns: self.breakdowns.iter().map(|(by, pending)| (by, slices(pending))).collect(),
            run: frame.run.name.clone(),
            data_hash: frame.run.manifest.settings.data_hash.clone(),
            has_scores: answers().any(|answer| answer.score.is_some()),
            source: (frame.run_index, key.clone()),
        };
        (result.verdict, result.standing) = (verdict::on(&result), verdict::standing(&result));
        result
    }
}
