//! The lines that a fix removed or changed.

use std::collections::HashMap;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use xxhash_rust::xxh3::xxh3_128;

/// Myers' algorithm is quadratic at worst. A limit on size bounds its time and, unlike a deadline,
/// gives the same lines on every machine.
const MOST_LINES_TO_ALIGN: usize = 8_000;

/// The lines of a text that hold code, each without its comments and whitespace.
#[derive(Default)]
pub(crate) struct CodeLines {
    /// The one-based number of each line in the text.
    pub numbers: Vec<u32>,
    pub texts: Vec<Vec<u8>>,
}

impl CodeLines {
    pub fn push(&mut self, number: u32, text: Vec<u8>) {
        self.numbers.push(number);
        self.texts.push(text);
    }

    /// Adds `text` to the line `number`, which is the last line so far or a later one.
    pub fn append(&mut self, number: u32, text: &str) {
        match self.texts.last_mut() {
            Some(last) if self.numbers.last() == Some(&number) => last.extend(text.bytes()),
            _ => self.push(number, text.into()),
        }
    }

    /// A hash of all the code, wherever its lines are wrapped.
    pub fn hash(&self) -> u128 {
        xxh3_128(&self.texts.concat())
    }

    /// The numbers of the lines that `after` removes or changes. Wrapping a line is no change.
    pub fn changed_by(&self, after: &Self) -> Vec<u32> {
        let (old, new) = (&self.texts, &after.texts);
        let same = |(a, b): &(&Vec<u8>, &Vec<u8>)| a == b;
        let head = old.iter().zip(new).take_while(same).count();
        let (old, new) = (&old[head..], &new[head..]);
        let tail = old.iter().rev().zip(new.iter().rev()).take_while(same).count();
        let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);

        let changed = if same_text(old, new) {
            Vec::new()
        } else if old.len() + new.len() <= MOST_LINES_TO_ALIGN {
            by_alignment(old, new)
        } else {
            by_counting(old, new)
        };
        changed.into_iter().map(|index| self.numbers[head + index]).collect()
    }
}

fn same_text(old: &[Vec<u8>], new: &[Vec<u8>]) -> bool {
    old.iter().flatten().eq(new.iter().flatten())
}

fn by_alignment(old: &[Vec<u8>], new: &[Vec<u8>]) -> Vec<usize> {
    let edits = capture_diff_slices(Algorithm::Myers, old, new);
    let edits = edits.iter().filter(|edit| edit.tag() != DiffTag::Equal);
    edits
        .filter(|edit| !same_text(&old[edit.old_range()], &new[edit.new_range()]))
        .flat_map(|edit| edit.old_range())
        .collect()
}

/// Calls a line changed once `new` has no copy of it left. Moved lines go unnoticed.
fn by_counting(old: &[Vec<u8>], new: &[Vec<u8>]) -> Vec<usize> {
    let mut copies = HashMap::<&[u8], isize>::new();
    for line in new {
        *copies.entry(line).or_default() += 1;
    }
    let mut is_missing = |line| {
        let left = copies.entry(line).or_default();
        *left -= 1;
        *left < 0
    };
    (0..old.len()).filter(|&index| is_missing(&old[index])).collect()
}
