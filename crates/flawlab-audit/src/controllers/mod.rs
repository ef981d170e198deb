//! The three that propose plans. None of them can do more than an [`Operation`](crate::Operation).

pub mod generated;
pub mod llm;
pub mod mcp;
