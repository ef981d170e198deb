//! Splitting Java into tokens.

use std::sync::LazyLock;

use regex::Regex;

use crate::grammar::{Grammar, Parsed};
use crate::token::{Token, TokenKind};

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar {
    language: tree_sitter_java::LANGUAGE.into(),
    comments: &["line_comment", "block_comment"],
    literals: &["string_literal"],
    functions: &[
        "method_declaration",
        "constructor_declaration",
        "compact_constructor_declaration",
    ],
});

/// The tokens and comments of `code`: those of its tree, or of a scan if it does not parse.
pub(super) fn tokens(code: &str) -> Vec<Token<'_>> {
    let parsed = parse(code).and_then(|parsed| parsed.tokens());
    let mut tokens = parsed.unwrap_or_else(|| scan(code).collect());
    for token in &mut tokens {
        if token.kind == TokenKind::Comment && may_hide_code(token.text) {
            token.kind = TokenKind::Code;
        }
    }
    tokens
}

/// Parses `code` as the members of a class, or else as a file or as statements.
pub(super) fn parse(code: &str) -> Option<Parsed<'_>> {
    GRAMMAR.parse("class Outer {\n", code, "\n}").or_else(|| GRAMMAR.parse("", code, "\n"))
}

/// The compiler replaces Unicode escapes before it looks for comments, so an escape can end one.
fn may_hide_code(comment: &str) -> bool {
    static LINE_END: LazyLock<Regex> = LazyLock::new(|| compile(r"\\u+000[aAdD]"));
    static BLOCK_END: LazyLock<Regex> =
        LazyLock::new(|| compile(r"\\u+002[aA](/|\\u+002[fF])|\*\\u+002[fF]"));
    comment.contains("\\u")
        && if comment.starts_with("//") { &LINE_END } else { &BLOCK_END }.is_match(comment)
}

/// Finds the tokens of any text. A string that is not closed ends with its line, and a text block
/// or a comment with the text.
pub(super) fn scan(code: &str) -> impl Iterator<Item = Token<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r"//.*|/\*(?s:.)*?(?:\*/|\z)",
            r#""{3}(?s:\\.|[^\\])*?(?:"{3}|\\?\z)|"(?:\\.|[^\\\n"])*"?|'(?:\\.|[^\\\n'])*'?"#,
            r"0[xX]\w*|(?:[0-9][0-9_]*\.?|\.[0-9])[0-9_]*(?:[eE][+-]?[0-9])?\w*|[\w$]+",
            r"\.\.\.|->|::|\+\+|--|&&|\|\||(?:<<|>>>?|[-+*/%&|^<>=!])=?|[^\s\x{feff}]",
        ];
        compile(&patterns.join("|"))
    });
    TOKEN.find_iter(code).map(|found| {
        let text = found.as_str().trim_end();
        let is_comment = text.starts_with("//") || text.starts_with("/*");
        let kind = if is_comment { TokenKind::Comment } else { TokenKind::Code };
        Token { kind, text, start: found.start() }
    })
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constants")
}
