//! The part of the user's text that a model is shown.

/// This marks the place to complete in a text. Without it, a text is completed at its end.
pub const CURSOR: &str = "<CURSOR>";

/// The user's text in four parts. A model sees the middle two, and the others stay as they are.
#[derive(Debug, Clone, Copy)]
pub(super) struct Excerpt<'a> {
    pub head: &'a str,
    pub before: &'a str,
    pub after: &'a str,
    pub tail: &'a str,
}

/// The bytes after each line that starts with a closing brace.
fn ends_of_definitions(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices("\n}").filter_map(|(at, _)| Some(at + 2 + text[at + 1..].find('\n')?))
}

impl<'a> Excerpt<'a> {
    /// Shows at most `lines` before the cursor and half as many after it, in whole definitions
    /// where it can.
    pub(super) fn new(before: &'a str, after: &'a str, lines: usize) -> Self {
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
        Self {
            head: &before[..start],
            before: &before[start..],
            after: &after[..end],
            tail: &after[end..],
        }
    }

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

    /// What stands in the place of the excerpt in `whole`, if the rest of the text is unchanged.
    pub(super) fn part_of<'t>(&self, whole: &'t str) -> Option<&'t str> {
        whole.strip_prefix(self.head)?.strip_suffix(self.tail)
    }
}
