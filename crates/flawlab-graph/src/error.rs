//! Why a text gets no graph.

use flawlab_lang::Language;

/// Why a text gets no graph.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    #[error("graphs are made of C and C++ only, and this is {}", .0.name())]
    UnsupportedLanguage(Language),
    #[error("no function with a body was found")]
    NoFunction,
    #[error("less than half of the code could be parsed")]
    NotUnderstood,
    #[error("the syntax is nested more than {0} levels deep (--max-depth)")]
    TooDeep(u32),
    #[error("tree-sitter gave no tree")]
    Parser,
}
