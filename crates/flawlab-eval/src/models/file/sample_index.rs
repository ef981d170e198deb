//! The data's samples, as the rows of an answer file may name them.

use std::collections::{HashMap, HashSet};

use flawlab_core::Sample;
use flawlab_lang::Language;
use serde_json::Value;

use crate::models::external::value;
use crate::selection::Selection;

/// Finds a sample by its id or its code. A sample is known by its position in `all`.
pub struct SampleIndex<'a> {
    pub all: Vec<&'a Sample>,
    /// The positions in `all` of the split under test.
    pub tested: Vec<usize>,
    /// The lists that a program may have gone through in order: the samples that are asked about,
    /// the split under test, and all the data. A list that equals the one before is left out.
    pub orders: Vec<Vec<usize>>,
    /// Whether flawlab made up the ids, by numbering the rows from 1.
    pub numbers_rows: bool,
    by_id: HashMap<&'a str, usize>,
    /// Other spellings of ids. One that fits two samples names neither.
    by_alias: HashMap<String, Option<usize>>,
    by_code: HashMap<String, Vec<usize>>,
}

impl<'a> SampleIndex<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        let all: Vec<_> = selection.all_samples().collect();
        let by_id: HashMap<_, _> =
            all.iter().enumerate().map(|(at, sample)| (&*sample.id, at)).collect();
        let tested: Vec<_> = selection
            .tested()
            .iter()
            .filter_map(|known| by_id.get(&*known.sample.id).copied())
            .collect();
        let everything: Vec<_> = (0..all.len()).collect();
        let mut by_alias = aliases(&all, &everything);
        by_alias.extend(aliases(&all, &tested));
        let mut by_code = HashMap::<_, Vec<_>>::new();
        let is_tested: HashSet<_> = tested.iter().collect();
        for &at in tested.iter().chain(everything.iter().filter(|at| !is_tested.contains(at))) {
            by_code.entry(without_whitespace(&all[at].code)).or_default().push(at);
        }
        let has_truth = |at: &usize| {
            selection.tasks().iter().any(|&task| flawlab_tasks::spec(task).has_truth(all[*at]))
        };
        let asked = tested.iter().copied().filter(has_truth).collect();
        let mut orders = vec![asked, tested.clone(), everything];
        orders.dedup();
        Self { all, tested, orders, numbers_rows: selection.numbers_rows, by_id, by_alias, by_code }
    }

    /// The samples under test that have the truth for one of the run's tasks.
    pub fn asked(&self) -> &[usize] {
        &self.orders[0]
    }

    /// The sample with this id.
    ///
    /// It also finds `17` from `17.0` or `src/17.c`, `test.jsonl:17` from `17`, and `17:fixed`
    /// from `17_fixed`.
    pub fn with_id(&self, id: &str) -> Option<usize> {
        let spelt =
            |id: &str| self.by_id.get(id).copied().or_else(|| *self.by_alias.get(&alias_of(id))?);
        let in_file_name = || {
            let (stem, ending) = id.rsplit('/').next()?.rsplit_once('.')?;
            spelt(stem)
                .filter(|_| ["txt", "json"].contains(&ending) || ending.parse::<Language>().is_ok())
        };
        spelt(id)
            .or_else(|| spelt(&value::whole_number(&id.into())?.to_string()))
            .or_else(in_file_name)
    }

    /// The samples whose code this cell holds, those under test first.
    pub fn with_code(&self, cell: &Value) -> &[usize] {
        cell.as_str()
            .and_then(|code| self.by_code.get(&without_whitespace(code)))
            .map_or(&[], Vec::as_slice)
    }

    /// Whether most of a column's cells are functions of the data.
    pub fn is_code<'c>(&self, cells: impl Iterator<Item = &'c Value>) -> bool {
        let (mut all, mut found) = (0, 0);
        for cell in cells.take(200) {
            all += 1;
            found += usize::from(!self.with_code(cell).is_empty());
        }
        found * 2 > all
    }
}

/// The other spellings of the ids of the samples at the positions `among`.
fn aliases(all: &[&Sample], among: &[usize]) -> HashMap<String, Option<usize>> {
    let mut aliases = HashMap::new();
    for &at in among {
        let id = &all[at].id;
        // In a data set of several files, each id starts with its file's name.
        let in_file =
            id.split_once(':').filter(|(file, _)| file.contains('.')).map(|(_, rest)| rest);
        for alias in [Some(&**id), in_file].into_iter().flatten() {
            aliases.entry(alias_of(alias)).and_modify(|only| *only = None).or_insert(Some(at));
        }
    }
    aliases
}

/// An id in lower case with `_` for each sign, since a batch's `custom_id` may hold few signs.
fn alias_of(id: &str) -> String {
    id.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_")
}

/// Code in a form that stays the same when it is laid out anew.
pub fn without_whitespace(code: &str) -> String {
    code.split_whitespace().collect()
}
