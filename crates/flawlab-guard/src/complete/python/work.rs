//! Whether Python that a model wrote does any work, and whether a repair still does it.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::tokens;
use crate::complete::attempt::Rejection;
use crate::syntax::{Syntax, is_field, parts, within};

const ENDINGS: [&str; 4] =
    ["return_statement", "raise_statement", "break_statement", "continue_statement"];
const NEVER: [&str; 3] = ["False", "0", "None"];

/// A simple statement, or the head of one that opens a block.
struct Statement<'a> {
    text: &'a str,
    /// Whether it calls, stores or returns something.
    is_work: bool,
    is_live: bool,
    variables: BTreeSet<&'a str>,
}

/// The statements of a text in their order, without docstrings, imports and placeholders.
fn statements(text: &str) -> Vec<Statement<'_>> {
    let Some(syntax) = Syntax::parse_python(text) else { return Vec::new() };
    let imports = within(syntax.root()).filter(|node| node.kind().starts_with("import_"));
    let imported = BTreeSet::from_iter(imports.flat_map(within).map(|name| syntax.of(name)));
    let (mut found, mut open) = (Vec::new(), vec![(syntax.root(), true)]);
    while let Some((node, is_live)) = open.pop() {
        let (mut is_reached, children) = (is_live, parts(node));
        let is_never = syntax.field(node, "condition").is_some_and(|it| NEVER.contains(&it));
        for &child in &children {
            if child.kind().ends_with("_statement") && !is_idle(child, &syntax) {
                found.push((child.start_byte(), statement(child, is_reached, &syntax, &imported)));
            }
            open.push((child, is_reached && !(is_never && child.kind() == "block")));
            is_reached &= !ENDINGS.contains(&child.kind());
        }
    }
    found.sort_by_key(|(start, _)| *start);
    found.into_iter().map(|(_, statement)| statement).collect()
}

fn is_idle(statement: Node<'_>, syntax: &Syntax<'_>) -> bool {
    let first = statement.named_child(0).map_or("", |first| first.kind());
    match statement.kind() {
        "expression_statement" => matches!(first, "string" | "ellipsis"),
        "raise_statement" => syntax.of(statement).contains("NotImplemented"),
        kind => kind == "pass_statement" || kind.contains("import"),
    }
}

fn statement<'a>(
    node: Node<'_>,
    is_live: bool,
    syntax: &Syntax<'a>,
    imported: &BTreeSet<&str>,
) -> Statement<'a> {
    let head = Vec::from_iter(parts(node).into_iter().take_while(|part| part.kind() != "block"));
    let is_variable = |name: &Node<'_>| {
        let is_label =
            |parent| ["attribute", "function", "name"].iter().any(|it| is_field(*name, parent, it));
        name.kind() == "identifier" && !name.parent().is_some_and(is_label)
    };
    let names = head.iter().flat_map(|&part| within(part)).filter(is_variable);
    let kinds = ["expression_statement", "return_statement", "with_statement", "for_statement"];
    Statement {
        text: &syntax.text[node.start_byte()..head.last().unwrap_or(&node).end_byte()],
        is_work: kinds.contains(&node.kind()),
        is_live,
        variables: names
            .map(|name| syntax.of(name))
            .filter(|name| !imported.contains(name))
            .collect(),
    }
}

/// The statements of `some` that have no equal among `others`.
fn lacking<'s, 'a>(some: &'s [Statement<'a>], others: &[Statement<'_>]) -> Vec<&'s Statement<'a>> {
    let key =
        |statement: &Statement<'_>| (statement.is_live, String::from_iter(tokens(statement.text)));
    let mut others = Vec::from_iter(others.iter().map(key));
    let is_unmatched = |statement: &&Statement<'_>| {
        let wanted = key(statement);
        others.iter().position(|other| *other == wanted).map(|at| others.swap_remove(at)).is_none()
    };
    some.iter().filter(is_unmatched).collect()
}

/// Why `text` is no completion of `given`, although it has all of its tokens.
pub(in crate::complete) fn rejection(given: &str, text: &str) -> Option<Rejection> {
    let (old, new) = (statements(given), statements(text));
    let added = lacking(&new, &old);
    let dead = Vec::from_iter(added.iter().filter(|statement| !statement.is_live));
    let was_live = |now: &&&Statement<'_>| {
        lacking(&old, &new).iter().any(|old| old.is_live && old.text == now.text)
    };
    if dead.iter().any(was_live) {
        Some(Rejection::GivenCodeIsDead)
    } else if added.is_empty() {
        Some(Rejection::NoCode)
    } else {
        (2 * dead.len() > added.len()).then_some(Rejection::OwnCodeIsDead)
    }
}

/// A statement of `earlier` whose work `repaired` has dropped. One may go only if a new statement
/// works on one of its variables.
pub(in crate::complete) fn dropped_statement(earlier: &str, repaired: &str) -> Option<String> {
    let (old, new) = (statements(earlier), statements(repaired));
    let is_working = |statement: &&Statement<'_>| statement.is_work && statement.is_live;
    let added = Vec::from_iter(lacking(&new, &old).into_iter().filter(is_working));
    let names = BTreeSet::from_iter(tokens(repaired));
    let is_replaced = |gone: &Statement<'_>| {
        // Whatever gave a value to a variable that is gone answers for it.
        let mut remaining = gone.variables.iter().filter(|name| names.contains(**name)).peekable();
        match remaining.peek() {
            Some(_) => remaining.any(|name| added.iter().any(|new| new.variables.contains(name))),
            None => !added.is_empty(),
        }
    };
    let dropped =
        lacking(&old, &new).into_iter().filter(is_working).find(|gone| !is_replaced(gone));
    dropped.map(|statement| format!("{:.80}", statement.text.lines().next().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(body: &str) -> String {
        format!("import os\ndef f(name):\n    {}\n", body.replace('\n', "\n    "))
    }

    #[test]
    fn a_placeholder_and_dead_code_complete_nothing() {
        for (given, body, expected) in [
            ("pass", "return name", None),
            ("pass", "'Lists.'\n...", Some(Rejection::NoCode)),
            ("pass", "raise NotImplementedError", Some(Rejection::NoCode)),
            ("pass", "if False:\n    a()\n    b()", Some(Rejection::OwnCodeIsDead)),
            ("show(name)", "return\nshow(name)", Some(Rejection::GivenCodeIsDead)),
        ] {
            assert_eq!(rejection(&function(given), &function(body)), expected, "{body}");
        }
    }

    #[test]
    fn a_repair_must_still_work_on_the_variables() {
        let flawed = function("line = 'ls ' + name\nos.system(line)");
        assert_eq!(dropped_statement(&flawed, &function("run(['ls', name])")), None);
        for body in ["pass", "return None", "line = 'ls ' + name", "if name:\n    raise E(name)"] {
            assert!(dropped_statement(&flawed, &function(body)).is_some(), "{body}");
        }
    }
}
