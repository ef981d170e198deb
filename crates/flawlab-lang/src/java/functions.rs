//! Finding the methods and constructors of Java that does not parse.

use super::tokens::scan;
use crate::function::Function;
use crate::token::{Token, TokenKind, closing, is_name};

/// These are followed by parentheses and a block, as a method's name is.
const STATEMENT_KEYWORDS: [&str; 7] =
    ["catch", "for", "if", "switch", "synchronized", "try", "while"];

/// Each method runs from its first annotation or modifier to its closing brace. One that has lost
/// that brace runs to the end of the text.
pub(super) fn by_braces(code: &str) -> Vec<Function> {
    let tokens = Vec::from_iter(scan(code).filter(|token| token.kind == TokenKind::Code));
    let mut functions = Vec::new();
    let (mut member_start, mut index) = (0, 0);
    while let Some(token) = tokens.get(index) {
        let mut last = index;
        if token.text == "(" {
            let Some(length) = closing(&tokens[index..]) else { break };
            last += length;
            if let Some(name) = declared_name(&tokens[member_start..index])
                && let Some(brace) = body_start(&tokens, last + 1)
            {
                last = closing(&tokens[brace..]).map_or(tokens.len() - 1, |length| brace + length);
                let span = tokens[member_start].start..tokens[last].end();
                functions.push(Function { name: name.to_owned(), span });
            }
        }
        index = last + 1;
        if matches!(tokens[last].text, ";" | "{" | "}") {
            member_start = index;
        }
    }
    functions
}

/// The last token of `head`, if a method could be declared by that name.
fn declared_name<'a>(head: &[Token<'a>]) -> Option<&'a str> {
    let (name, before) = head.split_last()?;
    let is_use =
        before.last().is_some_and(|token| matches!(token.text, "new" | "record" | "." | ","));
    (is_name(name.text) && !is_use && !STATEMENT_KEYWORDS.contains(&name.text)).then_some(name.text)
}

/// The index of the brace that follows a list of parameters, after any `throws`.
fn body_start(tokens: &[Token<'_>], mut index: usize) -> Option<usize> {
    if tokens.get(index)?.text == "throws" {
        let in_list = |token: &&Token<'_>| is_name(token.text) || matches!(token.text, "." | ",");
        index += tokens[index..].iter().take_while(in_list).count();
    }
    (tokens.get(index)?.text == "{").then_some(index)
}
