//! C and C++, which are lexed and normalised alike.

mod balance;
mod body;
mod branches;
mod condition;
mod definitions;
mod dialect;
pub(crate) mod endings;
mod functions;
mod guess;
mod items;
mod live;
mod normalize;
mod outline;
pub(crate) mod pieces;
pub(crate) mod syntax;
mod tokens;

pub use balance::is_balanced;
pub use body::{body_hash, changed_lines, same_body};
pub use definitions::{Definition, definitions};
pub use dialect::Dialect;
pub use endings::is_header;
pub use functions::{functions, name_of};
pub use guess::hints_at_cpp;
pub use items::{Item, ItemKind, items};
pub use live::live_tokens;
pub use normalize::normalize;
pub use tokens::{comments, lex, spanned_comments, spanned_tokens, tokens};
