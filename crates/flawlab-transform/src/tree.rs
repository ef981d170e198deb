//! A syntax tree from tree-sitter, as a flat list that can be walked without recursion.

use std::ops::{ControlFlow, Range};

use flawlab_lang::{Token, TokenKind};
use tree_sitter::{Language, ParseOptions, ParseState, Parser};

use crate::refusal::Refusal;

/// This bounds every walk from a node up to the root.
const MAX_DEPTH: usize = 500;

/// The nodes of a text. Each comes before its descendants.
pub struct Tree<'a> {
    pub text: &'a str,
    entries: Vec<Entry>,
}

struct Entry {
    kind: &'static str,
    field: &'static str,
    is_named: bool,
    parent: usize,
    /// The index after its last descendant.
    end: usize,
    span: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct Node<'t, 'a> {
    tree: &'t Tree<'a>,
    pub index: usize,
}

impl<'a> Tree<'a> {
    /// Parses `text` as if it stood between `prefix` and `suffix`. Any error refuses it.
    pub fn parse(
        language: &'static Language,
        text: &'a str,
        (prefix, suffix): (&str, &str),
    ) -> Result<Self, Refusal> {
        let parsed = parse_strictly(language, &[prefix, text, suffix].concat())
            .ok_or(Refusal::DoesNotParse)?;
        let in_text = |offset: usize| offset.saturating_sub(prefix.len()).min(text.len());
        let (mut entries, mut open, mut cursor) = (Vec::new(), Vec::new(), parsed.walk());
        loop {
            let node = cursor.node();
            let span = in_text(node.start_byte())..in_text(node.end_byte());
            text.get(span.clone()).ok_or(Refusal::DoesNotParse)?;
            let field = cursor.field_id().and_then(|field| language.field_name_for_id(field.get()));
            entries.push(Entry {
                kind: language.node_kind_for_id(node.kind_id()).unwrap_or_default(),
                field: field.unwrap_or_default(),
                is_named: node.is_named(),
                parent: open.last().copied().unwrap_or(0),
                end: entries.len() + 1,
                span,
            });
            if cursor.goto_first_child() {
                open.push(entries.len() - 1);
                if open.len() > MAX_DEPTH {
                    return Err(Refusal::TooDeep);
                }
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else { return Ok(Self { text, entries }) };
                entries[parent].end = entries.len();
                cursor.goto_parent();
            }
        }
    }

    pub fn root(&self) -> Node<'_, 'a> {
        Node { tree: self, index: 0 }
    }

    /// The tokens, of which each node of the kind `string` is one, and the comments.
    pub fn tokens_and_comments(&self, string: &str) -> (Vec<Token<'a>>, Vec<Range<usize>>) {
        let (mut tokens, mut comments) = (Vec::new(), Vec::new());
        let is_token = |node: Node<'_, '_>| {
            node.kind() == string || node.is_comment() || node.children().next().is_none()
        };
        for node in self.root().outermost(is_token) {
            if node.is_comment() {
                comments.push(
                    node.span().start..node.span().start + node.text().trim_end_matches('\r').len(),
                );
            } else if !node.span().is_empty() && node.kind() != "line_continuation" {
                tokens.push(node.token());
            }
        }
        (tokens, comments)
    }
}

/// It gives up at the first error, since recovery is slow and its result would not be used.
fn parse_strictly(language: &Language, text: &str) -> Option<tree_sitter::Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let mut progress = |state: &ParseState| {
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(options))?;
    (!tree.root_node().has_error()).then_some(tree)
}

impl<'t, 'a> Node<'t, 'a> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn kind(self) -> &'static str {
        self.entry().kind
    }

    /// The name of its role in its parent, which is empty if it has none.
    pub fn field(self) -> &'static str {
        self.entry().field
    }

    pub fn span(self) -> Range<usize> {
        self.entry().span.clone()
    }

    pub fn text(self) -> &'a str {
        &self.tree.text[self.span()]
    }

    pub fn token(self) -> Token<'a> {
        Token { kind: TokenKind::Code, text: self.text(), start: self.span().start }
    }

    pub fn is_comment(self) -> bool {
        self.kind().ends_with("comment")
    }

    /// The root is its own parent.
    pub fn parent(self) -> Self {
        self.at(self.entry().parent)
    }

    /// Its parent, that one's parent, and so on up to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| (node.index > 0).then(|| node.parent())).skip(1)
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index + 1..self.entry().end).map(move |index| self.at(index))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.outermost(|_| true)
    }

    /// Its children, without keywords, punctuation and comments.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| {
            child.entry().is_named && !child.is_comment() && child.kind() != "line_continuation"
        })
    }

    pub fn child(self, field: &str) -> Option<Self> {
        self.children().find(|child| child.field() == field)
    }

    pub fn child_of_kind(self, kind: &str) -> Option<Self> {
        self.children().find(|child| child.kind() == kind)
    }

    pub fn is_first_child(self) -> bool {
        self.entry().parent + 1 == self.index
    }

    pub fn contains(self, other: Self) -> bool {
        (self.index..self.entry().end).contains(&other.index)
    }

    /// The descendants that are `wanted`, except those inside another that is.
    pub fn outermost(self, wanted: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        let mut next = self.index + 1;
        std::iter::from_fn(move || {
            let found =
                (next..self.entry().end).map(|index| self.at(index)).find(|&node| wanted(node))?;
            next = found.entry().end;
            Some(found)
        })
    }
}
