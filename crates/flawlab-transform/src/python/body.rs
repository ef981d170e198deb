//! Where statements can be added to a Python function, and how its body moves into a helper.

use super::scopes::{function_of_parameter, is_variable, scope_of};
use crate::outline::{Outline, Place, Wrapper, is_among};
use crate::refusal::Refusal;
use crate::tree::Node;

/// The places before statements that start a line. Python has no others that take a block.
pub fn places(function: Node<'_, '_>, outline: &Outline<'_>) -> Vec<Place> {
    let mut places = Vec::new();
    for block in function.descendants().filter(|node| node.kind() == "block") {
        // A statement in a class would add an attribute.
        let statements = statements(block).filter(|&statement| {
            statement.kind() != "case_clause" && scope_of(statement).kind() == "function_definition"
        });
        places.extend(
            statements.map(|statement| Place { offset: statement.span().start, is_entry: false }),
        );
    }
    let first = function.child("body").and_then(|body| statements(body).next());
    places.extend(first.map(|first| Place { offset: first.span().start, is_entry: true }));
    places.retain(|place| outline.line_start_before(place.offset).is_some());
    places
}

/// The statements of `block`, without a docstring, which must stay first.
fn statements<'t, 'a>(block: Node<'t, 'a>) -> impl Iterator<Item = Node<'t, 'a>> {
    let is_docstring = |statement: Node<'_, '_>| {
        let mut inner = std::iter::successors(Some(statement), |node| node.parts().next());
        let content = inner.find(|node| {
            !matches!(node.kind(), "expression_statement" | "parenthesized_expression")
        });
        content.is_some_and(|content| matches!(content.kind(), "string" | "concatenated_string"))
    };
    block.parts().skip(usize::from(block.parts().next().is_some_and(is_docstring)))
}

pub fn wrapper(function: Node<'_, '_>, outline: &Outline<'_>) -> Result<Wrapper, Refusal> {
    let inspects = |node: Node<'_, '_>| {
        node.kind() == "identifier"
            && is_among(node.text(), "stacklevel __qualname__ tb_next tb_frame")
    };
    if function.descendants().any(inspects) {
        return Err(Refusal::InspectsItself);
    }
    nested_helper(function, outline).ok_or(Refusal::CannotForward)
}

fn nested_helper(function: Node<'_, '_>, outline: &Outline<'_>) -> Option<Wrapper> {
    let (block, list) = (function.child("body")?, function.child("parameters")?);
    let parameters = list.descendants().filter(|&node| {
        is_variable(node)
            && function_of_parameter(node).is_some_and(|owner| owner.index == function.index)
    });
    let parameters: Vec<_> = parameters.map(Node::text).collect();
    // A generator would stop being one, a class would get another qualified name, and the function
    // would keep alive an argument that its body deletes.
    let is_barred = |node: Node<'_, '_>| match node.kind() {
        "yield" => scope_of(node).index == function.index,
        "class_definition" => true,
        "identifier" => node
            .ancestors()
            .find(|ancestor| ancestor.kind() != "expression_list")
            .is_some_and(|ancestor| ancestor.kind() == "delete_statement"),
        _ => false,
    };
    if block.descendants().any(is_barred)
        || list.descendants().any(|node| node.kind() == "tuple_pattern")
    {
        return None;
    }

    let text = outline.text;
    let start = outline.line_start_before(statements(block).next()?.span().start)?;
    let first = outline.tokens.partition_point(|token| token.start < start);
    let tokens = &outline.tokens
        [first..outline.tokens.partition_point(|token| token.start < block.span().end)];
    let last = tokens.last()?.end();
    let end = text[last..].find('\n').map_or(text.len(), |length| last + length + 1);
    // Lines inside a string are not indented, since no token starts them.
    let line_starts: Vec<usize> =
        tokens.iter().filter_map(|token| outline.line_start_before(token.start)).collect();
    // Python 2 mixes tabs and spaces, and a new level would then move the tab stops.
    let blank = outline.indentation(start).chars().next()?;
    if line_starts.iter().any(|&start| outline.indentation(start).contains(|other| other != blank))
        || text[last..end].contains('\\')
    {
        return None;
    }
    let is_async = function.child_of_kind("async").is_some();
    Some(Wrapper::Nested {
        body: start..end,
        line_starts,
        arguments: parameters.join(", "),
        is_async,
    })
}
