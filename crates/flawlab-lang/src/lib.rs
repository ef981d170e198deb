//! Programming languages and their source text: which language a text is in, its tokens and its
//! functions, and normalising it without losing track of its lines.
//!
//! Code that serves every language goes through [`Source`]. Code that serves only C and C++ uses
//! the module [`c`], and says so by taking a [`c::Dialect`].
//!
//! Data sets hold fragments, often damaged ones, so nothing here needs a text to parse, and nothing
//! fails.
//!
//! To add a language, write a module that implements the trait `Syntax`, declare it in this file,
//! and give it a variant of [`Language`]. `java/` is the shortest example.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod aligned;
mod brackets;
pub mod c;
mod clue;
mod diff;
mod function;
mod grammar;
mod identify;
mod java;
mod language;
mod layout;
mod outline;
mod plain;
mod profile;
mod prompt;
mod python;
mod signs;
mod source;
mod steps;
mod syntax;
mod token;
mod transform;

pub use aligned::Aligned;
pub use clue::Clue;
pub use function::Function;
pub use language::{Language, UnknownLanguage};
pub use outline::{Import, Outline, Symbol, SymbolKind};
pub use prompt::{Block, between_sentences, fenced_blocks, holds_code};
pub use source::Source;
pub use steps::{Normalize, UnknownStep};
pub use token::{Token, TokenKind, closing, is_name, outermost};
pub use transform::Transform;
