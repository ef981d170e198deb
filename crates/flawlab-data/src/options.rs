//! What a user can say about how a data set is read.

use flawlab_lang::Language;

/// No data set has this many columns. It bounds the memory that one hostile row can take.
pub(crate) const MAX_COLUMNS: usize = 16_384;

/// The sizes past which input is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The size of one row, with all its columns (`--max-record-bytes`).
    pub record_bytes: u64,
    /// A longer function is counted and skipped (`--max-function-bytes`).
    pub function_bytes: u64,
    /// How many bytes each byte of a compressed file may unpack to (`--max-expansion`).
    pub expansion: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { record_bytes: 64 << 20, function_bytes: 2 << 20, expansion: 200 }
    }
}

impl Limits {
    /// Any file may unpack to this size, since small files often compress very well.
    const FREE_EXPANSION: u64 = 64 << 20;

    pub(crate) fn allows_expansion(&self, packed: u64, unpacked: u64) -> bool {
        unpacked <= Self::FREE_EXPANSION.max(packed.saturating_mul(self.expansion))
    }
}

/// How a data set is read, as the user's flags say.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// Each field with the column that holds it (`--map FIELD=COLUMN`).
    pub map: Vec<(String, String)>,
    /// The layout that every file is read as (`--layout`).
    pub layout: Option<String>,
    pub limits: Limits,
    /// Whether a bad row is counted as dropped, and reading goes on (`--skip-bad-rows`).
    pub skip_bad_rows: bool,
    /// The columns that samples keep in `Sample::columns`.
    pub keep: Vec<String>,
    /// The languages whose rows are read (`--language`). If it is empty, all are.
    pub languages: Vec<Language>,
}
