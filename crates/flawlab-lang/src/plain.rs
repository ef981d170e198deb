//! Any language that has no rules of its own. Its comments and literals cannot be told from its
//! code, so a text in it is never changed.

use std::sync::LazyLock;

use regex::Regex;

use crate::aligned::Aligned;
use crate::diff::CodeLines;
use crate::function::Function;
use crate::steps::Normalize;
use crate::syntax::Syntax;
use crate::token::{Token, TokenKind};

pub(crate) struct PlainText;

impl Syntax for PlainText {
    fn lex<'a>(&self, code: &'a str) -> Box<dyn Iterator<Item = Token<'a>> + 'a> {
        static WORD_OR_MARK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\w+|\S").expect("the pattern is a constant"));
        Box::new(WORD_OR_MARK.find_iter(code).map(|found| Token {
            kind: TokenKind::Code,
            text: found.as_str(),
            start: found.start(),
        }))
    }

    fn normalize(&self, code: &str, _steps: Normalize) -> Aligned {
        Aligned::unchanged(code)
    }

    fn body_hash(&self, code: &str) -> u128 {
        code_lines(code).hash()
    }

    /// A lone bracket may stand in a comment or a literal, so it is no evidence of damage.
    fn is_balanced(&self, _code: &str) -> bool {
        true
    }

    fn changed_lines(&self, before: &str, after: &str) -> Vec<u32> {
        code_lines(before).changed_by(&code_lines(after))
    }

    fn functions(&self, _code: &str) -> Vec<Function> {
        Vec::new()
    }
}

fn code_lines(code: &str) -> CodeLines {
    let mut lines = CodeLines::default();
    for (number, line) in (1..).zip(code.lines()) {
        line.split_whitespace().for_each(|word| lines.append(number, word));
    }
    lines
}
