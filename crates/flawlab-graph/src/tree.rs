//! The syntax tree, in one vector, with its places in the original text.

use std::ops::Range;

use crate::graph::{Edge, EdgeKind, Node};

/// A loop that a macro spells, such as `list_for_each(p, head)`.
pub const LOOP_MACRO: &str = "loop_macro";
/// Code that could not be parsed. Its children are the names in it.
pub const OPAQUE: &str = "opaque";

/// A node of the syntax tree. Its descendants follow it in the tree's vector.
pub struct SyntaxNode {
    pub kind: &'static str,
    /// What it is to its parent, in tree-sitter's words.
    pub field: Option<&'static str>,
    /// This is false for keywords and operators.
    pub is_named: bool,
    pub is_token: bool,
    pub parent: usize,
    /// The first node after its descendants.
    pub end: usize,
    pub line: u32,
    pub span: Range<usize>,
}

/// The syntax tree of a text. Node 0 is the root, and its children are the functions.
pub struct Tree<'a> {
    pub source: &'a str,
    pub syntax: Vec<SyntaxNode>,
}

impl<'a> Tree<'a> {
    pub fn kind(&self, node: usize) -> &'static str {
        self.syntax[node].kind
    }

    pub fn text(&self, node: usize) -> &'a str {
        &self.source[self.syntax[node].span.clone()]
    }

    pub fn descendants(&self, node: usize) -> Range<usize> {
        node + 1..self.syntax[node].end
    }

    /// The children that are more than a keyword or an operator.
    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        self.all_children(node).filter(|&child| self.syntax[child].is_named)
    }

    /// Whether `node` is this field of its parent.
    pub fn is(&self, node: usize, field: &str) -> bool {
        self.syntax[node].field == Some(field)
    }

    /// The child of `node` that is this field of it.
    pub fn field(&self, node: usize, field: &str) -> Option<usize> {
        self.all_children(node).find(|&child| self.is(child, field))
    }

    pub fn operator(&self, node: usize) -> &'static str {
        self.field(node, "operator").map_or("", |operator| self.kind(operator))
    }

    fn all_children(&self, node: usize) -> impl Iterator<Item = usize> {
        let within = move |child: usize| (child < self.syntax[node].end).then_some(child);
        std::iter::successors(within(node + 1), move |&child| within(self.syntax[child].end))
    }

    pub fn nodes(&self) -> Vec<Node<'a>> {
        let nodes = self.syntax.iter().enumerate().map(|(id, syntax)| Node {
            id,
            kind: syntax.kind,
            line: syntax.line,
            step: false,
            token: syntax.is_token.then(|| self.text(id)),
            text: self.text(id),
            start: syntax.span.start,
        });
        nodes.collect()
    }

    /// The tree itself, and the order of each function's tokens.
    pub fn edges(&self) -> Vec<Edge> {
        let mut edges: Vec<_> = (self.descendants(0))
            .map(|to| Edge { kind: EdgeKind::Ast, from: self.syntax[to].parent, to })
            .collect();
        for function in self.children(0) {
            let tokens: Vec<_> =
                self.descendants(function).filter(|&node| self.syntax[node].is_token).collect();
            let kind = EdgeKind::NextToken;
            edges.extend(tokens.array_windows().map(|&[from, to]| Edge { kind, from, to }));
        }
        edges
    }
}
