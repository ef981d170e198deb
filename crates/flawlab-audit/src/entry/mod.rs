//! The entries of a project, which are the functions that its users can call, and the conditions
//! under which they may.
//!
//! An [`Interface`] tells the entries. Each has a [`Contract`], read from its signature, its
//! assertions and its documentation. `reach` checks a traced run against both.

mod body;
mod comments;
mod conditions;
mod contract;
mod documentation;
mod extracted;
mod harness;
mod headers;
mod interface;
mod objects;
mod prerequisites;
pub(crate) mod reach;
mod signature;
pub(crate) mod trace;

pub(crate) use self::contract::Contract;
pub(crate) use self::extracted::why_text_is_no_entry;
pub(crate) use self::interface::Interface;
pub(crate) use self::objects::{Construction, Constructor};
pub(crate) use self::signature::{Parameter, ParameterRole};
