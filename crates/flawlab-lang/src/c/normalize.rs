//! Removing comments, blank lines and outer whitespace without changing what the code means.

use memchr::memchr_iter;

use super::pieces::{Kind, pieces};
use crate::aligned::Aligned;
use crate::steps::Normalize;

/// Applies `steps` to `code`. Literals are never changed, and continued lines join as they did.
pub fn normalize(code: &str, steps: Normalize) -> Aligned {
    if steps == Normalize::NONE || code.is_empty() {
        return Aligned::unchanged(code);
    }
    let mut writer = Writer::new(steps, code.len());
    for (kind, text) in pieces(code) {
        match kind {
            Kind::Comment if steps.comments => writer.skip_comment(text),
            _ => writer.write(text, kind == Kind::Literal),
        }
    }
    writer.finish(code.ends_with('\n'))
}

/// What the previous line asks of the one being written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Fresh,
    /// It ended in a blank and a backslash.
    Continued,
    /// It ended in a backslash that touches a token, so indentation is all that ends that token.
    Touching,
    /// It ended inside a literal, whose whitespace must stay.
    InLiteral,
}

/// Writes the normalised text line by line, and maps each line to its original.
struct Writer {
    steps: Normalize,
    out: Aligned,
    /// Where the unfinished line starts in `out.text`.
    line_offset: usize,
    /// The original number of that line.
    line_number: u32,
    /// How many original lines a comment inside a directive has joined to that line.
    joined_lines: u32,
    start: Start,
    /// Whether that line is, or continues, a preprocessor directive; unknown while it is blank.
    directive: Option<bool>,
    after_comment: bool,
}

impl Writer {
    fn new(steps: Normalize, length: usize) -> Self {
        let text = String::with_capacity(length + 1);
        Self {
            steps,
            out: Aligned { text, line_map: Vec::with_capacity(length / 24) },
            line_offset: 0,
            line_number: 1,
            joined_lines: 0,
            start: Start::Fresh,
            directive: None,
            after_comment: false,
        }
    }

    fn line(&self) -> &str {
        &self.out.text[self.line_offset..]
    }

    fn write(&mut self, text: &str, literal: bool) {
        let mut start = 0;
        for end in memchr_iter(b'\n', text.as_bytes()) {
            let line = &text[start..end];
            if literal || start == 0 || !self.write_plain_line(line) {
                self.extend_line(line);
                self.end_line(literal);
            }
            start = end + 1;
        }
        self.extend_line(&text[start..]);
    }

    /// A short cut for most lines: whole ones of code that neither continue nor are continued.
    fn write_plain_line(&mut self, line: &str) -> bool {
        let content = line.trim_ascii();
        let is_plain = self.steps.whitespace
            && self.start == Start::Fresh
            && content.bytes().next().is_some_and(|first| first.is_ascii_graphic())
            && content
                .bytes()
                .next_back()
                .is_some_and(|last| last.is_ascii_graphic() && last != b'\\');
        if is_plain {
            self.out.text.push_str(content);
            self.out.text.push('\n');
            self.out.line_map.push(self.line_number);
            self.line_offset = self.out.text.len();
            self.line_number = self.line_number.saturating_add(1);
        }
        is_plain
    }

    fn extend_line(&mut self, mut text: &str) {
        if std::mem::take(&mut self.after_comment) {
            // A comment parts two tokens as a blank does, and should leave no other trace.
            let at_start = self.line().is_empty() && self.start != Start::Touching;
            if at_start || self.line().ends_with([' ', '\t']) {
                text = text.trim_start_matches([' ', '\t']);
            } else if text.starts_with(|c: char| !c.is_whitespace()) {
                self.out.text.push(' ');
            }
        }
        if self.steps.whitespace
            && self.start != Start::InLiteral
            && matches!(self.line(), "" | " ")
        {
            let trimmed = text.trim_start();
            if self.start == Start::Touching && trimmed.len() < text.len() && self.line().is_empty()
            {
                self.out.text.push(' ');
            }
            text = trimmed;
        }
        if self.directive.is_none() {
            self.directive = text.trim_start().bytes().next().map(|first| first == b'#');
        }
        self.out.text.push_str(text);
    }

    fn skip_comment(&mut self, comment: &str) {
        for _ in memchr_iter(b'\n', comment.as_bytes()) {
            // A line break inside a comment does not end a directive or a continued line.
            if self.directive == Some(true) || self.start != Start::Fresh {
                self.joined_lines = self.joined_lines.saturating_add(1);
            } else {
                self.end_line(false);
            }
        }
        self.after_comment = true;
    }

    fn end_line(&mut self, in_literal: bool) {
        let line = self.line();
        let content = line.trim_end();
        let next_start = match content.strip_suffix('\\') {
            _ if in_literal => Start::InLiteral,
            Some(before) if before.ends_with([' ', '\t']) => Start::Continued,
            Some(_) => Start::Touching,
            None => Start::Fresh,
        };
        // A blank line after a backslash is what ends the macro.
        let keep = !self.steps.blank_lines || !content.is_empty() || self.start != Start::Fresh;
        let kept = if self.steps.whitespace && !in_literal {
            content.len()
        } else {
            line.trim_end_matches('\r').len()
        };
        self.out.text.truncate(self.line_offset + if keep { kept } else { 0 });
        if keep {
            self.out.text.push('\n');
            self.out.line_map.push(self.line_number);
        }
        self.line_offset = self.out.text.len();
        let passed = std::mem::take(&mut self.joined_lines).saturating_add(1);
        self.line_number = self.line_number.saturating_add(passed);
        self.start = next_start;
        self.after_comment = false;
        if next_start == Start::Fresh {
            self.directive = None;
        }
    }

    fn finish(mut self, final_newline: bool) -> Aligned {
        if !final_newline || !self.line().is_empty() {
            self.end_line(false);
        }
        let text = &mut self.out.text;
        // An empty last line exists only through its line break.
        let ends_empty = text == "\n" || text.ends_with("\n\n");
        if !ends_empty && (self.steps.whitespace || !final_newline) {
            text.pop();
        }
        self.out
    }
}
