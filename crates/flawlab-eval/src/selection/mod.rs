//! Which samples a run asks about, and which it may learn from.

mod draw;
mod error;
mod related;
mod retrieval;
mod samples;
mod transformed;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::OnceLock;

use flawlab_core::predictor::{FixContext, Input};
use flawlab_core::{Sample, Task, Variant};
use flawlab_data::{DataSet, Summary};
use flawlab_lang::c::Dialect;
use flawlab_lang::{Language, Normalize, Transform};
use flawlab_run::{Case, Cutoff, RunSettings, Series, Side, Warning};
use flawlab_tasks::spec;
use rayon::prelude::*;

use self::draw::{Drawn, ShownCode, draw_cases, prepare};
pub use self::error::SelectionError;
use self::related::AddedCodeOfCases;
use self::retrieval::ExampleIndex;
pub(crate) use self::retrieval::Retriever;
pub use self::samples::Grouped;
use self::samples::{Samples, starter_with_examples};
use self::transformed::TransformedCode;
use crate::columns::{self, ShownColumns};

/// C stands for C++ too, since a lone function seldom shows which of them it is.
pub(crate) fn family(language: Language) -> Language {
    if Dialect::of(language).is_some() { Language::C } else { language }
}

/// The samples of a run with their labels, which no [`Model`](crate::Model) is given.
pub struct Selection {
    samples: Samples,
    cases: Vec<Case>,
    /// There is one for each case.
    shown: Vec<ShownCode>,
    transformed: TransformedCode,
    added_code: AddedCodeOfCases,
    /// Each is built when examples of its task are first retrieved.
    example_indices: BTreeMap<Task, OnceLock<ExampleIndex>>,
    position_of_id: HashMap<String, usize>,
    normalize: Normalize,
    /// The tasks that have cases.
    tasks: Vec<Task>,
    has_pairs: bool,
    warnings: Vec<Warning>,
    /// Whether flawlab made up the data's ids, by numbering its rows from 1.
    pub(crate) numbers_rows: bool,
}

impl Selection {
    pub(crate) fn new(
        data: DataSet,
        train: Option<DataSet>,
        settings: &RunSettings,
        shown_columns: &ShownColumns,
        only_pairs: bool,
    ) -> Result<Self, SelectionError> {
        let DataSet { samples: data, summary } = data;
        let mut caveats = summary.caveats();
        caveats.extend(train.iter().flat_map(|train| train.summary.caveats()));
        let mut starter = starter_with_examples();
        columns::keep_shown(&mut starter, &Summary::default(), shown_columns);
        let samples = Samples::new(data, train.map(|train| train.samples), starter, settings)?;
        let drawn = draw_cases(&samples.tested(), settings, only_pairs, summary.label_hint())?;
        let mut selection = Self::of_drawn(samples, drawn, settings.normalize);
        selection.numbers_rows = summary.numbers_rows();
        selection.warnings.extend(caveats.into_iter().map(Warning::general));
        let about_data = selection.warnings_about_data(settings);
        selection.warnings.extend(about_data);
        let Self { cases, shown, samples, warnings, added_code, .. } = &mut selection;
        *added_code = AddedCodeOfCases::new(cases, shown, samples, settings, warnings)?;
        // A run stores its cases, and has the related code in its prompts.
        cases.iter_mut().for_each(|case| case.sample.related = Vec::new());
        selection.transformed =
            TransformedCode::new(cases, shown, &settings.transforms, settings.seed, warnings)?;
        Ok(selection)
    }

    /// Functions with no truth, all of which are asked about. Examples come from the starter set.
    pub(crate) fn unlabelled(functions: Vec<Sample>, task: Task) -> Self {
        let (samples, functions) = Samples::beside_starter(functions);
        let (cases, shown) = functions
            .par_iter()
            .map(|function| prepare(function, vec![task], Normalize::FULL))
            .unzip();
        let drawn = Drawn { cases, shown, tasks: vec![task], warnings: Vec::new() };
        Self::of_drawn(samples, drawn, Normalize::FULL)
    }

    fn of_drawn(samples: Samples, drawn: Drawn, normalize: Normalize) -> Self {
        let Drawn { cases, shown, tasks, warnings } = drawn;
        let ids = cases.iter().map(|case| case.sample.id.clone());
        Self {
            position_of_id: ids.zip(0..).collect(),
            has_pairs: !flawlab_core::pairs(cases.iter().map(|case| &case.sample)).is_empty(),
            samples,
            cases,
            shown,
            transformed: TransformedCode::default(),
            added_code: AddedCodeOfCases::default(),
            example_indices: Task::iter().map(|task| (task, OnceLock::new())).collect(),
            normalize,
            tasks,
            warnings,
            numbers_rows: false,
        }
    }

    /// Missing fixes, leaks, and training data with one class.
    fn warnings_about_data(&self, settings: &RunSettings) -> Vec<Warning> {
        let mut warnings = Vec::new();
        let detects = self.tasks.contains(&Task::Detect);
        if detects && settings.paired && !self.has_pairs {
            let text = "--paired found no fix to add; --map names a column that holds `fixed`.";
            warnings.push(Warning::on(Task::Detect, text));
        }
        let tested: Vec<_> = self.cases.iter().map(|case| &case.sample).collect();
        let held_out: Vec<_> = self.held_out().into_iter().map(|known| &known.sample).collect();
        let leaks = flawlab_leaks::warnings(&tested, &held_out, self.normalize, settings.seed);
        warnings.extend(leaks.into_iter().filter(|leak| {
            leak.tasks.is_empty() || leak.tasks.iter().any(|task| self.tasks.contains(task))
        }));
        let classes: BTreeSet<_> =
            self.samples.training().iter().filter_map(|known| known.sample.label).collect();
        if detects && classes.len() == 1 {
            let text = "The training data has one class only, so examples and fitted baselines \
                        know no other.";
            warnings.push(Warning::on(Task::Detect, text));
        }
        warnings
    }

    /// The samples that are asked about.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// The training samples, unless they are themselves under test.
    pub fn held_out(&self) -> Vec<&Grouped> {
        self.samples.held_out()
    }

    /// The steps of normalising that the run applies to all code.
    pub fn normalize(&self) -> Normalize {
        self.normalize
    }

    /// The tasks that have cases.
    pub(crate) fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    pub(crate) fn has_pairs(&self) -> bool {
        self.has_pairs
    }

    pub(crate) fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The positions of the cases that `task` asks about.
    pub(crate) fn asked(&self, task: Task) -> impl Iterator<Item = usize> {
        (0..self.cases.len()).filter(move |&case| self.cases[case].tasks.contains(&task))
    }

    /// The positions of the cases that `series` asks about.
    pub(crate) fn asked_in(&self, series: &Series) -> impl Iterator<Item = usize> {
        self.asked(series.key.task).filter(|&case| series.why_left_out(&self.cases[case]).is_none())
    }

    /// The transformations that can rewrite some of the cases of `task`.
    pub(crate) fn transforms(&self, task: Task) -> Vec<Transform> {
        let rewrites_any = |&transform: &Transform| {
            self.asked(task).any(|case| self.transformed.get(transform, case).is_some())
        };
        self.transformed.transforms().filter(rewrites_any).collect()
    }

    pub(crate) fn transformed_hash(&self) -> Option<String> {
        self.transformed.hash()
    }

    pub(crate) fn added_code_hash(&self) -> String {
        self.added_code.hash()
    }

    /// The [families](family) of the languages that `task` asks about.
    pub(crate) fn language_families(&self, task: Task) -> HashSet<Language> {
        self.asked(task).map(|case| family(self.shown[case].language)).collect()
    }

    /// Refuses a cutoff that leaves nothing to compare.
    pub(crate) fn check_cutoff(&self, cutoff: Cutoff) -> Result<(), SelectionError> {
        let count =
            |side| self.cases.iter().filter(|case| cutoff.side_of(&case.sample) == side).count();
        let [before, after, undated] = [Some(Side::Before), Some(Side::After), None].map(count);
        if before == 0 || after == 0 {
            return Err(SelectionError::OneSided { cutoff, before, after, undated });
        }
        Ok(())
    }

    /// All that a model gets to know about a case in one variant.
    pub(crate) fn input(&self, case: usize, variant: &Variant, repeat: u32) -> Input<'_> {
        let Case { sample, group, line_map, .. } = &self.cases[case];
        let rewritten_of =
            |case| variant.transform.and_then(|transform| self.transformed.get(transform, case));
        let code_of = |case: usize| {
            rewritten_of(case).map_or(&self.shown[case].text, |code| &code.text).as_str()
        };
        let rewritten = rewritten_of(case);
        Input {
            id: &sample.id,
            group: *group,
            repeat,
            language: self.shown[case].language,
            code: code_of(case),
            line_map: rewritten.map_or(line_map, |code| &code.line_map),
            transform: rewritten.and(variant.transform),
            original: &sample.code,
            context: variant.context.then(|| FixContext::of(sample)),
            related: variant.added_code.and_then(|added| self.added_code.get(case, added, code_of)),
            has_implied_headers: sample.tests.as_ref().is_some_and(|tests| tests.cweval.is_some()),
            columns: Some(&sample.columns),
        }
    }

    pub(crate) fn position_of(&self, id: &str) -> Option<usize> {
        self.position_of_id.get(id).copied()
    }

    pub(crate) fn case_of(&self, id: &str) -> Option<&Case> {
        self.cases.get(self.position_of(id)?)
    }

    /// Every sample of the data, in any split.
    pub(crate) fn all_samples(&self) -> impl Iterator<Item = &Sample> {
        self.samples.all().iter().map(|known| &known.sample)
    }

    /// The split under test, before `--limit`.
    pub(crate) fn tested(&self) -> Vec<&Grouped> {
        self.samples.tested()
    }

    /// What retrieves the examples of `task`.
    pub(crate) fn retriever(&self, task: Task) -> Retriever<'_> {
        let (samples, _) = self.example_source(task);
        let build = || ExampleIndex::new(&samples, task, self.normalize);
        let index = self.example_indices[&task].get_or_init(build);
        Retriever { samples, index, normalize: self.normalize }
    }

    /// The samples that few-shot examples of `task` come from, and what reports call them.
    pub(crate) fn example_source(&self, task: Task) -> (Vec<&Grouped>, &'static str) {
        let has_truth = |known: &&Grouped| spec(task).has_truth(&known.sample);
        let training: Vec<_> = self.samples.training().into_iter().filter(has_truth).collect();
        if training.is_empty() {
            (self.samples.starter().iter().filter(has_truth).collect(), "the starter set")
        } else {
            (training, "the training data")
        }
    }
}
