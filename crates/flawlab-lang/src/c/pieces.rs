//! Cuts source into comments, literals and the code between them, in one pass.

use memchr::{memchr_iter, memchr2, memchr3, memmem};

/// What a piece of source is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Code,
    /// A string, character or raw string, from its opening quote on.
    Literal,
    Comment,
}

/// The pieces of `source`, which joined give it back. A comment or literal that is never closed
/// ends with its line: data sets lose lines, and the code after the damage is still wanted. Only a
/// raw string runs to the end, which keeps it intact.
pub(crate) fn pieces(source: &str) -> Pieces<'_> {
    Pieces { source, position: 0, upcoming: None, comments_close: true }
}

/// The iterator that [`pieces`] returns.
pub(crate) struct Pieces<'a> {
    source: &'a str,
    position: usize,
    /// The kind and end of the piece that was found while looking for the end of some code.
    upcoming: Option<(Kind, usize)>,
    /// This is false once a search for `*/` has failed, so that the rest is not searched again.
    comments_close: bool,
}

impl<'a> Iterator for Pieces<'a> {
    type Item = (Kind, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let bytes = self.source.as_bytes();
        if self.position == bytes.len() {
            return None;
        }
        let (kind, end) = match self.upcoming.take() {
            Some(piece) => piece,
            None => match self.next_comment_or_literal() {
                None => (Kind::Code, bytes.len()),
                Some((kind, start, end)) if start == self.position => (kind, end),
                Some((kind, start, end)) => {
                    self.upcoming = Some((kind, end));
                    (Kind::Code, start)
                }
            },
        };
        // Every piece starts or ends at an ASCII byte, so no character is cut.
        let text = &self.source[self.position..end];
        self.position = end;
        Some((kind, text))
    }
}

impl Pieces<'_> {
    /// The kind, the start and the end of the next piece that is not code.
    fn next_comment_or_literal(&mut self) -> Option<(Kind, usize, usize)> {
        let (bytes, mut from) = (self.source.as_bytes(), self.position);
        loop {
            let at = from + memchr3(b'/', b'"', b'\'', &bytes[from..])?;
            let (kind, end) = match (bytes[at], bytes.get(at + 1)) {
                (b'/', Some(b'/')) => (Kind::Comment, line_comment_end(bytes, at + 2)),
                (b'/', Some(b'*')) => (Kind::Comment, self.block_comment_end(at + 2)),
                (b'/', _) => (Kind::Code, at + 1),
                (quote, next) => {
                    let word = last_word(&bytes[from..at]);
                    let in_number = word.first().is_some_and(u8::is_ascii_digit)
                        && next.is_some_and(u8::is_ascii_alphanumeric);
                    if quote == b'\'' && in_number {
                        (Kind::Code, at + number_length(&bytes[at..]))
                    } else {
                        let raw =
                            quote == b'"' && matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
                        let raw_end = if raw { raw_string_end(bytes, at + 1) } else { None };
                        (Kind::Literal, raw_end.unwrap_or_else(|| quoted_end(bytes, at + 1, quote)))
                    }
                }
            };
            if kind != Kind::Code {
                return Some((kind, at, end));
            }
            from = end;
        }
    }

    fn block_comment_end(&mut self, from: usize) -> usize {
        let bytes = self.source.as_bytes();
        let rest = if self.comments_close { &bytes[from..] } else { &[] };
        let slash = memchr_iter(b'/', rest).find(|&at| rest[..at].ends_with(b"*"));
        let end = slash.map(|at| from + at + 1);
        self.comments_close = end.is_some();
        end.unwrap_or_else(|| line_comment_end(bytes, from))
    }
}

fn last_word(bytes: &[u8]) -> &[u8] {
    let length =
        bytes.iter().rev().take_while(|&&b| b.is_ascii_alphanumeric() || b == b'_').count();
    &bytes[bytes.len() - length..]
}

/// The length of the rest of a number, with its exponent, suffix and digit separators.
pub(crate) fn number_length(bytes: &[u8]) -> usize {
    let continues = |at: usize| match bytes[at] {
        b'\'' => bytes.get(at + 1).is_some_and(u8::is_ascii_alphanumeric),
        b'+' | b'-' => matches!(bytes[..at].last(), Some(b'e' | b'E' | b'p' | b'P')),
        byte => byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.',
    };
    (0..bytes.len()).take_while(|&at| continues(at)).count()
}

/// If `bytes` starts with a backslash that continues its line, the length up to the next line.
/// Compilers allow blanks after the backslash.
pub(crate) fn continuation_length(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"\\")?;
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
    (rest.get(blanks) == Some(&b'\n')).then_some(blanks + 2)
}

fn line_comment_end(bytes: &[u8], mut from: usize) -> usize {
    while let Some(offset) = memchr3(b'\n', b'\r', b'\\', &bytes[from..]) {
        let at = from + offset;
        if bytes[at] != b'\\' {
            return at;
        }
        from = at + continuation_length(&bytes[at..]).unwrap_or(1);
    }
    bytes.len()
}

fn quoted_end(bytes: &[u8], mut from: usize, quote: u8) -> usize {
    let mut end = bytes.len();
    let start = from;
    while let Some(offset) = bytes.get(from..).and_then(|rest| memchr3(quote, b'\\', b'\n', rest)) {
        let at = from + offset;
        match bytes[at] {
            b'\\' => from = at + continuation_length(&bytes[at..]).unwrap_or(2),
            b'\n' => {
                end = at;
                break;
            }
            _ => return at + 1,
        }
    }
    start + bytes[start..end].trim_ascii_end().len()
}

/// `None` if what follows the quote is no delimiter, which makes this an ordinary string.
fn raw_string_end(bytes: &[u8], from: usize) -> Option<usize> {
    const LONGEST_DELIMITER: usize = 16;
    let head = &bytes[from..bytes.len().min(from + LONGEST_DELIMITER + 1)];
    let length = memchr2(b'(', b'"', head).filter(|&at| head[at] == b'(')?;
    let delimiter = &head[..length];
    let is_valid = delimiter.iter().all(|&b| b.is_ascii_graphic() && b != b')' && b != b'\\');
    is_valid.then(|| {
        let (closer, body) = ([b")", delimiter, b"\""].concat(), from + length + 1);
        memmem::find(&bytes[body..], &closer).map_or(bytes.len(), |at| body + at + closer.len())
    })
}
