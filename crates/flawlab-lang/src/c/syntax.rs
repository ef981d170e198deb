//! C and C++ as two of flawlab's languages.

use super::balance::is_balanced;
use super::body::{body_hash, changed_lines, same_body};
use super::functions::functions;
use super::normalize::normalize;
use super::outline::outline;
use super::tokens::lex;
use crate::aligned::Aligned;
use crate::function::Function;
use crate::outline::Outline;
use crate::steps::Normalize;
use crate::syntax::Syntax;
use crate::token::Token;

/// The rules of C and C++.
pub(crate) struct CFamily;

impl Syntax for CFamily {
    fn lex<'a>(&self, code: &'a str) -> Box<dyn Iterator<Item = Token<'a>> + 'a> {
        Box::new(lex(code))
    }

    fn normalize(&self, code: &str, steps: Normalize) -> Aligned {
        normalize(code, steps)
    }

    fn body_hash(&self, code: &str) -> u128 {
        body_hash(code)
    }

    fn same_body(&self, code: &str, other: &str) -> bool {
        same_body(code, other)
    }

    fn is_balanced(&self, code: &str) -> bool {
        is_balanced(code)
    }

    fn changed_lines(&self, before: &str, after: &str) -> Vec<u32> {
        changed_lines(before, after)
    }

    fn functions(&self, code: &str) -> Vec<Function> {
        functions(code)
    }

    fn outline(&self, code: &str) -> Outline {
        outline(code)
    }
}
