//! Converting columns between characters and bytes.
//!
//! Analyzers read a copy of the text that has its bytes in the same places, but not its characters.

use flawlab_core::finding::Finding;

/// The lines of one text.
pub(super) struct Columns<'a> {
    lines: Vec<&'a str>,
}

impl<'a> Columns<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        Self { lines: text.lines().collect() }
    }

    /// Restates the columns of a finding in this text, and of its trace, in bytes.
    pub(super) fn in_bytes(&self, finding: Finding) -> Finding {
        self.converted(finding, |line, characters| {
            line.chars().take(characters).map(char::len_utf8).sum()
        })
    }

    /// Does the opposite.
    pub(super) fn in_characters(&self, finding: Finding) -> Finding {
        self.converted(finding, |line, bytes| {
            line[..line.floor_char_boundary(bytes)].chars().count()
        })
    }

    fn converted(&self, mut finding: Finding, convert: fn(&str, usize) -> usize) -> Finding {
        let steps = finding.trace.iter_mut().map(|step| (step.line, &mut step.column));
        for (number, column) in steps.chain([(finding.line, &mut finding.column)]) {
            if let Some(line) = self.lines.get(number.saturating_sub(1) as usize) {
                *column = convert(line, column.saturating_sub(1) as usize) as u32 + 1;
            }
        }
        finding
    }
}
