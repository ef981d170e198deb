//! `file:`, answers made elsewhere.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::run::{ContextMode, SeriesKey, Settings, Warning};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, seed};
use flawlab_data::Limits;
use rayon::prelude::*;

use super::external::External;
use super::{Answerer, Readiness};
use crate::{EvalError, Selection};

pub struct AnswerFile {
    answers: Vec<External>,
    /// Of the answers and not of the bytes, so that saving the file another way changes nothing.
    hash: String,
}

impl AnswerFile {
    pub fn read(path: &Path, limits: &Limits, tasks: &[Task]) -> Result<Self, EvalError> {
        let mut answers = Vec::new();
        flawlab_data::read_records(path, limits, &mut |_, record| {
            let mut answer = External::parse(&record)?;
            // Files of other answers often repeat the function that was asked about.
            answer.given.code.take_if(|_| tasks != [Task::Complete]);
            let has_field = Task::ALL.into_iter().any(|task| answer.has_field_for(task));
            match tasks {
                _ if answer.task.is_some() || answer.given.text.is_none() => {}
                [only] => answer.task = Some(*only),
                _ if has_field => {}
                _ => return Err("`text` needs a `task` when several tasks run".into()),
            }
            answers.push(answer);
            Ok(())
        })?;
        let invalid = |cause: String| Err(EvalError::Usage(format!("{} {cause}", path.display())));
        if answers.iter().all(|answer| answer.given == Answer::default()) {
            return invalid("holds no answers: each needs an `id`, and `text`, `label`, `score`, `severity`, `lines`, `description` or `code`".into());
        }
        let models: BTreeSet<_> =
            answers.iter().filter_map(|answer| answer.model.as_deref()).collect();
        if models.len() > 1 && repeated(&answers) > 0 {
            return invalid(format!(
                "holds the answers of several models ({}); give each its own file",
                Vec::from_iter(models).join(", ")
            ));
        }
        if answers.iter().all(|answer| answer.repeat > Some(0)) {
            // The file counts its repeats from one.
            answers
                .iter_mut()
                .for_each(|answer| answer.repeat = answer.repeat.map(|repeat| repeat - 1));
        }
        let lines: Vec<_> =
            answers.iter().filter_map(|answer| serde_json::to_string(answer).ok()).collect();
        Ok(Self { hash: seed::hash(lines.iter().map(String::as_str)), answers })
    }
}

impl Answerer for AnswerFile {
    fn identity(&self) -> BTreeMap<String, String> {
        BTreeMap::from([("answers".into(), self.hash.clone())])
    }

    fn answers(&self, _: Task) -> bool {
        true
    }

    fn method(&self, _: Task) -> String {
        "answers made elsewhere".into()
    }

    fn ready<'a>(&'a self, readiness: &Readiness<'a>) -> Box<dyn Predictor + 'a> {
        Box::new(FilePredictor::new(self, readiness.key, readiness.selection))
    }

    fn ranks_new_functions(&self) -> bool {
        false
    }

    /// The variants that it has for `task`, in order; the plain one if it has no answers for it.
    fn variants(&self, task: Task, _: ContextMode) -> Vec<Option<&str>> {
        let answers = self.answers.iter().filter(|answer| answer.is_for(task));
        let variants: BTreeSet<_> = answers.map(|answer| answer.variant.as_deref()).collect();
        if variants.is_empty() { vec![None] } else { variants.into_iter().collect() }
    }

    /// What is odd about the file, held against the data.
    fn warnings(&self, name: &str, selection: &Selection, settings: &Settings) -> Vec<Warning> {
        let known: HashSet<_> = selection.all_ids().collect();
        let unknown: Vec<_> =
            self.answers.iter().filter(|answer| !known.contains(&*answer.id)).collect();
        let count = |is: &dyn Fn(&External) -> bool| {
            self.answers.iter().filter(|answer| is(answer)).count()
        };
        let is_bare_score =
            |answer: &External| answer.given.label.is_none() && answer.given.text.is_none();
        let example = unknown.first().map_or("", |answer| &answer.id);
        [
            (unknown.len(), format!("have an id that is not in the data, such as `{example}`")),
            (repeated(&self.answers), "repeat an earlier one; the first that is not an error counts".into()),
            (count(&|answer| answer.is_for(Task::Detect) && answer.contradicts_itself()), "have a `label` that contradicts their `text`; the label counts, so see that it is not the ground truth".into()),
            (count(&|answer| answer.repeat >= Some(settings.repeats)), "are later repeats, which --repeats would include".into()),
            (
                count(&|answer| is_bare_score(answer) && answer.given.score.is_some_and(|score| !(0.0..=1.0).contains(&score))),
                "have only a score, outside 0 to 1; it flags from 0.5 unless --threshold says otherwise".into(),
            ),
        ]
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, fault)| Warning::general(format!("{name}: {count} of {} answers {fault}.", self.answers.len())))
        .collect()
    }
}

fn repeated(answers: &[External]) -> usize {
    let mut seen = HashSet::new();
    let tasks = |answer: &External| Task::EVERY.map(|task| answer.is_for(task));
    answers
        .iter()
        .filter(|answer| !seen.insert((&answer.id, tasks(answer), answer.repeat, &answer.variant)))
        .count()
}

struct FilePredictor<'a> {
    task: Task,
    selection: &'a Selection,
    answers: HashMap<(&'a str, u32), &'a External>,
}

impl<'a> FilePredictor<'a> {
    fn new(file: &'a AnswerFile, key: &SeriesKey, selection: &'a Selection) -> Self {
        let task = key.task;
        // The variants of a completion are flawlab's own ways of checking it.
        let variant = key.variant.as_ref().filter(|_| task != Task::Complete);
        let is_ours =
            |answer: &&External| answer.is_for(task) && answer.variant.as_ref() == variant;
        let mut answers = HashMap::new();
        for answer in file.answers.iter().filter(is_ours) {
            let kept =
                answers.entry((answer.id.as_str(), answer.repeat.unwrap_or(0))).or_insert(answer);
            if kept.given.outcome == Outcome::Error {
                *kept = answer;
            }
        }
        Self { task, selection, answers }
    }
}

impl Predictor for FilePredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        inputs.par_iter().enumerate().filter(|_| !cancel.is_cancelled()).for_each(
            |(position, input)| {
                // Whoever wrote the file saw the original text, so its lines need no mapping.
                let found = self
                    .answers
                    .get(&(input.id, input.repeat))
                    .zip(self.selection.case_of(input.id));
                let answer = match found {
                    Some((external, _)) if external.given.outcome == Outcome::Error => {
                        Answer::failed(Outcome::Error, "the file gives it as an error, so only a mended file can finish the run")
                    }
                    Some((external, case)) => external.answer(self.task, &case.sample.code),
                    None => {
                        Answer::failed(Outcome::NotAnalysed, "the file has no answer for this id")
                    }
                };
                sink(position, answer, None);
            },
        );
        Ok(())
    }
}
