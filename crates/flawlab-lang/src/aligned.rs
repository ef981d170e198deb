//! A changed text that still knows where its lines came from.

/// A text that was made from another, with the line of the original that each of its lines came
/// from. Labels and answers count lines in the original, so every change to code keeps this map.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Aligned {
    pub text: String,
    /// For each of `text.lines()`, its one-based number in the original, or [`Self::ADDED`].
    pub line_map: Vec<u32>,
}

impl Aligned {
    /// Stands for a line that a transformation added, and that the original does not have.
    pub const ADDED: u32 = 0;

    /// `text` as it is, with each line standing for itself.
    pub fn unchanged(text: &str) -> Self {
        let line_map = (1..).zip(text.lines()).map(|(number, _)| number).collect();
        Self { text: text.to_owned(), line_map }
    }

    /// The number in the original of this text's one-based `line`, if there is such a line.
    pub fn original_line(&self, line: u32) -> Option<u32> {
        self.line_map.get(line.checked_sub(1)? as usize).copied()
    }
}
