//! What a whole Python text does with names, beyond looking them up.

use std::collections::HashSet;

use super::scopes::names_definition;
use crate::outline::is_among;
use crate::tree::Node;

/// These decorators pass arguments on as they are, and do not look at names.
const PLAIN_DECORATORS: &str = "staticmethod classmethod property contextmanager wraps";

#[derive(Default)]
pub struct Facts<'a> {
    /// Every name and attribute, except where a `def` or a `class` defines it.
    pub mentioned: HashSet<&'a str>,
    pub attributes: HashSet<&'a str>,
    /// The names of keyword arguments.
    pub keywords: HashSet<&'a str>,
    /// The contents of strings, since `getattr` and `__all__` take names in that form.
    pub strings: HashSet<&'a str>,
    /// Whether some call has `**arguments`.
    pub unpacks_keywords: bool,
    /// Whether something can get at the parameters' names of any function.
    pub reads_signatures: bool,
    /// Whether something can get at the frame of any function.
    pub reads_frames: bool,
}

impl<'a> Facts<'a> {
    pub fn new(root: Node<'_, 'a>) -> Self {
        let mut facts = Self::default();
        for node in root.descendants() {
            match node.kind() {
                "identifier" if !names_definition(node) => {
                    facts.mentioned.insert(node.text());
                    match (node.parent().kind(), node.field()) {
                        ("keyword_argument", "name") => facts.keywords.insert(node.text()),
                        ("attribute", "attribute") => facts.attributes.insert(node.text()),
                        _ => false,
                    };
                }
                "string_content" => {
                    facts.strings.insert(node.text());
                }
                "dictionary_splat" => {
                    facts.unpacks_keywords |= node.parent().kind() == "argument_list"
                }
                _ => {}
            }
        }
        facts.reads_frames = facts.mentions_any(
            "f_locals f_back f_code co_varnames __code__ _getframe currentframe extract_stack",
        ) || (facts.mentions_any("inspect") && facts.mentions_any("stack"));
        facts.reads_signatures = facts
            .mentions_any("getargspec getfullargspec getcallargs __annotations__ get_type_hints")
            || (facts.mentions_any("inspect") && facts.mentions_any("signature"));
        facts
    }

    /// Whether the text mentions one of `names`, which are separated by spaces.
    pub fn mentions_any(&self, names: &str) -> bool {
        names.split(' ').any(|name| self.mentioned.contains(name))
    }
}

/// Whether `function` reaches its own variables by their names at run time.
pub fn reads_own_variables(function: Node<'_, '_>) -> bool {
    function.descendants().any(|node| match (node.kind(), node.text()) {
        ("identifier", "locals" | "eval" | "exec" | "execfile") => {
            node.field() != "attribute"
                || node.text() == "eval"
                || node.parent().text().contains("builtins")
        }
        ("identifier", "vars" | "dir") => {
            let arguments = node.parent().child("arguments").filter(|_| node.field() == "function");
            arguments.is_some_and(|arguments| arguments.parts().next().is_none())
        }
        // These are Python 2's `exec`, and its backticks around an expression.
        ("exec_statement" | "wildcard_import", _) | ("string_start", "`") => true,
        _ => false,
    })
}

/// Whether `function` has a decorator that may go by its name or its parameters' names, as a route
/// or a fixture does.
pub fn has_unknown_decorator(function: Node<'_, '_>) -> bool {
    let parent = function.parent();
    parent.kind() == "decorated_definition"
        && parent.children().filter(|child| child.kind() == "decorator").any(|decorator| {
            let callee = decorator.text().split(['(', '#']).next().unwrap_or_default();
            !is_among(callee.rsplit(['.', '@']).next().unwrap_or_default().trim(), PLAIN_DECORATORS)
        })
}

pub fn name_of<'a>(function: Node<'_, 'a>) -> &'a str {
    function.child("name").map_or("", Node::text)
}
