//! Java.

mod functions;
mod outline;
mod tokens;

use crate::aligned::Aligned;
use crate::brackets::are_balanced;
use crate::diff::CodeLines;
use crate::function::Function;
use crate::layout::{self, Placed};
use crate::outline::Outline;
use crate::steps::Normalize;
use crate::syntax::Syntax;
use crate::token::Token;
use tokens::tokens;

pub(crate) struct Java;

impl Syntax for Java {
    fn lex<'a>(&self, code: &'a str) -> Box<dyn Iterator<Item = Token<'a>> + 'a> {
        Box::new(tokens(code).into_iter())
    }

    fn normalize(&self, code: &str, steps: Normalize) -> Aligned {
        layout::normalize(code, steps, |code| tokens(code).into_iter().map(Placed::new).collect())
    }

    fn body_hash(&self, code: &str) -> u128 {
        code_lines(code).hash()
    }

    fn is_balanced(&self, code: &str) -> bool {
        are_balanced(tokens::scan(code))
    }

    fn changed_lines(&self, before: &str, after: &str) -> Vec<u32> {
        code_lines(before).changed_by(&code_lines(after))
    }

    fn functions(&self, code: &str) -> Vec<Function> {
        match tokens::parse(code) {
            Some(parsed) => parsed.functions(),
            None => functions::by_braces(code),
        }
    }

    fn outline(&self, code: &str) -> Outline {
        outline::outline(code, &self.functions(code))
    }
}

fn code_lines(code: &str) -> CodeLines {
    // A text block moves with the method around it, and the compiler takes its margin off.
    let place = |token| Placed { is_verbatim: false, ..Placed::new(token) };
    layout::code_lines(code, &Vec::from_iter(tokens(code).into_iter().map(place)), false)
}
