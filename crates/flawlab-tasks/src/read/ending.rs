//! How a reply ended, and why it may hold no answer.

/// Whether the model ended the text itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// The token limit ended it.
    CutOff,
}

/// Why a reader found no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoAnswer {
    /// The text holds nothing that looks like one.
    Nothing,
    /// The model does not commit to one.
    Unsure,
    /// It names only lines that the code does not have.
    OutsideCode,
}
