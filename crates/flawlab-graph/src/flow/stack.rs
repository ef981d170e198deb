//! Recursion that does not overflow the stack.

/// Runs one level of a recursion over the syntax, which may be thousands of levels deep.
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, level)
}
