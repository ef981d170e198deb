//! Bags of terms as unit vectors: TF-IDF with sublinear counts and smoothed frequencies.

use std::collections::HashMap;

use super::terms::Bag;

/// A sparse vector: columns and their values.
pub(super) type Vector = Vec<(u32, f32)>;

/// The column of each term, and each column's inverse document frequency.
#[derive(Debug, Clone, Default)]
pub(super) struct Vocabulary {
    columns: HashMap<u64, u32>,
    idf: Vec<f32>,
}

impl Vocabulary {
    pub fn fit<'a>(bags: impl IntoIterator<Item = &'a Bag>) -> Self {
        let mut columns = HashMap::new();
        let mut frequencies = Vec::<u32>::new();
        let mut documents = 0_u32;
        for bag in bags {
            documents += 1;
            for &(term, _) in bag {
                let column = *columns.entry(term).or_insert_with(|| {
                    frequencies.push(0);
                    frequencies.len() as u32 - 1
                });
                frequencies[column as usize] += 1;
            }
        }
        let idf = |&frequency: &u32| 1.0 + ((1 + documents) as f32 / (1 + frequency) as f32).ln();
        Self { columns, idf: frequencies.iter().map(idf).collect() }
    }

    pub fn len(&self) -> usize {
        self.idf.len()
    }

    /// Weighs the terms of `bag`. Those that fitting never saw are left out.
    pub fn vector(&self, bag: &Bag) -> Vector {
        let weigh = |&(term, count): &(u64, u32)| {
            let column = *self.columns.get(&term)?;
            Some((column, (1.0 + (count as f32).ln()) * self.idf[column as usize]))
        };
        let mut vector: Vector = bag.iter().filter_map(weigh).collect();
        let norm = vector.iter().map(|(_, value)| value * value).sum::<f32>().sqrt();
        vector.iter_mut().for_each(|(_, value)| *value /= norm);
        vector
    }
}
