//! tree-sitter, fed with tokens.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use flawlab_lang::c::{Dialect, hints_at_cpp};
use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

use super::token::Token;

/// A dialect with the tree-sitter parser for it.
#[derive(Debug, Clone, Copy)]
pub struct Grammar {
    dialect: Dialect,
}

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// Tokens as one text, and where each starts in it.
pub struct ParserInput {
    pub text: String,
    pub starts: Vec<usize>,
}

/// Joins tokens into a text. The source's spacing is not kept, so that no graph can depend on it.
pub fn parser_input(tokens: &[Token<'_>]) -> ParserInput {
    let mut input = ParserInput { text: String::new(), starts: Vec::with_capacity(tokens.len()) };
    let mut before = "";
    for token in tokens {
        // The grammars have these as single tokens.
        if !matches!((before, token.text), ("[", "[" | "]") | ("]", "]") | ("(", ")")) {
            input.text.push(' ');
        }
        input.starts.push(input.text.len());
        input.text.push_str(token.text);
        before = token.text;
    }
    input
}

impl Grammar {
    /// Both grammars, the likelier first. C is not simply parsed as C++, where `new` and `class` are
    /// keywords.
    pub fn for_tokens(tokens: &[Token<'_>]) -> [Self; 2] {
        let (c, cpp) = (Self { dialect: Dialect::C }, Self { dialect: Dialect::CPP });
        let has_hint =
            tokens.array_windows().any(|[token, next]| hints_at_cpp(token.text, next.text));
        if has_hint { [cpp, c] } else { [c, cpp] }
    }

    pub fn language(self) -> &'static Language {
        static C: LazyLock<Language> = LazyLock::new(|| tree_sitter_c::LANGUAGE.into());
        static CPP: LazyLock<Language> = LazyLock::new(|| tree_sitter_cpp::LANGUAGE.into());
        if self.dialect.is_cpp() { &CPP } else { &C }
    }

    /// Whether `tokens`, between these two texts, are one function with no error.
    pub fn accepts(self, before: &str, tokens: &[Token<'_>], after: &str) -> bool {
        self.parse_strictly(&format!("{before}{} {after}", parser_input(tokens).text)).is_some()
    }

    /// The tree of one function. It gives up at the first error, since recovery is slow.
    pub fn parse_strictly(self, text: &str) -> Option<Tree> {
        let tree = self.parse(text, true)?;
        let is_sound = !tree.root_node().has_error() && function_of(&tree).is_some();
        is_sound.then_some(tree)
    }

    pub fn parse(self, text: &str, stop_at_error: bool) -> Option<Tree> {
        PARSER.with_borrow_mut(|parser| {
            // This also forgets a parse that was given up.
            parser.set_language(self.language()).ok()?;
            let mut progress = |state: &ParseState| {
                if stop_at_error && state.has_error() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            };
            let options = ParseOptions::new().progress_callback(&mut progress);
            let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
            parser.parse_with_options(&mut read, None, Some(options))
        })
    }
}

/// The function that is all there is in `tree`.
pub fn function_of(tree: &Tree) -> Option<tree_sitter::Node<'_>> {
    let root = tree.root_node();
    let mut node = root.child(0).filter(|_| root.child_count() == 1)?;
    while node.kind() == "template_declaration" {
        node = node.children(&mut node.walk()).last()?;
    }
    (node.kind() == "function_definition").then_some(node)
}
