//! Why a row is dropped, and what can be odd about one that is kept.

use strum::{EnumString, IntoStaticStr, VariantArray};

/// Why a row gives no sample.
#[derive(Debug, Clone, Copy, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Dropped {
    EmptyFunction,
    FunctionTooLarge,
    FunctionCut,
    OtherLanguage,
    BadRow,
}

impl Dropped {
    /// Returns its key in the summary's JSON.
    pub(super) fn key(self) -> &'static str {
        self.into()
    }

    pub(super) fn explanation(self) -> &'static str {
        match self {
            Self::EmptyFunction => "the function is empty",
            Self::FunctionTooLarge => "the function is longer than --max-function-bytes",
            Self::FunctionCut => "a spreadsheet cut the function at 32,767 characters",
            Self::OtherLanguage => "--language does not name the function's language",
            Self::BadRow => "--skip-bad-rows skipped it",
        }
    }
}

/// Something odd about a sample that is kept.
#[derive(Debug, Clone, Copy, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Note {
    LinesOutOfRange,
    LinesRenumbered,
    LinesNotFound,
    AmbiguousDate,
    UnreadableDate,
    NotUtf8,
    CodeExtracted,
    WhitespaceOnlyFix,
    UnbalancedBraces,
    BrokenPair,
}

impl Note {
    /// Returns its key in the summary's JSON.
    pub(super) fn key(self) -> &'static str {
        self.into()
    }

    /// Whether it costs a sample some of what its row said, and so deserves a warning.
    pub(super) fn is_loss(self) -> bool {
        matches!(
            self,
            Self::LinesOutOfRange
                | Self::LinesNotFound
                | Self::AmbiguousDate
                | Self::UnreadableDate
        )
    }

    pub(super) fn explanation(self) -> &'static str {
        match self {
            Self::LinesOutOfRange => "a flaw line lies outside the function, and is left out",
            Self::LinesRenumbered => {
                "flaw line numbers miss the quoted lines, which are used instead"
            }
            Self::LinesNotFound => "a quoted flaw line is not in the function, and is left out",
            Self::AmbiguousDate => {
                "the date could be day-first or month-first, and is left out; write YYYY-MM-DD"
            }
            Self::UnreadableDate => "the date cannot be read, and is left out; write YYYY-MM-DD",
            Self::NotUtf8 => "the row is not UTF-8, so its encoding is a guess",
            Self::CodeExtracted => "fences or sentences around the code are left out",
            Self::WhitespaceOnlyFix => "the fix changes nothing but whitespace or comments",
            Self::UnbalancedBraces => "brackets do not match, so the function is malformed",
            Self::BrokenPair => "its pair is not one vulnerable and one safe sample",
        }
    }
}
