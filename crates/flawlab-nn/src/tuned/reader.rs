//! From a function to the tokens that a fine-tuned model gets, and the rows that are read.
//! Stored models depend on every choice here.

use std::borrow::Cow;
use std::ops::Range;

use flawlab_core::trained::{Method, Pooling, Settings};
use flawlab_core::{Task, seed};

use crate::error::{Error, Result};
use crate::model::{Config, Head};
use crate::text::{Frame, Vocabulary};

/// Between a function and its description, where one decoder reads both.
const CUE: &str = "\n// Description\n";
/// UniXcoder was trained with this and a separator before what it encodes.
const MODE_TOKEN: &str = "<encoder-only>";

pub(crate) struct Reader<'a> {
    vocabulary: &'a Vocabulary,
    config: &'a Config,
    settings: &'a Settings,
    pub frame: Frame,
}

/// One sequence of a forward pass.
#[derive(Clone)]
pub(crate) struct Text {
    pub tokens: Vec<u32>,
    /// See [`crate::model::Piece::source`].
    pub source: usize,
    /// Each output is the mean of these rows, which are counted from the source's end. In order.
    pub reads: Vec<Range<usize>>,
    /// The one-based number and the tokens of each line that it got to read.
    pub lines: Vec<(u32, Range<usize>)>,
    /// A hash of what was left of code that was cut.
    pub cut: Option<String>,
    /// The tokens of the code in its frame, and those of them that are unknown.
    pub length: usize,
    pub unknown: usize,
}

impl<'a> Reader<'a> {
    /// The window may leave less than `max_input`.
    pub(crate) fn new(
        vocabulary: &'a Vocabulary,
        config: &'a Config,
        settings: &'a Settings,
        max_input: u32,
        max_output: Option<u32>,
    ) -> Result<Self> {
        let max_output = max_output.unwrap_or(0) as usize;
        // A decoder starts from at most two tokens.
        if max_output + 2 >= config.window {
            return Err(Error::Invalid(format!(
                "an output of {max_output} tokens does not fit its window of {}: lower --max-output",
                config.window
            )));
        }
        let mut frame = Frame { most_tokens: config.window, before: Vec::new(), after: Vec::new() };
        if settings.task == Task::Describe && config.source.is_none() {
            frame.most_tokens -= max_output;
            frame.after = vocabulary.encode_continuation(CUE)?;
        }
        if let Some(mode) = vocabulary.id(MODE_TOKEN) {
            frame.before = [&[mode], vocabulary.trailing()].concat();
        }
        frame.most_tokens = frame.most_tokens.min(max_input as usize);
        frame.check(vocabulary)?;
        Ok(Self { vocabulary, config, settings, frame })
    }

    /// For a description, that is its prompt, of which nothing is read yet.
    pub(crate) fn read(&self, code: &str) -> Result<Text> {
        let code = match self.settings.method {
            Method::Svuld => Cow::Owned(code.split_whitespace().collect::<Vec<_>>().join(" ")),
            _ => Cow::Borrowed(code),
        };
        let encoded = self.frame.encode(self.vocabulary, &code)?;
        self.check(&encoded.tokens)?;
        let read = code.get(..encoded.bytes_read).filter(|read| read.len() < code.trim_end().len());
        let lines = tokens_of_lines(&code, encoded.bytes_read, &encoded.spans);
        let length = encoded.tokens.len();
        let (tokens, source) = match &self.config.head {
            Head::Classes(head) => head.sequence(encoded.tokens),
            Head::Tokens(_) => (encoded.tokens, self.config.source.as_ref().map_or(0, |_| length)),
        };
        let rows = tokens.len() - source;
        let only = |read| vec![read];
        let reads = match (self.settings.task, self.settings.pooling) {
            (Task::Describe, _) => Vec::new(),
            (Task::Locate, _) => lines.iter().map(|(_, own)| own.end - 1..own.end).collect(),
            (_, Some(Pooling::Mean)) => only(0..rows),
            _ if self.config.is_causal() => only(rows - 1..rows),
            _ => only(0..1),
        };
        let (cut, unknown) = (read.map(seed::short_hash), encoded.unknown);
        Ok(Text { tokens, source, reads, lines, cut, length, unknown })
    }

    pub(crate) fn check(&self, tokens: &[u32]) -> Result<()> {
        match tokens.iter().find(|&&token| token as usize >= self.config.vocabulary) {
            Some(token) => {
                Err(Error::Invalid(format!("the weights lack the tokenizer's token {token}")))
            }
            None => Ok(()),
        }
    }
}

/// The tokens that hold a part of each line's text. It goes by offsets, since a tokenizer may join
/// a line break to what is around it, or drop it. Blank lines have none, nor have lines past `read`.
fn tokens_of_lines(code: &str, read: usize, spans: &[Range<usize>]) -> Vec<(u32, Range<usize>)> {
    let (mut lines, mut start) = (Vec::new(), 0);
    for (number, line) in (1..).zip(code.split_inclusive('\n')) {
        let text = start..start + line.trim_end().len();
        start += line.len();
        if text.end > read {
            break;
        }
        let overlaps = |span: &Range<usize>| span.start.max(text.start) < span.end.min(text.end);
        let found = spans.iter().position(overlaps).zip(spans.iter().rposition(overlaps));
        lines.extend(found.map(|(first, last)| (number, first..last + 1)));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_found_by_offsets_however_their_breaks_are_tokenised() {
        // The tokens are <s>, `a`, `;\r\n\n`, `b`, `\n`, `c` and </s>; `d` was cut.
        let spans = [0..0, 0..1, 1..5, 5..6, 6..7, 7..8, 0..0];
        assert_eq!(tokens_of_lines("a;\r\n\nb\nc d", 9, &spans), [(1, 1..3), (3, 3..4)]);
    }
}
