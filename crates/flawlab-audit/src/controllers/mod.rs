//! The three controllers, which propose plans. None of them can do more than an
//! [`Operation`](crate::Operation).

pub(crate) mod generated;
pub mod llm;
pub mod mcp;
