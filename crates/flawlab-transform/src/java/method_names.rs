//! Which Java methods can be renamed, and where their names stand.

use std::collections::{HashMap, HashSet};

use super::syntax::{class_body, has_modifier, has_unknown_annotation, name_of};
use crate::outline::{Names, is_among};
use crate::tree::Node;

/// The runtime calls the first of these by name, and every class or enum inherits the others.
const KEPT_NAMES: &str = "main premain agentmain readObject writeObject readResolve writeReplace \
    readObjectNoData toString equals hashCode clone wait notify valueOf values compareTo name";

/// Only a private or a static method is certain to override nothing.
pub fn method_names<'a>(root: Node<'_, 'a>, is_inspected: bool) -> Names<'a> {
    let mut names = Names::default();
    let mut classes: HashMap<&str, Class<'_>> = HashMap::new();
    let mut known = HashMap::new();
    for method in root.descendants().filter(|node| node.kind() == "method_declaration") {
        let Some(name) = method.child("name") else { continue };
        names.mentions.push(name.token());
        let body = class_body(method).unwrap_or(root);
        let class = *known.entry(body.index).or_insert_with(|| Class::new(body));
        let is_in_two_classes =
            classes.insert(name.text(), class).is_some_and(|other| other.body != class.body);
        if is_inspected
            || is_in_two_classes
            || !(has_modifier(method, "private") || has_modifier(method, "static"))
            || has_modifier(method, "native")
            || has_unknown_annotation(method)
            || is_among(name.text(), KEPT_NAMES)
        {
            names.kept.insert(name.text());
        }
    }
    let mut strings = HashSet::new();
    for node in root.descendants() {
        if node.kind() == "string_fragment" {
            strings.insert(node.text());
        }
        let Some(class) = classes.get(node.text()).filter(|_| node.kind() == "identifier") else {
            continue;
        };
        let parent = node.parent();
        let receiver = match parent.kind() {
            "method_invocation" if node.field() == "name" => parent.child("object"),
            "method_reference" if !node.is_first_child() => parent.children().next(),
            "scoped_identifier" => Some(parent),
            _ => continue,
        };
        names.mentions.push(node.token());
        let is_own = match receiver.map(Node::text) {
            None | Some("this") => class_body(node).unwrap_or(root).index == class.body,
            Some(receiver) => receiver == class.name,
        };
        if !is_own || class.may_inherit {
            names.kept.insert(node.text());
        }
    }
    names.kept.extend(classes.keys().filter(|name| strings.contains(*name)));
    names
}

#[derive(Clone, Copy)]
struct Class<'a> {
    /// The index of its body's node.
    body: usize,
    name: &'a str,
    /// Whether a call may mean an inherited overload. It may for a method without its class.
    may_inherit: bool,
}

impl<'a> Class<'a> {
    fn new(body: Node<'_, 'a>) -> Self {
        let declaration = body.parent();
        let name = name_of(declaration);
        let has_base = declaration.parts().any(|part| {
            matches!(part.kind(), "superclass" | "super_interfaces" | "extends_interfaces")
        });
        Self {
            body: body.index,
            name,
            may_inherit: has_base || name.is_empty() || declaration.kind() == "enum_constant",
        }
    }
}
