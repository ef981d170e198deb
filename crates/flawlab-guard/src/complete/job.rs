//! The user's code, and the part of it that a model is shown.

use std::sync::OnceLock;

use flawlab_core::finding::Finding;

use super::given::Given;
use crate::{Context, Trust};

/// Marks the place to complete in a text. Without it, that is the end.
pub const CURSOR: &str = "<CURSOR>";

#[derive(Debug, Clone)]
pub struct Job {
    pub(super) text: String,
    pub(super) cursor: usize,
    pub(super) context: Context,
    /// With one, the code is whole, and this is to be repaired.
    pub(super) flaw: Option<Finding>,
    pub(super) seed: u64,
    /// Worked out for the first attempt that has code, since it takes a compiler.
    pub(super) given: OnceLock<Given>,
}

/// The user's text in four parts. A model sees the middle two, and the others stay as they are.
#[derive(Debug, Clone, Copy)]
pub(super) struct Excerpt<'a> {
    pub head: &'a str,
    pub before: &'a str,
    pub after: &'a str,
    pub tail: &'a str,
}

impl Job {
    /// `cursor` is a byte of `text`.
    pub fn at(text: String, cursor: usize, context: Context) -> Self {
        let context = Context { trust: Trust::Nothing { users_code: text.clone() }, ..context };
        Self {
            cursor: text.floor_char_boundary(cursor),
            text,
            context,
            flaw: None,
            seed: 0,
            given: OnceLock::new(),
        }
    }

    pub fn marked(text: &str, context: Context) -> Self {
        Self::at(text.replacen(CURSOR, "", 1), text.find(CURSOR).unwrap_or(text.len()), context)
    }

    pub fn repair(text: String, flaw: Finding, context: Context) -> Self {
        let cursor = text.split_inclusive('\n').take(flaw.line as usize).map(str::len).sum();
        Self { flaw: Some(flaw), ..Self::at(text, cursor, context) }
    }

    /// Decides what is sampled.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The text before the cursor, and after it.
    pub fn halves(&self) -> (&str, &str) {
        self.text.split_at(self.cursor)
    }

    /// At most `lines` before the cursor and half as many after it, in whole definitions where it can.
    pub(super) fn excerpt(&self, lines: usize) -> Excerpt<'_> {
        let (before, after) = self.halves();
        let earliest = before.rmatch_indices('\n').nth(lines).map_or(0, |(at, _)| at + 1);
        let latest = after.match_indices('\n').nth(lines / 2).map_or(after.len(), |(at, _)| at + 1);
        let start = match earliest {
            0 => 0,
            _ => {
                ends_of_definitions(&before[earliest..]).next().map_or(earliest, |at| earliest + at)
            }
        };
        let end = ends_of_definitions(&after[..latest])
            .last()
            .filter(|_| latest < after.len())
            .unwrap_or(latest);
        Excerpt {
            head: &before[..start],
            before: &before[start..],
            after: &after[..end],
            tail: &after[end..],
        }
    }
}

/// The bytes after each line that starts with a closing brace.
fn ends_of_definitions(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices("\n}").filter_map(|(at, _)| Some(at + 2 + text[at + 1..].find('\n')?))
}

impl Excerpt<'_> {
    pub(super) fn shown(&self) -> String {
        [self.before, self.after].concat()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.head.is_empty() && self.tail.is_empty()
    }

    pub(super) fn has_code_after(&self) -> bool {
        !self.after.trim().is_empty()
    }

    /// The whole text, with `part` in the place of what is shown.
    pub(super) fn around(&self, part: &str) -> String {
        [self.head, part, self.tail].concat()
    }

    /// The reverse of that.
    pub(super) fn part_of<'t>(&self, whole: &'t str) -> Option<&'t str> {
        whole.strip_prefix(self.head)?.strip_suffix(self.tail)
    }
}
