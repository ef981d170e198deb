//! What a user can say about how a data set is read.

/// Sizes past which input is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// `--max-record-bytes`: one row, with all its columns.
    pub record_bytes: u64,
    /// `--max-function-bytes`: a longer function is counted and skipped.
    pub function_bytes: u64,
    /// `--max-expansion`: unpacked bytes for each byte of a compressed file.
    pub expansion: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { record_bytes: 64 << 20, function_bytes: 2 << 20, expansion: 200 }
    }
}

impl Limits {
    /// Small files often compress very well, and cannot do harm.
    const FREE_EXPANSION: u64 = 64 << 20;

    pub(crate) fn allows_expansion(&self, packed: u64, unpacked: u64) -> bool {
        unpacked <= Self::FREE_EXPANSION.max(packed.saturating_mul(self.expansion))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// `--map FIELD=COLUMN`.
    pub map: Vec<(String, String)>,
    /// `--layout`: read every file as this layout.
    pub layout: Option<String>,
    pub limits: Limits,
    /// `--skip-bad-rows`: count a bad row as dropped and go on.
    pub skip_bad_rows: bool,
}
