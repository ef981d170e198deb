//! Places in a text, as the protocol counts them: lines from 0, and characters in UTF-16.

use std::ops;

use flawlab_core::finding::Finding;
use gen_lsp_types::{Position, Range, TextEdit};
use similar::{DiffTag, TextDiff};

/// A text, with an index of where its lines start.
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

    /// The first byte of a line. Past the last line there are only empty ones.
    fn start_of(&self, line: usize) -> usize {
        self.starts.get(line).copied().unwrap_or(self.text.len())
    }

    /// A line's first byte, and its text without its line end.
    fn line(&self, number: u32) -> (usize, &'a str) {
        let start = self.start_of(number as usize);
        let end = self.start_of((number as usize).saturating_add(1));
        (start, self.text[start..end].trim_end_matches(['\r', '\n']))
    }

    /// The byte at a position. A position past the end of its line stands for that end.
    pub(crate) fn byte(&self, position: Position) -> usize {
        let (start, line) = self.line(position.line);
        let mut units = 0;
        let before = line.chars().take_while(|letter| {
            units += letter.len_utf16();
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

    /// The range from a column to the end of the code on its line. Both count from 1, and the
    /// column counts characters.
    pub(crate) fn rest_of_line(&self, line: u32, column: u32) -> Range {
        let (start, text) = self.line(line.saturating_sub(1));
        let (margin, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
        let at = text.char_indices().nth(column.saturating_sub(1) as usize).map(|(at, _)| at);
        self.range(start + at.filter(|&at| at < end).unwrap_or(0).max(margin).min(end)..start + end)
    }

    /// The range that shows a finding. One in a header stands at the top of the file that includes
    /// it.
    pub(crate) fn of_finding(&self, finding: &Finding) -> Range {
        if finding.file.is_some() {
            self.rest_of_line(1, 1)
        } else {
            self.rest_of_line(finding.line, finding.column)
        }
    }

    /// The edits that turn this text into `new`. They replace only whole lines that differ, so that
    /// the cursor and the marks on other lines stay.
    pub(crate) fn edits_to(&self, new: &str) -> Vec<TextEdit> {
        let (diff, other) = (TextDiff::from_lines(self.text, new), Lines::of(new));
        let bytes = |lines: &Lines<'_>, numbers: ops::Range<usize>| {
            lines.start_of(numbers.start)..lines.start_of(numbers.end)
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
