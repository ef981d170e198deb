//! Deciding which scope each name of a Python text belongs to.

use std::collections::{HashMap, HashSet};

use crate::tree::Node;

/// The names that each scope binds. A scope is known by the index of its node.
pub struct Scopes<'a> {
    bound: HashSet<(usize, &'a str)>,
    /// The names of `global` statements (true) and of `nonlocal` ones (false).
    redirected: HashMap<(usize, &'a str), bool>,
}

impl<'a> Scopes<'a> {
    pub fn new(root: Node<'_, 'a>) -> Self {
        let mut scopes = Self { bound: HashSet::new(), redirected: HashMap::new() };
        for name in root.descendants().filter(|&node| is_variable(node)) {
            let statement = name.parent().kind();
            if matches!(statement, "global_statement" | "nonlocal_statement") {
                scopes
                    .redirected
                    .insert((scope_of(name).index, name.text()), statement == "global_statement");
            } else if let Some(scope) = binding_scope(name) {
                scopes.bound.insert((scope.index, name.text()));
            }
        }
        scopes
    }

    /// The function, lambda, comprehension, class or module whose variable `name` is.
    pub fn owner<'t>(&self, name: Node<'t, 'a>) -> Node<'t, 'a> {
        let first = binding_scope(name).unwrap_or_else(|| scope_of(name));
        let mut scope = first;
        while scope.index != 0 {
            let key = (scope.index, name.text());
            // What is nested in a class does not see the class's names.
            if scope.index == first.index || scope.kind() != "class_definition" {
                match self.redirected.get(&key) {
                    Some(true) => return scope.ancestors().last().unwrap_or(scope),
                    None if self.bound.contains(&key) => break,
                    _ => {}
                }
            }
            scope = scope_of(scope);
        }
        scope
    }
}

/// Whether `node` is a name that is looked up in scopes, unlike an attribute or a keyword.
pub fn is_variable(node: Node<'_, '_>) -> bool {
    node.kind() == "identifier"
        && match node.parent().kind() {
            "attribute" => node.field() != "attribute",
            "keyword_argument" => node.field() != "name",
            "dotted_name" => node.is_first_child(),
            "keyword_pattern" => !node.is_first_child(),
            "member_type" => false,
            _ => true,
        }
}

pub fn is_comprehension(node: Node<'_, '_>) -> bool {
    node.kind().ends_with("_comprehension") || node.kind() == "generator_expression"
}

/// The scope in which `node` is evaluated. Defaults, annotations, base classes and a comprehension's
/// first iterable belong to the scope around their own.
pub fn scope_of<'t, 'a>(node: Node<'t, 'a>) -> Node<'t, 'a> {
    let (mut grandchild, mut child) = (node, node);
    for ancestor in node.ancestors() {
        let is_inside = match ancestor.kind() {
            "function_definition" | "lambda" | "class_definition" => child.field() == "body",
            _ if is_comprehension(ancestor) => {
                let first_clause = ancestor.child_of_kind("for_in_clause");
                !(first_clause.is_some_and(|clause| clause.index == child.index)
                    && grandchild.field() == "right")
            }
            _ => false,
        };
        if is_inside {
            return ancestor;
        }
        (grandchild, child) = (child, ancestor);
    }
    child
}

/// The function or lambda of which `name` declares a parameter.
pub fn function_of_parameter<'t, 'a>(name: Node<'t, 'a>) -> Option<Node<'t, 'a>> {
    let mut node = name;
    loop {
        match node.parent().kind() {
            "parameters" | "lambda_parameters" => return Some(node.parent().parent()),
            "default_parameter" | "typed_default_parameter" | "typed_parameter"
                if node.is_first_child() => {}
            "list_splat_pattern" | "dictionary_splat_pattern" | "tuple_pattern" => {}
            _ => return None,
        }
        node = node.parent();
    }
}

pub fn is_imported(name: Node<'_, '_>) -> bool {
    name.ancestors().take(4).any(|ancestor| ancestor.kind().contains("import_"))
}

pub fn names_definition(name: Node<'_, '_>) -> bool {
    name.field() == "name"
        && matches!(name.parent().kind(), "function_definition" | "class_definition")
}

/// The scope in which `name` is given a value, if it is given one here.
fn binding_scope<'t, 'a>(name: Node<'t, 'a>) -> Option<Node<'t, 'a>> {
    if let Some(function) = function_of_parameter(name) {
        return Some(function);
    }
    if name.parent().kind() == "named_expression" && name.field() == "name" {
        let mut scopes =
            std::iter::successors(Some(scope_of(name)), |&scope| Some(scope_of(scope)));
        return scopes.find(|&scope| !is_comprehension(scope));
    }
    (is_imported(name) || names_definition(name) || is_capture(name) || is_target(name))
        .then(|| scope_of(name))
}

/// Whether `name` takes a value in the pattern of a `case`.
fn is_capture(name: Node<'_, '_>) -> bool {
    let parent = name.parent();
    match parent.kind() {
        "dotted_name" => {
            parent.children().count() == 1 && parent.parent().kind() != "class_pattern"
        }
        "splat_pattern" => true,
        "as_pattern" => parent.parent().kind() == "case_pattern",
        _ => false,
    }
}

fn is_target(name: Node<'_, '_>) -> bool {
    let mut node = name;
    loop {
        match node.parent().kind() {
            "assignment" | "augmented_assignment" | "for_statement" | "for_in_clause" => {
                return node.field() == "left";
            }
            "except_clause" => return node.field() == "alias",
            "as_pattern_target" | "delete_statement" => return true,
            "pattern_list"
            | "tuple_pattern"
            | "list_pattern"
            | "list_splat_pattern"
            | "list_splat"
            | "expression_list"
            | "tuple"
            | "list"
            | "parenthesized_expression" => node = node.parent(),
            _ => return false,
        }
    }
}
