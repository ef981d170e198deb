//! What flawlab must know of a language.

use crate::aligned::Aligned;
use crate::function::Function;
use crate::outline::Outline;
use crate::steps::Normalize;
use crate::token::Token;

/// The rules of one language. No method may fail or panic, whatever the text is.
pub(crate) trait Syntax: Sync {
    /// The tokens and comments of `code`, in order and without overlap. Whitespace is left out, and
    /// a literal is one token.
    fn lex<'a>(&self, code: &'a str) -> Box<dyn Iterator<Item = Token<'a>> + 'a>;

    /// Applies `steps` to `code`, as far as that keeps its meaning.
    fn normalize(&self, code: &str, steps: Normalize) -> Aligned;

    /// A hash of `code` without its comments and layout. Trained models store it.
    fn body_hash(&self, code: &str) -> u128;

    /// Whether two texts differ only in their comments and layout.
    fn same_body(&self, code: &str, other: &str) -> bool {
        self.body_hash(code) == self.body_hash(other)
    }

    /// Whether `code` looks whole, with every bracket closed in order.
    fn is_balanced(&self, code: &str) -> bool;

    /// The one-based lines of `before` that `after` removes or changes.
    fn changed_lines(&self, before: &str, after: &str) -> Vec<u32>;

    /// The top-level functions and the methods that `code` defines, in order.
    fn functions(&self, code: &str) -> Vec<Function>;

    /// All that the file `code` defines and imports. Without it, a language cannot be mined.
    fn outline(&self, _code: &str) -> Outline {
        Outline::default()
    }
}
