//! Which samples a run asks about, and which it may learn from.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use flawlab_code::{Normalize, normalize};
use flawlab_core::predictor::Input;
use flawlab_core::run::{Case, Settings, Warning};
use flawlab_core::{Sample, TEST, TRAIN, Task, limited, seed};
use flawlab_data::DataSet;
use rayon::prelude::*;

use crate::EvalError;

/// The `--split` that stands for every row.
const ALL: &str = "all";

/// A sample with the number of its group, which is the same across the data, `--train` and the
/// starter set.
#[derive(Debug, Clone)]
pub struct Grouped {
    pub sample: Sample,
    pub group: u32,
}

#[derive(Default)]
pub struct Selection {
    pub(crate) cases: Vec<Case>,
    /// The normalised code of each case.
    pub(crate) codes: Vec<String>,
    pub(crate) normalize: Normalize,
    /// The tasks that have cases.
    pub(crate) tasks: Vec<Task>,
    pub(crate) warnings: Vec<Warning>,
    /// Whether flawlab made up the data's ids, by numbering its rows from 1.
    pub(crate) numbers_rows: bool,
    position: HashMap<String, usize>,
    split: Option<String>,
    data: Vec<Grouped>,
    train: Option<Vec<Grouped>>,
    starter: Vec<Grouped>,
}

impl Selection {
    pub fn new(
        data: DataSet,
        train: Option<DataSet>,
        settings: &Settings,
        steps: Normalize,
    ) -> Result<Self, EvalError> {
        let DataSet { samples: data, summary } = data;
        let mut caveats = summary.caveats();
        caveats.extend(train.iter().flat_map(|train| train.summary.caveats()));
        let train = train.map(|train| train.samples);
        let expand = |samples, is_wanted| {
            if is_wanted { flawlab_data::add_fixes(samples) } else { Ok(samples) }
        };
        let data = expand(data, settings.paired)?;
        // Examples and baselines need both classes, whatever the test data has.
        let lacks_safe = train.iter().flatten().all(|sample| sample.label != Some(false));
        let train = train.map(|train| expand(train, settings.paired || lacks_safe)).transpose()?;
        let split = choose_split(&data, settings.split.as_deref())?;
        let has_train = train.is_some();
        let [data, train, starter] =
            group_together([data, train.unwrap_or_default(), flawlab_data::starter()]);
        let train = has_train.then_some(train);
        let mut selection =
            Self { normalize: steps, split, data, train, starter, ..Self::default() };
        selection.numbers_rows = summary.numbers_rows();
        selection.draw_cases(settings, summary.label_hint())?;
        selection.warnings.extend(caveats.into_iter().map(Warning::general));
        let tested: Vec<_> = selection.cases.iter().map(|case| &case.sample).collect();
        let has_pairs = !flawlab_core::pairs(tested.iter().copied()).is_empty();
        if settings.paired && !has_pairs && selection.tasks.contains(&Task::Detect) {
            let text = "--paired found no fix to add; --map names a column that holds `fixed`.";
            selection.warnings.push(Warning::on(Task::Detect, text));
        }
        let held_out: Vec<_> =
            selection.held_out().into_iter().map(|known| &known.sample).collect();
        let mut leaks = flawlab_leaks::warnings(&tested, &held_out, steps, settings.seed);
        leaks.retain(|leak| {
            leak.tasks.is_empty() || leak.tasks.iter().any(|task| selection.tasks.contains(task))
        });
        selection.warnings.extend(leaks);
        let classes: BTreeSet<_> =
            selection.training().iter().filter_map(|known| known.sample.label).collect();
        if classes.len() == 1 && selection.tasks.contains(&Task::Detect) {
            let text = "The training data has one class only, so examples and fitted baselines know no other.";
            selection.warnings.push(Warning::on(Task::Detect, text));
        }
        Ok(selection)
    }

    /// Functions with no truth, all of which are asked about. Examples come from the starter set.
    pub(crate) fn unlabelled(samples: Vec<Sample>, task: Task, normalize: Normalize) -> Self {
        let [data, starter] = group_together([samples, flawlab_data::starter()]);
        let mut selection = Self { normalize, tasks: vec![task], starter, ..Self::default() };
        selection
            .take_cases(data.par_iter().map(|known| selection.case(known, vec![task])).unzip());
        selection
    }

    /// Adds to the warnings that the run keeps.
    pub fn warn(&mut self, text: String) {
        self.warnings.push(Warning::general(text));
    }

    fn take_cases(&mut self, cases_and_codes: (Vec<Case>, Vec<String>)) {
        (self.cases, self.codes) = cases_and_codes;
        self.position =
            self.cases.iter().enumerate().map(|(at, case)| (case.sample.id.clone(), at)).collect();
    }

    /// All that a model gets to know about a case, apart from any context.
    pub(crate) fn input(&self, case: usize, repeat: u32) -> Input<'_> {
        let Case { sample, group, line_map, .. } = &self.cases[case];
        Input {
            id: &sample.id,
            group: *group,
            repeat,
            code: &self.codes[case],
            line_map,
            context: None,
        }
    }

    /// `label_hint` says how to get labels, for data that lacks them.
    fn draw_cases(
        &mut self,
        settings: &Settings,
        label_hint: Option<String>,
    ) -> Result<(), EvalError> {
        let tested = self.tested();
        if let Some(hint) = &label_hint
            && settings.tasks == [Task::Detect]
            && tested.iter().all(|known| known.sample.label.is_none())
        {
            return Err(EvalError::Usage(hint.clone()));
        }
        let (mut chosen, mut tasks, mut warnings) =
            (BTreeMap::<usize, Vec<Task>>::new(), Vec::new(), Vec::new());
        for &task in &settings.tasks {
            let mut rows: Vec<_> =
                (0..tested.len()).filter(|&row| tested[row].sample.has_truth(task)).collect();
            let with_truth = rows.len();
            if task == Task::Detect && with_truth < tested.len() {
                let (lost, hint) = (tested.len() - with_truth, label_hint.as_deref());
                let text = format!("Samples left out because they have no label: {lost}.");
                let text = hint.map_or(text.clone(), |hint| format!("{text} {hint}"));
                warnings.push(Warning::general(text));
            }
            if settings.probe.is_some() {
                rows = paired_rows(&tested)?;
                let lost = with_truth - rows.len();
                let text = format!("Samples left out because they are in no pair: {lost}.");
                warnings.extend((lost > 0).then(|| Warning::general(text)));
            }
            if task == Task::Locate {
                rows = rows
                    .into_par_iter()
                    .filter(|&row| self.case(tested[row], Vec::new()).0.has_truth(task))
                    .collect();
                if rows.len() < with_truth {
                    let lost = with_truth - rows.len();
                    let text = format!(
                        "Samples left out because normalising removes all their flaw lines: {lost}."
                    );
                    warnings.push(Warning::on(task, text));
                }
            }
            if rows.is_empty() {
                let cause = format!(
                    "no sample has the `{}` that {task} is scored against",
                    task.truth_field()
                );
                if settings.tasks.len() == 1 {
                    return Err(EvalError::Usage(format!(
                        "{cause}; --map names a column that holds it"
                    )));
                }
                warnings.push(Warning::general(format!("Left out {task}: {cause}.")));
                continue;
            }
            if let Some(limit) = settings.limit {
                rows = limited(
                    rows.iter().map(|&row| (row, &tested[row].sample)),
                    limit,
                    settings.seed,
                );
                if rows.is_empty() {
                    return Err(EvalError::Usage(format!(
                        "--limit {limit} has no room for a whole pair"
                    )));
                }
            }
            rows.into_iter().for_each(|row| chosen.entry(row).or_default().push(task));
            tasks.push(task);
        }
        if tasks.is_empty() {
            return Err(EvalError::Usage("no sample has the ground truth of any task".into()));
        }
        self.take_cases(
            chosen.into_par_iter().map(|(row, tasks)| self.case(tested[row], tasks)).unzip(),
        );
        (self.tasks, self.warnings) = (tasks, warnings);
        Ok(())
    }

    fn case(&self, known: &Grouped, tasks: Vec<Task>) -> (Case, String) {
        let code = normalize(&known.sample.code, self.normalize);
        let case = Case {
            sample: known.sample.clone(),
            group: known.group,
            tasks,
            line_map: code.line_map,
            tokens: flawlab_code::tokens(&code.text).count() as u32,
            bytes: Some(code.text.len()),
            normalized: seed::short_hash(&code.text),
        };
        (case, code.text)
    }

    pub(crate) fn position_of(&self, id: &str) -> Option<usize> {
        self.position.get(id).copied()
    }

    pub(crate) fn case_of(&self, id: &str) -> Option<&Case> {
        self.cases.get(self.position_of(id)?)
    }

    /// A case's code before normalising.
    pub(crate) fn original_of(&self, id: &str) -> &str {
        self.case_of(id).map_or("", |case| &case.sample.code)
    }

    pub(crate) fn all_samples(&self) -> impl Iterator<Item = &Sample> {
        self.data.iter().map(|known| &known.sample)
    }

    /// The split under test, before `--limit`.
    pub(crate) fn tested(&self) -> Vec<&Grouped> {
        self.split
            .as_ref()
            .map_or_else(|| self.data.iter().collect(), |split| in_split(&self.data, split))
    }

    /// `--train`, or else the data's own training split.
    fn training(&self) -> Vec<&Grouped> {
        let Some(train) = &self.train else { return in_split(&self.data, TRAIN) };
        Some(in_split(train, TRAIN))
            .filter(|own| !own.is_empty())
            .unwrap_or_else(|| train.iter().collect())
    }

    /// The training samples, unless they are themselves under test.
    pub(crate) fn held_out(&self) -> Vec<&Grouped> {
        let is_apart =
            self.train.is_some() || self.split.as_ref().is_some_and(|split| split != TRAIN);
        if is_apart { self.training() } else { Vec::new() }
    }

    /// The samples that few-shot examples of `task` come from, and their name.
    pub(crate) fn example_source(&self, task: Task) -> (Vec<&Grouped>, &'static str) {
        let mut training = self.training();
        training.retain(|known| known.sample.has_truth(task));
        if training.is_empty() {
            return (
                self.starter.iter().filter(|known| known.sample.has_truth(task)).collect(),
                "the starter set",
            );
        }
        (training, "the training data")
    }
}

fn paired_rows(samples: &[&Grouped]) -> Result<Vec<usize>, EvalError> {
    match flawlab_core::pairs(samples.iter().map(|known| &known.sample)) {
        pairs if pairs.is_empty() => Err(EvalError::Usage(
            "the data has no pairs, and a probe is scored on pairs of a function and its fix; --map names a column that holds `fixed` or `pair`".into(),
        )),
        pairs => Ok(pairs.into_iter().flat_map(<[_; 2]>::from).collect()),
    }
}

fn in_split<'a>(samples: &'a [Grouped], split: &str) -> Vec<&'a Grouped> {
    samples.iter().filter(|known| known.sample.split.as_deref() == Some(split)).collect()
}

/// The split as the data names it; `None` for every row.
fn choose_split(data: &[Sample], wanted: Option<&str>) -> Result<Option<String>, EvalError> {
    let present: BTreeSet<&str> =
        data.iter().filter_map(|sample| sample.split.as_deref()).collect();
    let name = wanted.unwrap_or(TEST);
    match present.iter().find(|split| split.eq_ignore_ascii_case(name)) {
        Some(&split) => Ok(Some(split.to_owned())),
        None if wanted.is_none() || name == ALL => Ok(None),
        None => {
            let choices: Vec<_> = present.into_iter().chain([ALL]).collect();
            Err(EvalError::Usage(format!(
                "the data has no split `{name}`; --split can be {}",
                choices.join(", ")
            )))
        }
    }
}

fn group_together<const N: usize>(sets: [Vec<Sample>; N]) -> [Vec<Grouped>; N] {
    let sizes = sets.each_ref().map(Vec::len);
    let mut all = Vec::new();
    for (set, mut samples) in sets.into_iter().enumerate() {
        // Pairs are named within one data set: the same name in another one is a coincidence.
        for pair in samples.iter_mut().filter(|_| set > 0).filter_map(|sample| sample.pair.as_mut())
        {
            pair.insert_str(0, &format!("\0{set}:"));
        }
        all.append(&mut samples);
    }
    let groups = flawlab_leaks::groups(&all);
    let mut grouped = all.into_iter().zip(groups).map(|(sample, group)| Grouped { sample, group });
    sizes.map(|size| grouped.by_ref().take(size).collect())
}
