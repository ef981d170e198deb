//! Telling the user how the work goes.

/// Receives the progress of long work. One piece of work is under way at a time.
pub trait Progress: Sync {
    /// `work` starts, with `reused` steps done earlier and `to_do` still open.
    fn begin(&self, work: &str, reused: usize, to_do: usize);

    /// One step is done.
    fn advance(&self, from_cache: bool);

    fn end(&self);
}
