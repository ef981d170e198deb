//! tree-sitter, fed with tokens.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

use super::token::Token;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Grammar {
    C,
    Cpp,
}

static LANGUAGES: LazyLock<[Language; 2]> =
    LazyLock::new(|| [tree_sitter_c::LANGUAGE.into(), tree_sitter_cpp::LANGUAGE.into()]);

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// Tokens as one text, and where each starts in it.
pub struct Spelt {
    pub text: String,
    pub starts: Vec<usize>,
}

/// The source's own spacing is not kept, so that no graph can depend on it.
pub fn spell(tokens: &[Token<'_>]) -> Spelt {
    let mut spelt = Spelt { text: String::new(), starts: Vec::with_capacity(tokens.len()) };
    let mut before = "";
    for token in tokens {
        // The grammars have these as single tokens.
        if !matches!((before, token.text), ("[", "[" | "]") | ("]", "]") | ("(", ")")) {
            spelt.text.push(' ');
        }
        spelt.starts.push(spelt.text.len());
        spelt.text.push_str(token.text);
        before = token.text;
    }
    spelt
}

impl Grammar {
    /// The likelier grammar first. C is not simply parsed as C++, where `new` and `class` are keywords.
    pub fn for_tokens(tokens: &[Token<'_>]) -> [Self; 2] {
        let is_cpp = |two: &[Token<'_>]| match two[0].text {
            "::" => two[1].text != ":",
            "nullptr" | "template" | "static_cast" | "reinterpret_cast" | "const_cast" => {
                two[1].text != "->"
            }
            "new" | "delete" | "throw" | "auto" => two[1].is_word(),
            "try" => two[1].text == "{",
            _ => false,
        };
        if tokens.windows(2).any(is_cpp) { [Self::Cpp, Self::C] } else { [Self::C, Self::Cpp] }
    }

    pub fn language(self) -> &'static Language {
        &LANGUAGES[self as usize]
    }

    /// Whether `tokens`, between these two texts, are one function with no error.
    pub fn accepts(self, before: &str, tokens: &[Token<'_>], after: &str) -> bool {
        self.parse_strictly(&format!("{before}{} {after}", spell(tokens).text)).is_some()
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
            let mut progress = |state: &ParseState| match stop_at_error && state.has_error() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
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
