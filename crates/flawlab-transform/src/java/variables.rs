//! Which variables of a Java method can be renamed, and where they stand.

use std::collections::HashMap;

use super::syntax::{class_body, has_unknown_annotation};
use crate::outline::Names;
use crate::tree::Node;

/// A parameter or a local variable.
struct Declaration<'t, 'a> {
    name: Node<'t, 'a>,
    /// The offsets at which its scope starts and ends.
    start: usize,
    end: usize,
}

pub fn variables<'a>(method: Node<'_, 'a>) -> Names<'a> {
    let mut names = Names::default();
    let mut declarations: HashMap<&str, Vec<Declaration<'_, '_>>> = HashMap::new();
    for node in method.descendants().filter(|node| node.kind() == "identifier") {
        let word = node.text();
        if is_doubtful(node) {
            names.kept.insert(word);
        }
        if let Some(declaration) = declaration(node) {
            declarations.entry(word).or_default().push(declaration);
            names.mentions.push(node.token());
        } else if is_use(node) {
            let (offset, candidates) = (node.span().start, declarations.entry(word).or_default());
            while candidates.pop_if(|declaration| declaration.end <= offset).is_some() {}
            let Some(declaration) = candidates
                .iter()
                .rfind(|declaration| (declaration.start..declaration.end).contains(&offset))
            else {
                names.free.insert(word);
                continue;
            };
            names.mentions.push(node.token());
            // An inner class may inherit a field of the same name, which would hide the variable.
            if class_body(node).is_some_and(|body| !body.contains(declaration.name)) {
                names.kept.insert(word);
            }
        }
    }
    names
}

/// What `name` declares, if that is a parameter or a local variable.
fn declaration<'t, 'a>(name: Node<'t, 'a>) -> Option<Declaration<'t, 'a>> {
    let parent = name.parent();
    let owner = parent.parent();
    let until_end_of = |scope: Node<'_, '_>| name.span().start..scope.span().end;
    let scope = match (parent.kind(), name.field()) {
        ("lambda_expression", "parameters") => until_end_of(parent),
        ("inferred_parameters", _) | ("catch_formal_parameter", "name") => until_end_of(owner),
        ("formal_parameter", "name") => until_end_of(owner.parent()),
        ("enhanced_for_statement", "name") => parent.child("body")?.span(),
        ("resource", "name") => until_end_of(owner.parent().child("body")?),
        ("variable_declarator", "name") => match (owner.kind(), owner.parent().kind()) {
            ("spread_parameter", _)
            | ("local_variable_declaration", "switch_block_statement_group") => {
                until_end_of(owner.parent().parent())
            }
            ("local_variable_declaration", _) => until_end_of(owner.parent()),
            _ => return None,
        },
        _ => return None,
    };
    Some(Declaration { name, start: scope.start, end: scope.end })
}

/// Whether `name` stands where a variable can be meant, and not a member or a label.
fn is_use(name: Node<'_, '_>) -> bool {
    !matches!(name.field(), "name" | "field" | "key")
        && match name.parent().kind() {
            "labeled_statement" | "break_statement" | "continue_statement"
            | "scoped_identifier" => false,
            "method_reference" => name.is_first_child(),
            _ => true,
        }
}

/// Whether something that is spelt like `name` must stay.
fn is_doubtful(name: Node<'_, '_>) -> bool {
    let parent = name.parent();
    match parent.kind() {
        // The scope of a pattern follows the flow of control, and a case may name an enum's constant.
        "type_pattern" | "record_pattern" | "record_pattern_component" | "switch_label" => true,
        "instanceof_expression" => name.field() == "name",
        "formal_parameter" => is_bound_by_name(parent),
        "variable_declarator" => {
            parent.parent().kind() == "spread_parameter" && is_bound_by_name(parent.parent())
        }
        _ => matches!(name.text(), "_" | "yield" | "record"),
    }
}

/// Whether a framework may fill `parameter` by its name, or a record's component must match it.
fn is_bound_by_name(parameter: Node<'_, '_>) -> bool {
    let owner = parameter.parent().parent();
    has_unknown_annotation(parameter)
        || has_unknown_annotation(owner)
        || owner.kind() == "record_declaration"
        || (owner.kind() == "constructor_declaration"
            && owner.parent().parent().kind() == "record_declaration")
}
