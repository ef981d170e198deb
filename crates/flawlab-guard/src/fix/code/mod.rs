//! What a file's text says: its macros, functions, variables, types and constants.
//!
//! Every answer holds in all of the file's configurations. Where that is in doubt, there is none.

pub(super) mod acquisitions;
pub(super) mod bounds;
mod calls;
pub(super) mod conditions;
pub(super) mod library;
pub(super) mod numbers;
mod preprocessor;
pub(super) mod readable;
pub(super) mod types;
mod unit;
pub(super) mod variables;
pub(super) mod writes;

pub(super) use self::unit::{Unit, is_conditional};
