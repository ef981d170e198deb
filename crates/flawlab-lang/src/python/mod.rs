//! Python, in versions 2 and 3.

mod docstrings;
mod functions;
mod outline;
mod placement;
mod statements;
pub(crate) mod tokens;

use crate::aligned::Aligned;
use crate::brackets::are_balanced;
use crate::function::Function;
use crate::layout::{code_lines, normalize};
use crate::outline::Outline;
use crate::steps::Normalize;
use crate::syntax::Syntax;
use crate::token::Token;
use placement::place;

pub(crate) struct Python;

impl Syntax for Python {
    /// A docstring is a comment.
    fn lex<'a>(&self, code: &'a str) -> Box<dyn Iterator<Item = Token<'a>> + 'a> {
        Box::new(place(code).into_iter().map(|placed| placed.token))
    }

    fn normalize(&self, code: &str, steps: Normalize) -> Aligned {
        normalize(code, steps, place)
    }

    fn body_hash(&self, code: &str) -> u128 {
        code_lines(code, &place(code), true).hash()
    }

    fn is_balanced(&self, code: &str) -> bool {
        // Scanning is far quicker than parsing, and settles nearly every text.
        are_balanced(tokens::scan(code)) || tokens::parse(code).is_some()
    }

    /// A fix that puts a check around a block only adds, as it does in C. So the depth of a line
    /// counts only where the fix changes nothing else.
    fn changed_lines(&self, before: &str, after: &str) -> Vec<u32> {
        let texts = [before, after].map(|code| (code, place(code)));
        let lines = |counts_levels| {
            texts.each_ref().map(|(code, tokens)| code_lines(code, tokens, counts_levels))
        };
        let flat = lines(false);
        let [before, after] = if flat[0].hash() == flat[1].hash() { lines(true) } else { flat };
        before.changed_by(&after)
    }

    fn functions(&self, code: &str) -> Vec<Function> {
        match tokens::parse(code) {
            Some(parsed) => parsed.functions(),
            None => functions::by_indentation(code),
        }
    }

    fn outline(&self, code: &str) -> Outline {
        outline::outline(code)
    }
}
