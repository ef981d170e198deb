//! The facts that make an edit safe. Each holds on every path, or is not claimed.

pub(super) mod capacity;
pub(super) mod cleanup;
pub(super) mod closing;
pub(super) mod contents;
pub(super) mod convention;
mod counts;
pub(super) mod dereference;
mod escapes;
mod handlers;
pub(super) mod ownership;
mod stable;
pub(super) mod state;

/// How many calls deep a proof follows the file's other functions.
const DEEPEST_CALL: u32 = 3;
