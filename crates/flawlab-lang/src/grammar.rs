//! Parsing with tree-sitter, and taking tokens and functions from its tree.

use std::cell::{Cell, RefCell};
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::function::Function;
use crate::token::{Token, TokenKind, is_blank};

/// The parser gets its text in pieces of this size, so that reading a part again can be counted.
const CHUNK_BYTES: usize = 256;
/// How many times over the parser may read a text. Python's grammar reads a run of comments once
/// for each of its lines. Unlike a deadline, a count gives the same result on every machine.
const MOST_READINGS: usize = 32;

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// A grammar of tree-sitter, and the kinds of its nodes that matter here.
pub(crate) struct Grammar {
    pub language: tree_sitter::Language,
    pub comments: &'static [&'static str],
    /// Each of these is one token, although it has children.
    pub literals: &'static [&'static str],
    pub functions: &'static [&'static str],
}

/// A text that parsed without an error.
pub(crate) struct Parsed<'a> {
    grammar: &'a Grammar,
    tree: Tree,
    code: &'a str,
    /// How many bytes the parser read before `code`.
    offset: usize,
}

impl Grammar {
    /// Parses `code` as if it stood between `before` and `after`. It gives up at the first error,
    /// since recovery is slow, and may take a literal for code.
    pub fn parse<'a>(&'a self, before: &str, code: &'a str, after: &str) -> Option<Parsed<'a>> {
        let text = [before, code, after].concat();
        let chunks_left = Cell::new(MOST_READINGS * (text.len() / CHUNK_BYTES + 16));
        let mut read = |start: usize, _| {
            chunks_left.set(chunks_left.get().saturating_sub(1));
            let end = text.ceil_char_boundary(start + CHUNK_BYTES);
            text.as_bytes().get(start..end).filter(|_| chunks_left.get() > 0).unwrap_or_default()
        };
        let mut stop_at_error = |state: &ParseState| {
            if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let tree = PARSER.with_borrow_mut(|parser| {
            // This also forgets a parse that was given up.
            parser.set_language(&self.language).ok()?;
            let options = ParseOptions::new().progress_callback(&mut stop_at_error);
            parser.parse_with_options(&mut read, None, Some(options))
        })?;
        let is_whole = chunks_left.get() > 0 && !tree.root_node().has_error();
        is_whole.then_some(Parsed { grammar: self, tree, code, offset: before.len() })
    }
}

impl<'a> Parsed<'a> {
    /// The leaves of the tree. `None` if they do not cover all of the code.
    pub fn tokens(&self) -> Option<Vec<Token<'a>>> {
        let is_token = |node: Node<'_>| {
            node.child_count() == 0 || self.grammar.literals.contains(&node.kind())
        };
        let is_gap = |gap: &str| gap.chars().all(|c| is_blank(c) || c == '\\');
        let (mut tokens, mut end) = (Vec::new(), 0);
        for node in outermost_nodes(&self.tree, is_token) {
            let Some(span) = self.span(node) else { continue };
            let (start, text) = (span.start, self.code.get(span)?.trim_end());
            if text.is_empty() || node.kind() == "line_continuation" {
                continue;
            }
            if !is_gap(self.code.get(end..start)?) {
                return None;
            }
            let is_comment = self.grammar.comments.contains(&node.kind());
            let kind = if is_comment { TokenKind::Comment } else { TokenKind::Code };
            tokens.push(Token { kind, text, start });
            end = start + text.len();
        }
        is_gap(&self.code[end..]).then_some(tokens)
    }

    /// The functions that have a body and are not inside another, each with its decorators.
    pub fn functions(&self) -> Vec<Function> {
        let is_function =
            |node: Node<'_>| self.grammar.functions.contains(&definition(node).kind());
        let function = |node: Node<'_>| {
            let name = self.span(definition(node).child_by_field_name("name")?)?;
            let body = definition(node).child_by_field_name("body")?;
            let span = self.span(node)?.start..self.span(last_code(body))?.end;
            Some(Function { name: self.code.get(name)?.to_owned(), span })
        };
        outermost_nodes(&self.tree, is_function).filter_map(function).collect()
    }

    /// Where `node` is in the code. `None` if it belongs to the text around the code.
    fn span(&self, node: Node<'_>) -> Option<Range<usize>> {
        let start = node.start_byte().checked_sub(self.offset)?;
        let end = node.end_byte() - self.offset;
        (end <= self.code.len()).then_some(start..end)
    }
}

/// What `node` decorates, or else `node` itself.
fn definition(node: Node<'_>) -> Node<'_> {
    node.child_by_field_name("definition").unwrap_or(node)
}

/// The last leaf of `node` that is code. A block of Python also takes in the comments after it.
fn last_code(mut node: Node<'_>) -> Node<'_> {
    let mut cursor = node.walk();
    while let Some(last) = node.children(&mut cursor).filter(|child| !child.is_extra()).last() {
        node = last;
    }
    node
}

/// The wanted nodes that are not inside another wanted one. A tree may be too deep for recursion.
fn outermost_nodes<'t>(
    tree: &'t Tree,
    is_wanted: impl Fn(Node<'t>) -> bool,
) -> impl Iterator<Item = Node<'t>> {
    let (mut cursor, mut is_done) = (tree.walk(), false);
    std::iter::from_fn(move || {
        while !is_done {
            let found = Some(cursor.node()).filter(|&node| is_wanted(node));
            if found.is_some() || !cursor.goto_first_child() {
                while !is_done && !cursor.goto_next_sibling() {
                    is_done = !cursor.goto_parent();
                }
            }
            if found.is_some() {
                return found;
            }
        }
        None
    })
}
