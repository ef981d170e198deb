//! The limits that keep a graph's size and cost in proportion to its function.

/// How deeply the syntax of a function may nest, unless the user sets another limit.
pub const DEFAULT_MAX_DEPTH: u32 = 4096;
/// The most sources that one use or one step gets. Without a limit, a long function can have edges in
/// the square of its length.
pub const MAX_SOURCES: usize = 256;
