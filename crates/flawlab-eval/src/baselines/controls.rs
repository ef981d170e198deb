//! The baselines that see only what was added to a prompt, and so measure what it gives away.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use flawlab_core::predictor::{Input, Predictor};
use flawlab_core::variant::AddedCode;
use flawlab_core::{Answer, ModelError, Sample, Task, Variant};
use flawlab_leaks::{ColumnClassifier, NearestCell};
use flawlab_tasks::scoring::baseline::EXAMPLES;
use flawlab_tasks::{Ballot, spec};

use super::fitted::Rule;
use super::predictor::BaselinePredictor;
use super::training::TrainingSet;
use crate::model::{Model, PredictorContext};
use crate::selection::{Grouped, Selection};

/// Something that prompts show beside the code.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Addition {
    /// One column, or several together.
    Columns(Vec<String>),
    RelatedCode,
    RetrievedExamples,
}

impl Addition {
    /// The name of the baseline that sees only this.
    pub fn control_name(&self) -> String {
        match self {
            Self::Columns(names) => format!("null:column:{}", names.join("+")),
            Self::RelatedCode => "null:related".to_owned(),
            Self::RetrievedExamples => EXAMPLES.to_owned(),
        }
    }

    /// What reports call it.
    pub fn in_words(&self) -> String {
        match self {
            Self::Columns(names) if names.len() == 1 => format!("the column `{}`", names[0]),
            Self::Columns(names) => format!("the columns `{}` together", names.join("` and `")),
            Self::RelatedCode => "the related code".to_owned(),
            Self::RetrievedExamples => "the answers of the retrieved examples".to_owned(),
        }
    }

    /// What it shows of each of these samples, by their ids.
    fn cells<'a>(&self, samples: &[&'a Grouped], selection: &Selection) -> Cells<'a> {
        let with_related = Variant { added_code: Some(AddedCode::Related), ..Variant::default() };
        let cell = |sample: &Sample| match self {
            Self::Columns(names) => Vec::from_iter(
                names.iter().map(|name| sample.columns.get(name).map_or("", String::as_str)),
            )
            .join("\n"),
            _ => {
                let input = selection
                    .position_of(&sample.id)
                    .map(|case| selection.input(case, &with_related, 0));
                let shown = input.and_then(|input| input.related).unwrap_or_default().shown;
                shown
                    .iter()
                    .flat_map(|definition| [&definition.file, "\n", &definition.text, "\n"])
                    .collect()
            }
        };
        samples.iter().map(|known| (known.sample.id.as_str(), cell(&known.sample))).collect()
    }

    pub fn control(self, selection: Arc<Selection>) -> Box<dyn Model> {
        Box::new(Control { sees: self, selection })
    }
}

type Cells<'a> = HashMap<&'a str, String>;

struct Control {
    sees: Addition,
    selection: Arc<Selection>,
}

impl Model for Control {
    fn identity(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    fn answers(&self, _task: Task) -> bool {
        true
    }

    fn method(&self, _context: &PredictorContext<'_>) -> String {
        match &self.sees {
            Addition::RetrievedExamples => {
                "copies the answers of the retrieved examples, by a vote in which the nearer count more"
                    .to_owned()
            }
            other => format!("sees only {}, cross-validated by group", other.in_words()),
        }
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        let (task, settings) = (context.key.task, context.settings);
        let rule = if self.sees == Addition::RetrievedExamples {
            let of_files = settings.prompt_variants.iter().map(|prompt| prompt.shots);
            copying_examples(&self.selection, task, of_files.max().unwrap_or(settings.shots))
        } else {
            // A model reads a column with no training, so it is the tested samples' cells that can leak.
            let mut tested = TrainingSet::tested(&self.selection, task);
            if self.sees == Addition::RelatedCode {
                // Related code is chosen only for the samples that are asked about.
                tested
                    .samples
                    .retain(|known| self.selection.position_of(&known.sample.id).is_some());
            }
            let cells = self.sees.cells(&tested.samples, &self.selection);
            if spec(task).has_classes() {
                by_class(tested, cells, settings.seed)
            } else {
                by_nearest_cell(tested, cells)
            }
        };
        Ok(Box::new(BaselinePredictor { name: "control", task, seed: settings.seed, rule }))
    }
}

fn cell<'a>(cells: &'a Cells<'_>, id: &str) -> &'a str {
    cells.get(id).map_or("", String::as_str)
}

fn by_class<'a>(tested: TrainingSet<'a>, cells: Cells<'a>, seed: u64) -> Rule<'a> {
    let spec = spec(tested.task);
    let mut classes: Vec<Answer> = Vec::new();
    for truth in tested.samples.iter().filter_map(|known| spec.truth(&known.sample)) {
        if !classes.contains(&truth) {
            classes.push(truth);
        }
    }
    // Ties go to the first class, which must not depend on the order of the rows.
    classes.sort_by_cached_key(|class| spec.reply_text(class));
    let classifiers = tested.fit(seed, |samples| {
        let row = |&known: &&'a Grouped| {
            let truth = spec.truth(&known.sample)?;
            Some((
                cell(&cells, &known.sample.id),
                classes.iter().position(|class| *class == truth)?,
            ))
        };
        let (cells, targets): (Vec<_>, Vec<_>) = samples.iter().filter_map(row).unzip();
        ColumnClassifier::fit(&cells, &targets)
    });
    Box::new(move |input, _| {
        let mut weights = classifiers.for_group(input.group)?.weights(cell(&cells, input.id));
        weights.sort_by_key(|&(class, _)| class);
        let ballot =
            |(class, weight): (usize, f64)| Ballot { answer: classes[class].clone(), weight };
        spec.vote(&Vec::from_iter(weights.into_iter().map(ballot)))
    })
}

fn by_nearest_cell<'a>(tested: TrainingSet<'a>, cells: Cells<'a>) -> Rule<'a> {
    let TrainingSet { task, samples, .. } = tested;
    let index = NearestCell::fit(&Vec::from_iter(
        samples.iter().map(|known| cell(&cells, &known.sample.id)),
    ));
    Box::new(move |input, _| {
        let is_allowed = |position: usize| samples[position].group != input.group;
        let cell = cell(&cells, input.id);
        spec(task).answer_by_hint(cell, input).or_else(|| {
            spec(task).answer_like(&samples[index.find(cell, &is_allowed)?].sample, input)
        })
    })
}

/// Each example counts by the inverse of its rank.
fn copying_examples(selection: &Selection, task: Task, shots: usize) -> Rule<'_> {
    let retriever = selection.retriever(task);
    Box::new(move |input: &Input<'_>, _| {
        let ballot = |(rank, known): (u32, &Grouped)| {
            Some(Ballot {
                answer: spec(task).answer_like(&known.sample, input)?,
                weight: 1.0 / f64::from(rank),
            })
        };
        spec(task)
            .vote(&Vec::from_iter((1..).zip(retriever.nearest(input, shots)).filter_map(ballot)))
    })
}
