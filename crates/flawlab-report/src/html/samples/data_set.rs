//! The samples of one data set, once each, with what every model said of them.

use std::collections::HashMap;

use flawlab_core::run::{Case, Read, Run};
use flawlab_score::{Marked, answers_behind};
use rayon::prelude::*;

use crate::html::board::{Board, Model};

pub struct DataSet<'a> {
    /// In the order of the data, whichever runs asked about them.
    pub cases: Vec<&'a Case>,
    /// The position of the other half of each sample's pair.
    pub partners: Vec<Option<usize>>,
    pub sheets: Vec<Sheet<'a>>,
}

/// The answers of one board.
pub struct Sheet<'a> {
    pub board: &'a Board<'a>,
    pub columns: Vec<Column<'a>>,
}

/// One repeat of one model. Its lists have an item for each sample of the data set.
pub struct Column<'a> {
    pub model: &'a Model<'a>,
    pub repeat: u32,
    pub marks: Vec<Option<Marked<'a>>>,
    pub prompts: Vec<Option<&'a str>>,
    /// The judge's reply, where verdicts come from one.
    pub judgements: Vec<Option<&'a str>>,
}

impl<'a> DataSet<'a> {
    pub fn new(boards: &[&'a Board<'a>], runs: &'a [Run]) -> Self {
        let models = || boards.iter().flat_map(|board| &board.models);
        let is_used = |&(at, _): &(usize, _)| models().any(|model| model.result.source.0 == at);
        let (mut cases, mut positions, mut partners) = (Vec::new(), HashMap::new(), Vec::new());
        for (_, run) in runs.iter().enumerate().filter(is_used) {
            let place = |case: &'a Case| {
                *positions.entry(&*case.sample.id).or_insert_with(|| {
                    cases.push(case);
                    cases.len() - 1
                })
            };
            let places: Vec<_> = run.cases.iter().map(place).collect();
            partners.resize(cases.len(), None);
            for (a, b) in flawlab_core::pairs(run.cases.iter().map(|case| &case.sample)) {
                (partners[places[a]], partners[places[b]]) = (Some(places[b]), Some(places[a]));
            }
        }
        let sheet = |&board: &&'a Board<'a>| {
            let columns = board.models.par_iter().flat_map_iter(|m| columns(m, runs, &positions));
            Sheet { board, columns: columns.collect() }
        };
        Self { sheets: boards.iter().map(sheet).collect(), cases, partners }
    }
}

fn columns<'a>(
    model: &'a Model<'a>,
    runs: &'a [Run],
    positions: &HashMap<&str, usize>,
) -> Vec<Column<'a>> {
    let (result, (run, key)) = (model.result, &model.result.source);
    let Some(run) = runs.get(*run) else { return Vec::new() };
    let marked = answers_behind(result, runs);
    let judge = result.protocol.judge.as_ref().filter(|_| result.protocol.read == Read::Judge);
    let column = |repeat: u32| {
        let marks = marked.iter().filter(|mark| mark.repeat == repeat);
        let prompts = run.prompts.iter().filter(|prompt| prompt.key == *key);
        let judged = run.judgements.iter().filter(|found| Some(&found.judge) == judge);
        let judged =
            judged.map(|found| &found.record).filter(|r| r.key == *key && r.repeat == repeat);
        Column {
            model,
            repeat,
            marks: by_sample(positions, marks.map(|mark| (&mark.case.sample.id, mark.clone()))),
            prompts: by_sample(positions, prompts.map(|prompt| (&prompt.id, &*prompt.prompt))),
            judgements: by_sample(
                positions,
                judged.filter_map(|record| Some((&record.id, record.answer.text.as_deref()?))),
            ),
        }
    };
    (0..result.repeats).map(column).collect()
}

fn by_sample<'a, T: Clone>(
    positions: &HashMap<&str, usize>,
    items: impl Iterator<Item = (&'a String, T)>,
) -> Vec<Option<T>> {
    let mut placed = vec![None; positions.len()];
    for (id, item) in items {
        if let Some(&at) = positions.get(id.as_str()) {
            placed[at] = Some(item);
        }
    }
    placed
}

impl<'a> Column<'a> {
    /// Prompts are stored as their differences from this one.
    pub fn first_prompt(&self) -> &'a str {
        self.prompts.iter().flatten().next().copied().unwrap_or_default()
    }
}
