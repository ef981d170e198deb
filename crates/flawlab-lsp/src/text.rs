//! Places in a text, as the protocol counts them: lines from 0, and characters in UTF-16.

use std::ops;

use flawlab_core::finding::Finding;
use serde::{Deserialize, Serialize};
use similar::{DiffTag, TextDiff};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Range {
    pub start: Position,
    pub end: Position,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TextEdit {
    range: Range,
    new_text: String,
}

pub(crate) struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(crate) fn of(text: &'a str) -> Self {
        let ends =
            text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        Self { text, starts: std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect() }
    }

    /// Its first byte, and its text without its end. Past the last line there are only empty ones.
    fn line(&self, number: u32) -> (usize, &'a str) {
        let [start, end] = [0, 1].map(|next| {
            self.starts.get(number as usize + next).copied().unwrap_or(self.text.len())
        });
        (start, self.text[start..end].trim_end_matches(['\r', '\n']))
    }

    /// A place past the end of its line stands for that end.
    pub(crate) fn byte(&self, position: Position) -> usize {
        let ((start, line), mut units) = (self.line(position.line), 0);
        let before = line.chars().take_while(|own| {
            units += own.len_utf16();
            units <= position.character as usize
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }

    fn position(&self, byte: usize) -> Position {
        let line = self.starts.partition_point(|&start| start <= byte) - 1;
        Position {
            line: line as u32,
            character: self.text[self.starts[line]..byte].encode_utf16().count() as u32,
        }
    }

    fn range(&self, bytes: ops::Range<usize>) -> Range {
        Range { start: self.position(bytes.start), end: self.position(bytes.end) }
    }

    /// From a column to the end of the code on its line. Both count from 1, the column in characters.
    pub(crate) fn rest_of_line(&self, line: u32, column: u32) -> Range {
        let (start, text) = self.line(line.saturating_sub(1));
        let (margin, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
        let at = text.char_indices().nth(column.saturating_sub(1) as usize).map(|(at, _)| at);
        self.range(start + at.filter(|&at| at < end).unwrap_or(0).max(margin).min(end)..start + end)
    }

    /// One in a header stands at the top of the file that includes it.
    pub(crate) fn of_finding(&self, finding: &Finding) -> Range {
        if finding.file.is_some() {
            self.rest_of_line(1, 1)
        } else {
            self.rest_of_line(finding.line, finding.column)
        }
    }

    /// Whole lines, and only those that differ, so that the cursor and the marks on others stay.
    pub(crate) fn edits_to(&self, new: &str) -> Vec<TextEdit> {
        let (diff, other) = (TextDiff::from_lines(self.text, new), Lines::of(new));
        let bytes = |lines: &Lines<'_>, own: ops::Range<usize>| {
            lines.line(own.start as u32).0..lines.line(own.end as u32).0
        };
        let edit = |op: &similar::DiffOp| TextEdit {
            range: self.range(bytes(self, op.old_range())),
            new_text: new[bytes(&other, op.new_range())].to_owned(),
        };
        diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal).map(edit).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_make_the_new_text_whatever_the_line_ends_and_characters() {
        let texts = ["", "a", "é😀\r\nb\r\n", "é😀\r\nc\r\nb", "x\ry\n\né😀\r\nb\r\n"];
        for (old, new) in texts.iter().flat_map(|old| texts.iter().map(move |new| (old, new))) {
            let (lines, mut text) = (Lines::of(old), (*old).to_owned());
            for TextEdit { range, new_text } in lines.edits_to(new).into_iter().rev() {
                text.replace_range(lines.byte(range.start)..lines.byte(range.end), &new_text);
            }
            assert_eq!(text, *new);
        }
    }

    #[test]
    fn places_outside_the_text_are_brought_into_it() {
        let at = |line, character| Lines::of("😀b\r\nc").byte(Position { line, character });
        assert_eq!([at(0, 1), at(0, 2), at(0, 99), at(1, 0), at(u32::MAX, 0)], [0, 4, 5, 7, 8]);
    }
}
