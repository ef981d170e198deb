//! Normalising and comparing a text by its tokens, which Python and Java do alike.

use crate::aligned::Aligned;
use crate::diff::CodeLines;
use crate::steps::Normalize;
use crate::token::{Token, TokenKind, is_blank};

/// One level of canonical indentation.
const INDENT: &str = "    ";

/// A token, with what its language says about its place.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub token: Token<'a>,
    /// Its levels of indentation, if it is the first of its line.
    pub level: usize,
    /// Whether it starts a statement, in a language where a line break ends one.
    pub starts_statement: bool,
    /// Whether its inner lines are part of a value, and so must stay as they are.
    pub is_verbatim: bool,
    /// The code that takes its place, if it is a comment that cannot simply be left out.
    pub stand_in: Option<&'static str>,
}

impl<'a> Placed<'a> {
    /// A token at the left margin.
    pub fn new(token: Token<'a>) -> Self {
        let is_verbatim = token.kind == TokenKind::Code;
        Self { token, level: 0, starts_statement: false, is_verbatim, stand_in: None }
    }

    /// What is left of it when comments are removed.
    pub fn code(&self) -> Option<&'a str> {
        if self.token.kind == TokenKind::Code { Some(self.token.text) } else { self.stand_in }
    }
}

/// Applies `steps` to `code`, whose tokens `place` gives.
pub(crate) fn normalize<'a>(
    code: &'a str,
    steps: Normalize,
    place: impl FnOnce(&'a str) -> Vec<Placed<'a>>,
) -> Aligned {
    // Compilers end a line at a lone carriage return, and neither the lexers nor the line map do.
    let has_lone_return = code.split("\r\n").any(|part| part.trim_end().contains('\r'));
    if steps == Normalize::NONE || has_lone_return {
        return Aligned::unchanged(code);
    }
    let mut writer = Writer { steps, line_number: 1, ..Writer::default() };
    let mut end = 0;
    for placed in place(code) {
        writer.write_gap(&code[end..placed.token.start]);
        writer.write_token(&placed);
        end = placed.token.end();
    }
    writer.write_gap(&code[end..]);
    writer.finish(code.ends_with('\n'))
}

/// Writes the normalised text line by line, and maps each line to its original.
#[derive(Default)]
struct Writer {
    steps: Normalize,
    out: Aligned,
    /// The unfinished line.
    line: String,
    /// The original number of that line.
    line_number: u32,
    /// How many original lines a stand-in has joined to that line.
    joined_lines: u32,
    /// Whether that line has a token, or a part of one.
    has_token: bool,
    /// Whether the line before ended in a backslash that continues it.
    is_continued: bool,
    /// Whether a removed comment is the last thing that the writer met.
    after_comment: bool,
}

impl Writer {
    /// Writes what stands between two tokens: whitespace, and backslashes that continue a line.
    fn write_gap(&mut self, gap: &str) {
        for (index, mut part) in gap.split('\n').enumerate() {
            if index > 0 {
                self.end_line();
            }
            if self.after_comment && (self.line.is_empty() || self.line.ends_with(is_blank)) {
                part = part.trim_start();
            }
            self.line.push_str(part.trim_end_matches('\r'));
        }
    }

    fn write_token(&mut self, placed: &Placed<'_>) {
        let text = placed.token.text;
        match placed.code() {
            _ if !self.steps.comments || placed.token.kind == TokenKind::Code => {
                self.write_text(text, placed);
            }
            Some(stand_in) => {
                self.write_text(stand_in, placed);
                self.joined_lines += line_breaks(text);
            }
            None => {
                for _ in 0..line_breaks(text) {
                    self.after_comment = true;
                    self.end_line();
                }
                self.after_comment = true;
            }
        }
    }

    fn write_text(&mut self, text: &str, placed: &Placed<'_>) {
        let follows_comment = std::mem::take(&mut self.after_comment);
        if self.steps.whitespace && !self.has_token {
            self.line = INDENT.repeat(placed.level);
        } else if follows_comment && self.has_token && !self.line.ends_with(is_blank) {
            // A comment parts two tokens as a blank does.
            self.line.push(' ');
        }
        for (index, mut part) in text.split('\n').enumerate() {
            if index > 0 && placed.is_verbatim {
                self.keep_line();
                self.is_continued = false;
                self.start_line();
            } else if index > 0 {
                self.end_line();
                part = if self.steps.whitespace { part.trim_start() } else { part };
            }
            self.line.push_str(part.trim_end_matches('\r'));
            self.has_token = placed.is_verbatim || !part.trim().is_empty();
        }
    }

    /// Ends a line whose line break is not in a literal.
    fn end_line(&mut self) {
        if self.steps.whitespace || self.after_comment {
            self.line.truncate(self.line.trim_end_matches(is_blank).len());
        }
        let continues = self.line.ends_with('\\');
        let is_kept = match (self.has_token, continues) {
            (true, _) => true,
            // A lone backslash would set the indentation of the statement below it.
            (false, true) => !self.steps.whitespace,
            // A blank line after a backslash is what ends the statement.
            (false, false) => !self.steps.blank_lines || self.is_continued,
        };
        if is_kept {
            self.keep_line();
            self.is_continued = continues;
        }
        self.start_line();
    }

    fn keep_line(&mut self) {
        self.out.text.extend([&self.line, "\n"]);
        self.out.line_map.push(self.line_number);
    }

    fn start_line(&mut self) {
        self.line.clear();
        self.line_number += 1 + std::mem::take(&mut self.joined_lines);
        (self.has_token, self.after_comment) = (false, false);
    }

    fn finish(mut self, has_final_break: bool) -> Aligned {
        if !self.line.is_empty() || self.after_comment {
            self.end_line();
        }
        let text = &mut self.out.text;
        // An empty last line exists only through its line break.
        let ends_empty = text == "\n" || text.ends_with("\n\n");
        if !ends_empty && (self.steps.whitespace || !has_final_break) {
            text.pop();
        }
        self.out
    }
}

/// The code on each line. A statement starts with a line break, and with a tab for each level of
/// indentation if `counts_levels`.
pub(crate) fn code_lines(code: &str, tokens: &[Placed<'_>], counts_levels: bool) -> CodeLines {
    let mut lines = CodeLines::default();
    let (mut number, mut counted) = (1, 0);
    for placed in tokens {
        let Some(text) = placed.code() else { continue };
        number += line_breaks(&code[counted..placed.token.start]);
        counted = placed.token.start;
        if placed.starts_statement {
            lines.append(number, "\n");
            lines.append(number, &"\t".repeat(if counts_levels { placed.level } else { 0 }));
        }
        for (below, part) in (0..).zip(text.lines()) {
            if below > 0 {
                lines.append(number + below, "\n");
            }
            lines.append(number + below, if placed.is_verbatim { part } else { part.trim() });
        }
    }
    lines
}

fn line_breaks(text: &str) -> u32 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32
}
