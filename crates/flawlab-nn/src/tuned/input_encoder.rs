//! From a function to the tokens that a fine-tuned model gets, and the rows that are read.
//! Stored models depend on every choice here.

use std::borrow::Cow;
use std::ops::Range;

use flawlab_core::seed;
use flawlab_run::trained::{Method, Pooling, TrainSettings, TrainTask};

use crate::error::{RequestError, Result};
use crate::model::check_tokens;
use crate::outline::Outline;
use crate::text::{InputFormat, Vocabulary};

/// The text between a function and its description, where one decoder reads both.
const CUE: &str = "\n// Description\n";
/// UniXcoder was trained with this and a separator before what it encodes.
const MODE_TOKEN: &str = "<encoder-only>";

/// Turns functions into the input of a fine-tuned model.
pub(crate) struct InputEncoder<'a> {
    vocabulary: &'a Vocabulary,
    outline: &'a Outline,
    settings: &'a TrainSettings,
    pub input_format: InputFormat,
}

/// One sequence of a forward pass.
#[derive(Clone)]
pub(crate) struct EncodedFunction {
    pub tokens: Vec<u32>,
    /// See [`crate::model::SequenceChunk::encoder_len`].
    pub encoder_len: usize,
    /// Each output is the mean of one of these ranges of rows, which are in order and are counted
    /// from the end of the encoder's tokens.
    pub reads: Vec<Range<usize>>,
    /// The one-based number and the tokens of each line that it got to read.
    pub lines: Vec<(u32, Range<usize>)>,
    /// A hash of what was left of code that was cut.
    pub cut: Option<String>,
    /// How many tokens the code takes in its input format.
    pub length: usize,
    /// How many of those stand for text outside the vocabulary.
    pub unknown: usize,
}

impl<'a> InputEncoder<'a> {
    /// The context window may leave room for less than `max_input`.
    pub(crate) fn new(
        vocabulary: &'a Vocabulary,
        outline: &'a Outline,
        settings: &'a TrainSettings,
        max_input: u32,
        max_output: Option<u32>,
    ) -> Result<Self> {
        let max_output = max_output.unwrap_or(0) as usize;
        // A decoder starts from at most two tokens.
        if max_output + 2 >= outline.window {
            return Err(
                RequestError::OutputFillsWindow { max_output, window: outline.window }.into()
            );
        }
        let mut input_format =
            InputFormat { most_tokens: outline.window, before: Vec::new(), after: Vec::new() };
        if settings.task == TrainTask::Describe && !outline.has_encoder {
            input_format.most_tokens -= max_output;
            input_format.after = vocabulary.encode_continuation(CUE)?;
        }
        if let Some(mode) = vocabulary.id(MODE_TOKEN) {
            input_format.before = [&[mode], vocabulary.trailing()].concat();
        }
        input_format.most_tokens = input_format.most_tokens.min(max_input as usize);
        input_format.check(vocabulary)?;
        Ok(Self { vocabulary, outline, settings, input_format })
    }

    /// Encodes a function. For a description the result is only the prompt, and has no outputs yet.
    pub(crate) fn read(&self, code: &str) -> Result<EncodedFunction> {
        let code = match self.settings.method {
            Method::Svuld => Cow::Owned(code.split_whitespace().collect::<Vec<_>>().join(" ")),
            _ => Cow::Borrowed(code),
        };
        let encoded = self.input_format.encode(self.vocabulary, &code)?;
        check_tokens(&encoded.tokens, self.outline.vocab_size)?;
        let read = code.get(..encoded.bytes_read).filter(|read| read.len() < code.trim_end().len());
        let lines = tokens_of_lines(&code, encoded.bytes_read, &encoded.spans);
        let length = encoded.tokens.len();
        let (tokens, encoder_len) = self.outline.sequence(encoded.tokens);
        let rows = tokens.len() - encoder_len;
        let only = |read| vec![read];
        let reads = match (self.settings.task, self.settings.pooling) {
            (TrainTask::Describe, _) => Vec::new(),
            (TrainTask::Locate, _) => {
                lines.iter().map(|(_, tokens)| tokens.end - 1..tokens.end).collect()
            }
            (_, Some(Pooling::Mean)) => only(0..rows),
            _ if self.outline.is_causal => only(rows - 1..rows),
            _ => only(0..1),
        };
        let (cut, unknown) = (read.map(seed::short_hash), encoded.unknown);
        Ok(EncodedFunction { tokens, encoder_len, reads, lines, cut, length, unknown })
    }
}

/// The tokens that hold a part of each line's text. It goes by offsets, since a tokenizer may join
/// a line break to what is around it, or drop it. Blank lines have none, nor have lines past
/// `read`.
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
