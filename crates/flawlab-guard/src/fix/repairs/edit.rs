//! An edit to a text.

use std::ops::Range;

/// The changes that repair one finding.
pub(in crate::fix) struct Edit {
    pub title: String,
    /// No change overlaps another.
    pub(super) changes: Vec<Change>,
}

/// Some bytes of the text, and what replaces them.
pub(super) type Change = (Range<usize>, String);

impl Edit {
    pub(in crate::fix) fn apply(&self, text: &str) -> String {
        let (mut changes, mut text) = (Vec::from_iter(&self.changes), text.to_owned());
        changes.sort_by_key(|(bytes, _)| bytes.start);
        for (bytes, new) in changes.into_iter().rev() {
            text.replace_range(bytes.clone(), new);
        }
        text
    }

    /// Where these bytes are afterwards, with all that was put among them.
    pub(in crate::fix) fn moved(&self, bytes: &Range<usize>) -> Range<usize> {
        let shifted = |at: usize, is_before: &dyn Fn(&Range<usize>) -> bool| {
            let before = self.changes.iter().filter(|(old, _)| is_before(old));
            before.fold(at, |at, (old, new)| (at + new.len()).saturating_sub(old.len()))
        };
        let start = shifted(bytes.start, &|old| old.end <= bytes.start);
        let end = shifted(bytes.end, &|old| old.start < bytes.end);
        start..end
    }
}
