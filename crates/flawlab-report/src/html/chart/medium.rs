//! Where a chart is to stand, which decides how wide it may be.

/// The width of a column in ACM's two-column template. IEEE's is a little wider.
pub const COLUMN_POINTS: f64 = 240.0;
/// A chart of this many pixels fills that column, and its smallest text is then about 7 points.
pub const COLUMN: f64 = 380.0;

/// Says where a chart is to stand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    Page,
    /// One column of a paper.
    Paper,
}

impl Medium {
    /// The width of a small chart. Two of them fit side by side on the page.
    pub fn narrow(self) -> f64 {
        if self == Self::Page { 540.0 } else { COLUMN }
    }

    /// The width of a chart that takes all the room there is.
    pub fn wide(self) -> f64 {
        if self == Self::Page { 1100.0 } else { COLUMN }
    }
}
