//! Splitting Python into tokens.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::grammar::{Grammar, Parsed};
use crate::token::{Token, TokenKind};

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar {
    language: tree_sitter_python::LANGUAGE.into(),
    comments: &["comment"],
    literals: &["string"],
    functions: &["function_definition"],
});

/// The grammar keeps its open blocks in a small buffer, which about 380 of them can overrun.
const MOST_MARGINS: usize = 256;

/// The tokens and comments of `code`: those of its tree, or of a scan if it does not parse.
pub(super) fn tokens(code: &str) -> Vec<Token<'_>> {
    parse(code).and_then(|parsed| parsed.tokens()).unwrap_or_else(|| scan(code).collect())
}

pub(super) fn parse(code: &str) -> Option<Parsed<'_>> {
    let mut margins = HashSet::new();
    for line in code.lines() {
        let content = line.trim_start();
        margins.insert(&line[..line.len() - content.len()]);
        // Lines that hold only a backslash add up to margins that no single line has.
        if margins.len() > MOST_MARGINS || content.trim_end() == "\\" {
            return None;
        }
    }
    GRAMMAR.parse("", code, "\n")
}

/// Finds the tokens of any text. A string that is not closed ends with its line, or with the text
/// if it has three quotes.
pub(crate) fn scan(code: &str) -> impl Iterator<Item = Token<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let string = |quote: char| {
            let long = format!(r"{quote}{{3}}(?s:\\.|[^\\])*?(?:{quote}{{3}}|\\?\z)");
            format!(r"{long}|{quote}(?:\\\r\n|\\(?s:.)|[^\\\n{quote}])*{quote}?")
        };
        let patterns = [
            r"#.*",
            &format!("[bfrtuBFRTU]{{0,2}}(?:{}|{})", string('"'), string('\'')),
            r"0[xX]\w*|(?:[0-9][0-9_]*\.?|\.[0-9])[0-9_]*(?:[eE][+-]?[0-9])?\w*|\w+",
            r"\\\r?\n|\.\.\.|->|<>|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=?|[^\s\x{feff}]",
        ];
        Regex::new(&patterns.join("|")).expect("the patterns are constants")
    });
    TOKEN.find_iter(code).filter(|found| !matches!(found.as_str(), "\\\n" | "\\\r\n")).map(
        |found| {
            let text = found.as_str().trim_end();
            let kind = if text.starts_with('#') { TokenKind::Comment } else { TokenKind::Code };
            Token { kind, text, start: found.start() }
        },
    )
}
