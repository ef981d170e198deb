/// Hears how the work goes. One piece of work is under way at a time.
pub trait Progress: Sync {
    fn begin(&self, work: &str, reused: usize, to_do: usize);
    fn advance(&self, from_cache: bool);
    fn end(&self);
}
