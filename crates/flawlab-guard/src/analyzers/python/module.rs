//! What a module of Python binds to its names, and which parts of it are tests.

use std::collections::{HashMap, HashSet};

use flawlab_core::finding::Finding;
use tree_sitter::{Node, Point};

use crate::syntax::{Syntax, above, parts, within};

/// The values that are given to each name. A parameter's is `None`.
type Bindings<'a> = HashMap<&'a str, Vec<Option<Node<'a>>>>;

pub(super) struct Module<'a> {
    pub syntax: &'a Syntax<'a>,
    /// The bindings of the module and of each function, by the id of its node.
    scopes: HashMap<usize, Bindings<'a>>,
    /// Every name in an `import`.
    imported: HashSet<&'a str>,
    may_be_tests: bool,
}

impl<'a> Module<'a> {
    pub(super) fn new(syntax: &'a Syntax<'a>, may_be_tests: bool) -> Self {
        let mut module =
            Self { syntax, scopes: HashMap::new(), imported: HashSet::new(), may_be_tests };
        let mut open = vec![(syntax.root(), syntax.root().id())];
        while let Some((node, outer)) = open.pop() {
            let scope = if is_function(node) { node.id() } else { outer };
            module.record(node, scope);
            open.extend(parts(node).into_iter().map(|child| (child, scope)));
        }
        module
    }

    fn record(&mut self, node: Node<'a>, scope: usize) {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "import_statement" | "import_from_statement" => {
                self.imported.extend(self.names_in(node));
            }
            "parameters" | "lambda_parameters" => {
                for parameter in parts(node) {
                    let name = within(parameter).find(|part| part.kind() == "identifier");
                    self.bind(scope, name, None);
                }
            }
            "assignment" | "augmented_assignment" | "for_statement" | "for_in_clause" => {
                self.bind(scope, field("left"), field("right"));
            }
            "named_expression" => self.bind(scope, field("name"), field("value")),
            "as_pattern" => self.bind(scope, field("alias"), node.named_child(0)),
            "call"
                if ["append", "extend", "insert", "add", "update"].contains(&self.callee(node)) =>
            {
                self.bind(scope, receiver(node), field("arguments"));
            }
            _ => {}
        }
    }

    fn bind(&mut self, scope: usize, target: Option<Node<'a>>, value: Option<Node<'a>>) {
        let Some(target) = target.filter(|target| target.kind() != "attribute") else { return };
        for name in self.names_in(target.child_by_field_name("value").unwrap_or(target)) {
            self.scopes.entry(scope).or_default().entry(name).or_default().push(value);
        }
    }

    pub(super) fn names_in(&self, node: Node<'_>) -> Vec<&'a str> {
        let names = within(node).filter(|part| part.kind() == "identifier");
        names.map(|name| self.syntax.of(name)).collect()
    }

    /// All that the variable is given in the nearest scope that binds it.
    pub(super) fn values_of(&self, variable: Node<'a>) -> Option<&[Option<Node<'a>>]> {
        let name = self.syntax.of(variable);
        above(variable).find_map(|scope| Some(&self.scopes.get(&scope.id())?.get(name)?[..]))
    }

    pub(super) fn imports(&self, name: &str) -> bool {
        self.imported.contains(name)
    }

    /// The smallest node that starts where a finding points. Its column counts bytes.
    pub(super) fn node_at(&self, finding: &Finding) -> Option<Node<'a>> {
        let (row, column) = (finding.line.checked_sub(1)?, finding.column.checked_sub(1)?);
        let at = |offset| Point::new(row as usize, column as usize + offset);
        self.syntax.root().descendant_for_point_range(at(0), at(1))
    }

    /// The last part of the name that a call calls, such as `system`.
    pub(super) fn callee(&self, call: Node<'_>) -> &'a str {
        let function = self.syntax.field(call, "function").unwrap_or_default();
        function.rsplit('.').next().unwrap_or_default()
    }

    /// The name of the function that holds the node, or nothing.
    pub(super) fn function_name(&self, node: Node<'_>) -> &'a str {
        let function = above(node).find(|outer| outer.kind() == "function_definition");
        function.and_then(|function| self.syntax.field(function, "name")).unwrap_or_default()
    }

    /// Whether pytest is imported, which only tests and their helpers do.
    pub(super) fn is_of_tests(&self) -> bool {
        self.may_be_tests && self.imports("pytest")
    }

    /// Whether the node lies in a test. A name is not enough, since `test_connection` may be none.
    pub(super) fn is_in_test(&self, node: Node<'_>) -> bool {
        let is_test = |outer: Node<'_>| {
            let field = |name| self.syntax.field(outer, name).unwrap_or_default();
            match outer.kind() {
                "function_definition" => {
                    field("name").starts_with("test")
                        && (self.imports("pytest") || field("body").contains("assert"))
                }
                "class_definition" => field("superclasses").contains("Test"),
                _ => false,
            }
        };
        self.may_be_tests && above(node).any(is_test)
    }
}

pub(super) fn is_function(node: Node<'_>) -> bool {
    matches!(node.kind(), "function_definition" | "lambda")
}

/// The object whose method a call calls.
pub(super) fn receiver(call: Node<'_>) -> Option<Node<'_>> {
    call.child_by_field_name("function")?.child_by_field_name("object")
}

/// The statement that holds the node.
pub(super) fn statement_of(node: Node<'_>) -> Node<'_> {
    let is_statement = |outer: &Node<'_>| {
        outer.kind().ends_with("_statement") || outer.kind().ends_with("_definition")
    };
    above(node).find(is_statement).unwrap_or(node)
}

/// The parts of a statement, without any block that it opens.
pub(super) fn head_of(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    parts(statement).into_iter().take_while(|part| part.kind() != "block")
}
