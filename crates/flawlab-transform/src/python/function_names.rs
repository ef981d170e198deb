//! Which Python functions can be renamed, and where their names stand.

use std::collections::HashSet;

use super::facts::{Facts, has_unknown_decorator, name_of};
use super::scopes::{Scopes, is_imported, is_variable, scope_of};
use crate::outline::{Names, is_among};
use crate::tree::Node;

/// Runtimes and frameworks look for the first of these. A use of the others may mean the builtin.
const KEPT_NAMES: &str = "main setup teardown setUpModule tearDownModule load_tests application \
    handler lambda_handler abs all any ascii bin bool bytes callable chr compile complex dict dir \
    divmod enumerate eval exec exit filter float format getattr hasattr hash help hex id input int \
    isinstance iter len list map max min next object oct open ord pow print range repr reversed \
    round set setattr slice sorted str sum super tuple type vars zip";

/// Methods keep their names, since any of them may override another or be called on any object.
pub fn function_names<'a>(
    root: Node<'_, 'a>,
    functions: &[Node<'_, 'a>],
    scopes: &Scopes<'a>,
    facts: &Facts<'a>,
) -> Names<'a> {
    let mut names = Names::default();
    let reads_names = facts.reads_frames
        || facts.mentions_any("globals locals eval exec __qualname__ __dict__")
        || ["__name__", "modules"].iter().any(|name| facts.attributes.contains(name))
        || root.descendants().any(|node| node.kind() == "exec_statement");
    let mut defined = HashSet::new();
    for &function in functions {
        let name = name_of(function);
        defined.insert(name);
        if reads_names
            || is_method(function)
            || has_unknown_decorator(function)
            || facts.strings.contains(name)
            || name.starts_with("__")
            || name.starts_with("test")
            || is_among(name, KEPT_NAMES)
        {
            names.kept.insert(name);
        }
    }
    for node in
        root.descendants().filter(|&node| is_variable(node) && defined.contains(node.text()))
    {
        let owner = scopes.owner(node);
        if owner.index == root.index {
            names.mentions.push(node.token());
        }
        // A class falls back on the module for a name that it has not bound yet.
        let is_in_string = node.ancestors().any(|ancestor| {
            ancestor.kind() == "interpolation" && ancestor.child_of_kind("=").is_some()
        });
        if is_imported(node) || owner.kind() == "class_definition" || is_in_string {
            names.kept.insert(node.text());
        }
    }
    names
}

/// Whether `function` is a method, in its class or cut out of it.
fn is_method(function: Node<'_, '_>) -> bool {
    let first = function.child("parameters").and_then(|parameters| parameters.parts().next());
    scope_of(function).kind() == "class_definition"
        || first.is_some_and(|first| matches!(first.text().split(':').next(), Some("self" | "cls")))
        || (function.parent().kind() == "decorated_definition"
            && function.parent().parts().any(|part| {
                matches!(part.text().trim(), "@staticmethod" | "@classmethod" | "@property")
            }))
}
