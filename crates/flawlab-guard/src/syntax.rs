//! A whole file's syntax tree, with the few ways of walking it that repairs need.

use flawlab_lang::c::Dialect;
use tree_sitter::{Node, Parser, Tree};

/// A text with its syntax tree.
pub(crate) struct Syntax<'a> {
    pub text: &'a str,
    tree: Tree,
}

/// A call expression, taken apart.
pub(crate) struct Call<'t> {
    pub node: Node<'t>,
    pub name: &'t str,
    pub arguments: Vec<Node<'t>>,
}

pub(crate) fn first_line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

pub(crate) fn last_line(node: Node<'_>) -> u32 {
    node.end_position().row as u32 + 1
}

pub(crate) fn spans_line(node: Node<'_>, line: u32) -> bool {
    (first_line(node)..=last_line(node)).contains(&line)
}

/// The node and all nodes under it, in source order.
pub(crate) fn within(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let (mut cursor, mut is_done) = (node.walk(), false);
    std::iter::from_fn(move || {
        let current = (!is_done).then(|| cursor.node())?;
        if !cursor.goto_first_child() {
            while !is_done && !cursor.goto_next_sibling() {
                is_done = !cursor.goto_parent();
            }
        }
        Some(current)
    })
}

/// The node's ancestors, from its parent upwards.
pub(crate) fn above(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

/// The node's named children, without comments.
pub(crate) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub(crate) fn is_field(node: Node<'_>, parent: Node<'_>, field: &str) -> bool {
    parent.child_by_field_name(field) == Some(node)
}

/// The operator of an expression, or nothing.
pub(crate) fn operator(node: Node<'_>) -> &str {
    node.child_by_field_name("operator").map_or("", |token| token.kind())
}

pub(crate) fn is_loop(node: Node<'_>) -> bool {
    matches!(node.kind(), "for_statement" | "while_statement" | "do_statement")
}

/// The end of the code that can have run when `node` gets to byte `at`. In a loop, that is further down.
pub(crate) fn reached_before(node: Node<'_>, at: usize) -> usize {
    above(node).filter(|&outer| is_loop(outer)).last().map_or(at, |outermost| outermost.end_byte())
}

/// Whether `inner` is `outer` or lies under it.
pub(crate) fn contains(outer: Node<'_>, inner: Node<'_>) -> bool {
    outer.start_byte() <= inner.start_byte() && inner.end_byte() <= outer.end_byte()
}

/// The nearest node above it that is not a pair of brackets, and its child on the way there.
pub(crate) fn user_of(mut node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    loop {
        let parent = node.parent()?;
        if !matches!(parent.kind(), "parenthesized_expression" | "condition_clause") {
            return Some((parent, node));
        }
        node = parent;
    }
}

/// The expression inside any brackets.
pub(crate) fn unbracketed(mut node: Node<'_>) -> Node<'_> {
    while matches!(node.kind(), "parenthesized_expression" | "condition_clause")
        && let [inner] = parts(node)[..]
    {
        node = inner;
    }
    node
}

/// The expression inside any brackets and casts.
pub(crate) fn bare(mut node: Node<'_>) -> Node<'_> {
    while matches!(node.kind(), "parenthesized_expression" | "cast_expression")
        && let Some(&inner) = parts(node).last()
    {
        node = inner;
    }
    node
}

/// A declarator and those inside it, down to its name.
pub(crate) fn declarators(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), |inner| match inner.kind() {
        "parenthesized_declarator" | "reference_declarator" => inner.named_child(0),
        _ => inner.child_by_field_name("declarator"),
    })
}

impl<'a> Syntax<'a> {
    pub(crate) fn parse(text: &'a str, dialect: Dialect) -> Option<Self> {
        let grammar =
            if dialect.is_cpp() { tree_sitter_cpp::LANGUAGE } else { tree_sitter_c::LANGUAGE };
        Self::in_grammar(text, &grammar.into())
    }

    pub(crate) fn parse_python(text: &'a str) -> Option<Self> {
        Self::in_grammar(text, &tree_sitter_python::LANGUAGE.into())
    }

    fn in_grammar(text: &'a str, grammar: &tree_sitter::Language) -> Option<Self> {
        let mut parser = Parser::new();
        parser.set_language(grammar).ok()?;
        Some(Self { text, tree: parser.parse(text, None)? })
    }

    pub(crate) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    /// The text of a node.
    pub(crate) fn of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub(crate) fn field(&self, node: Node<'_>, field: &str) -> Option<&'a str> {
        Some(self.of(node.child_by_field_name(field)?))
    }

    /// The name that a function, a parameter or a declarator declares.
    pub(crate) fn declared_name(&self, node: Node<'_>) -> Option<&'a str> {
        declarators(node).last().map(|name| self.of(name))
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = Node<'_>> {
        within(self.root()).filter(|node| node.kind() == "function_definition")
    }

    pub(crate) fn calls<'t>(&'t self, under: Node<'t>) -> impl Iterator<Item = Call<'t>> {
        within(under).filter_map(|node| self.call(node))
    }

    pub(crate) fn call<'t>(&'t self, node: Node<'t>) -> Option<Call<'t>> {
        let name = self.field(node, "function").filter(|_| node.kind() == "call_expression")?;
        let name = name.trim_start_matches("std::").trim_start_matches("::");
        Some(Call { node, name, arguments: parts(node.child_by_field_name("arguments")?) })
    }

    /// Whether the two are the same but for spaces, comments and outer brackets.
    pub(crate) fn is_same(&self, one: Node<'_>, other: Node<'_>) -> bool {
        let tokens = |node| flawlab_lang::c::tokens(self.of(unbracketed(node)));
        tokens(one).eq(tokens(other))
    }

    pub(crate) fn mentions(&self, node: Node<'_>, name: &str) -> bool {
        within(node).any(|inner| inner.kind() == "identifier" && self.of(inner) == name)
    }
}
