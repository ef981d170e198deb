//! The samples of one data set, once each, with what every model said of them.

use std::collections::HashMap;

use flawlab_run::{Case, Run, VerdictSource};
use flawlab_score::{MarkedAnswer, answers_behind};
use rayon::prelude::*;

use crate::html::leaderboard::{Leaderboard, Model};

/// Holds all that the sample browser shows of one data set.
pub struct DataSet<'a> {
    /// The cases stand in the order of the data, whichever runs asked about them.
    pub cases: Vec<&'a Case>,
    /// The position of the other half of each sample's pair.
    pub partners: Vec<Option<usize>>,
    pub tables: Vec<AnswerTable<'a>>,
}

/// Holds the answers behind one leaderboard, with a row for each sample of the data set.
pub struct AnswerTable<'a> {
    pub board: &'a Leaderboard<'a>,
    pub columns: Vec<AnswerColumn<'a>>,
}

/// Holds one repeat of one model. Its lists have an item for each sample of the data set.
pub struct AnswerColumn<'a> {
    pub model: &'a Model<'a>,
    pub repeat: u32,
    pub marks: Vec<Option<MarkedAnswer<'a>>>,
    pub prompts: Vec<Option<&'a str>>,
    /// The judge's replies, where verdicts come from one.
    pub judgements: Vec<Option<&'a str>>,
}

impl<'a> DataSet<'a> {
    /// Takes the leaderboards on one data set, and all runs of the report.
    pub fn new(boards: &[&'a Leaderboard<'a>], runs: &'a [Run]) -> Self {
        let (mut cases, mut positions, mut partners) = (Vec::new(), HashMap::new(), Vec::new());
        for (run_index, run) in runs.iter().enumerate() {
            let mut models = boards.iter().flat_map(|board| &board.models);
            if !models.any(|model| model.result.run_index == run_index) {
                continue;
            }
            let place = |case: &'a Case| {
                *positions.entry(&*case.sample.id).or_insert_with(|| {
                    cases.push(case);
                    cases.len() - 1
                })
            };
            let places: Vec<_> = run.cases.iter().map(place).collect();
            partners.resize(cases.len(), None);
            for (flawed, fixed) in flawlab_core::pairs(run.cases.iter().map(|case| &case.sample)) {
                partners[places[flawed]] = Some(places[fixed]);
                partners[places[fixed]] = Some(places[flawed]);
            }
        }
        let table = |&board: &&'a Leaderboard<'a>| {
            let columns =
                board.models.par_iter().flat_map_iter(|model| columns(model, runs, &positions));
            AnswerTable { board, columns: columns.collect() }
        };
        Self { tables: boards.iter().map(table).collect(), cases, partners }
    }
}

fn columns<'a>(
    model: &'a Model<'a>,
    runs: &'a [Run],
    positions: &HashMap<&str, usize>,
) -> Vec<AnswerColumn<'a>> {
    let result = model.result;
    let Some(run) = runs.get(result.run_index) else { return Vec::new() };
    let mut marked = answers_behind(result, runs);
    let judge =
        result.protocol.judge.as_ref().filter(|_| result.protocol.read == VerdictSource::Judge);
    let column = |repeat: u32| {
        let marks = marked.extract_if(.., |mark| mark.repeat == repeat);
        let prompts = run.prompts.iter().filter(|prompt| prompt.key == result.key);
        let judgements = run
            .judgements
            .iter()
            .filter(|judgement| Some(&judgement.judge) == judge)
            .map(|judgement| &judgement.record)
            .filter(|record| record.key == result.key && record.repeat == repeat)
            .filter_map(|record| Some((&record.id, record.answer.text.as_deref()?)));
        AnswerColumn {
            model,
            repeat,
            marks: by_sample(positions, marks.map(|mark| (&mark.case.sample.id, mark))),
            prompts: by_sample(positions, prompts.map(|prompt| (&prompt.id, &*prompt.prompt))),
            judgements: by_sample(positions, judgements),
        }
    };
    (0..result.repeats).map(column).collect()
}

/// Puts each item at the position of the sample whose id comes with it.
fn by_sample<'a, T: Clone>(
    positions: &HashMap<&str, usize>,
    items: impl Iterator<Item = (&'a String, T)>,
) -> Vec<Option<T>> {
    let mut placed = vec![None; positions.len()];
    for (id, item) in items {
        if let Some(&position) = positions.get(id.as_str()) {
            placed[position] = Some(item);
        }
    }
    placed
}

impl<'a> AnswerColumn<'a> {
    /// Prompts are stored as their differences from this one.
    pub fn first_prompt(&self) -> &'a str {
        self.prompts.iter().flatten().next().copied().unwrap_or_default()
    }
}
