//! Applying edits to a text without losing track of its lines.

use std::ops::Range;

use flawlab_lang::Aligned;

/// Bytes of a text, and what takes their place.
#[derive(Debug)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self::replace(offset..offset, text)
    }
}

/// Applies `edits`, which must not overlap. Insertions at one offset keep their order.
pub fn apply(text: &str, mut edits: Vec<Edit>) -> Aligned {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut output = Output { aligned: Aligned::default(), origin: Aligned::ADDED };
    let (mut copied, mut line) = (0, 1);
    edits.push(Edit::insert(text.len(), ""));
    for edit in &edits {
        debug_assert!(copied <= edit.range.start, "edits overlap");
        for piece in text.get(copied..edit.range.start).unwrap_or_default().split_inclusive('\n') {
            output.push(piece, line);
            line += u32::from(piece.ends_with('\n'));
        }
        for piece in edit.text.split_inclusive('\n') {
            output.push(piece, if edit.range.is_empty() { Aligned::ADDED } else { line });
        }
        line += text[edit.range.clone()].matches('\n').count() as u32;
        copied = edit.range.end;
    }
    if !output.aligned.text.is_empty() && !output.aligned.text.ends_with('\n') {
        output.aligned.line_map.push(output.origin);
    }
    output.aligned
}

struct Output {
    aligned: Aligned,
    /// The line of the input that the unfinished line of the output comes from.
    origin: u32,
}

impl Output {
    /// Adds a piece of one line.
    fn push(&mut self, piece: &str, origin: u32) {
        self.aligned.text.push_str(piece);
        if self.origin == Aligned::ADDED {
            self.origin = origin;
        }
        if piece.ends_with('\n') {
            self.aligned.line_map.push(self.origin);
            self.origin = Aligned::ADDED;
        }
    }
}
