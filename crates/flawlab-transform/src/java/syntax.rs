//! Small questions about the nodes of a Java tree.

use crate::tree::Node;

pub fn is_method(node: Node<'_, '_>) -> bool {
    matches!(
        node.kind(),
        "method_declaration" | "constructor_declaration" | "compact_constructor_declaration"
    )
}

pub fn name_of<'a>(declaration: Node<'_, 'a>) -> &'a str {
    declaration.child("name").map_or("", Node::text)
}

/// The body of the innermost class, interface, enum or record that holds `node`.
pub fn class_body<'t, 'a>(node: Node<'t, 'a>) -> Option<Node<'t, 'a>> {
    node.ancestors()
        .find(|ancestor| matches!(ancestor.kind(), "class_body" | "interface_body" | "enum_body"))
}

pub fn has_modifier(declaration: Node<'_, '_>, keyword: &str) -> bool {
    modifiers(declaration).any(|modifier| modifier.kind() == keyword)
}

/// Whether `declaration` has an annotation through which a framework may go by names.
pub fn has_unknown_annotation(declaration: Node<'_, '_>) -> bool {
    modifiers(declaration).any(|modifier| {
        modifier.kind().ends_with("annotation")
            && !matches!(
                name_of(modifier),
                "Override"
                    | "SuppressWarnings"
                    | "Deprecated"
                    | "SafeVarargs"
                    | "Nullable"
                    | "NonNull"
                    | "Nonnull"
                    | "NotNull"
            )
    })
}

fn modifiers<'t, 'a>(declaration: Node<'t, 'a>) -> impl Iterator<Item = Node<'t, 'a>> {
    let first = declaration.children().next();
    first.filter(|first| first.kind() == "modifiers").into_iter().flat_map(Node::children)
}
