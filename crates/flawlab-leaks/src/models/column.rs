//! Models that see one column of a data set, and never the code.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::nearest::Nearest;
use super::terms::{Bag, bag};
use super::tfidf::Vocabulary;
use crate::logistic::Logistic;

/// Numbers and lengths are cut into this many ranges with equally many cells.
const RANGES: usize = 10;
/// Rarer classes are never predicted, which bounds the time that fitting takes.
const MOST_CLASSES: usize = 20;

/// Turns a cell into terms: the whole cell, its words, its length, and its size if it is a number.
struct CellReader {
    number_limits: Vec<f64>,
    length_limits: Vec<f64>,
}

impl CellReader {
    fn fit(cells: &[&str]) -> Self {
        let limits = |mut values: Vec<f64>| {
            values.sort_by(f64::total_cmp);
            let limit = |range: usize| values.get(range * values.len() / RANGES).copied();
            let mut limits = Vec::from_iter((1..RANGES).filter_map(limit));
            limits.dedup();
            limits
        };
        Self {
            number_limits: limits(cells.iter().filter_map(|cell| cell.parse().ok()).collect()),
            length_limits: limits(cells.iter().map(|cell| cell.len() as f64).collect()),
        }
    }

    fn terms(&self, cell: &str) -> Bag {
        let lower = cell.to_lowercase();
        let words =
            lower.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        let mut terms = Vec::from_iter(words.map(str::to_owned));
        terms.push(format!("cell {cell}"));
        let sizes = [
            ("number", cell.parse().ok(), &self.number_limits),
            ("length", Some(cell.len() as f64), &self.length_limits),
        ];
        for (kind, size, limits) in sizes {
            let Some(size) = size else { continue };
            terms.extend(limits.iter().map(|&limit| format!("{kind} {limit} {}", size >= limit)));
        }
        bag(terms.iter().map(|term| xxh3_64(term.as_bytes())))
    }

    fn all_terms(&self, cells: &[&str]) -> Vec<Bag> {
        cells.par_iter().map(|cell| self.terms(cell)).collect()
    }
}

/// Predicts a class from a cell, by one logistic regression for each class.
pub struct ColumnClassifier {
    reader: CellReader,
    vocabulary: Vocabulary,
    /// Each class with the model that tells it from all others.
    models: Vec<(usize, Logistic)>,
}

impl ColumnClassifier {
    /// Takes the class of each cell, counted from 0. A missing cell is an empty one.
    pub fn fit(cells: &[&str], classes: &[usize]) -> Self {
        let reader = CellReader::fit(cells);
        let bags = reader.all_terms(cells);
        let vocabulary = Vocabulary::fit(&bags);
        let mut sizes = vec![0_usize; classes.iter().max().map_or(0, |last| last + 1)];
        classes.iter().for_each(|&class| sizes[class] += 1);
        let mut commonest = Vec::from_iter((0..sizes.len()).filter(|&class| sizes[class] > 0));
        commonest.sort_by_key(|&class| std::cmp::Reverse(sizes[class]));
        commonest.truncate(MOST_CLASSES);
        let fit = |wanted: usize| {
            let rows = bags
                .iter()
                .zip(classes)
                .map(|(bag, &class)| (vocabulary.vector(bag), class == wanted));
            (wanted, Logistic::balanced(&Vec::from_iter(rows), vocabulary.len()))
        };
        let models = commonest.into_par_iter().map(fit).collect();
        Self { reader, vocabulary, models }
    }

    /// Each class that it knows, with a weight that is higher for a likelier one.
    pub fn weights(&self, cell: &str) -> Vec<(usize, f64)> {
        let vector = self.vocabulary.vector(&self.reader.terms(cell));
        self.models.iter().map(|(class, model)| (*class, model.probability(&vector))).collect()
    }
}

/// Finds the known cell that is most like a new one.
pub struct NearestCell {
    reader: CellReader,
    index: Nearest,
}

impl NearestCell {
    pub fn fit(cells: &[&str]) -> Self {
        let reader = CellReader::fit(cells);
        Self { index: Nearest::of_bags(reader.all_terms(cells)), reader }
    }

    /// The position of that cell among the allowed ones.
    pub fn find(&self, cell: &str, allowed: &dyn Fn(usize) -> bool) -> Option<usize> {
        self.index.top_of_bag(&self.reader.terms(cell), 1, allowed).pop()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn predicts(cells: &[String], classes: &[usize], cell: &str) -> usize {
        let model =
            ColumnClassifier::fit(&Vec::from_iter(cells.iter().map(String::as_str)), classes);
        model.weights(cell).into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0
    }

    #[test]
    fn a_number_that_was_never_seen_is_placed_by_its_size() {
        let cells = Vec::from_iter((0..40).map(|row| format!("0.{:03}", 100 + 20 * row)));
        let classes = Vec::from_iter((0..40).map(|row| usize::from(row >= 20)));
        assert_eq!(["0.171", "0.833"].map(|cell| predicts(&cells, &classes, cell)), [0, 1]);
    }

    #[test]
    fn one_word_in_free_text_is_found() {
        let text = |row: usize| format!("ticket {row} was {}", ["closed", "raised"][row % 2]);
        let (cells, classes): (Vec<_>, Vec<_>) = (10..50).map(|row| (text(row), row % 2)).unzip();
        assert_eq!([70, 71].map(|row| predicts(&cells, &classes, &text(row))), [0, 1]);
    }
}
