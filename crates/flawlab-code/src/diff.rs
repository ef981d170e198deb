//! The lines that a fix removed or changed.

use std::collections::HashMap;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::body::push_without_whitespace;
use crate::{Normalize, normalize};

/// Myers' algorithm is quadratic at worst. A limit on size bounds its time and, unlike a deadline,
/// gives the same lines on every machine.
const MOST_LINES_TO_ALIGN: usize = 8_000;

/// The one-based lines of `before` that `after` removes or changes. Indentation, spacing, line
/// wrapping, blank lines and comments are not changes.
pub fn changed_lines(before: &str, after: &str) -> Vec<u32> {
    let (numbers, old) = code_lines(before);
    let (_, new) = code_lines(after);
    let same = |(a, b): &(&Vec<u8>, &Vec<u8>)| a == b;
    let head = old.iter().zip(&new).take_while(same).count();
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
    changed.into_iter().map(|index| numbers[head + index]).collect()
}

/// The number of each line that holds code, and its text without whitespace.
fn code_lines(code: &str) -> (Vec<u32>, Vec<Vec<u8>>) {
    let normalized = normalize(code, Normalize::FULL);
    let squeezed = normalized.text.lines().map(|line| {
        let mut bytes = Vec::new();
        push_without_whitespace(line, &mut bytes);
        bytes
    });
    normalized.line_map.iter().copied().zip(squeezed).filter(|(_, line)| !line.is_empty()).unzip()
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
