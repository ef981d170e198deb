//! Allocations and `fopen` that nobody checks, and `realloc` over its own pointer.

use tree_sitter::Node;

use super::edit::{Edit, Site};
use super::variables::Assignment;
use crate::analyzers::subject;
use crate::syntax::{Syntax, above, bare, first_line, parts, spans_line, within};

pub(super) fn for_null(site: &Site<'_>) -> Vec<Edit> {
    let Site { syntax, finding, .. } = *site;
    let line = syntax.text.lines().nth(finding.line as usize - 1).unwrap_or_default();
    let is_used_here = |own: &Assignment<'_>| {
        let mut names =
            flawlab_code::tokens(own.target).filter(|token| token.starts_with(char::is_alphabetic));
        let is_named = subject(finding)
            .map_or_else(|| names.all(|name| line.contains(name)), |name| name == own.target);
        is_named && first_line(own.call.node) <= finding.line
    };
    let unchecked = |under| {
        Assignment::all_under(syntax, under)
            .filter(|own| own.releaser().is_some() && its_check(syntax, own).is_none())
    };
    let by_origin = unchecked(syntax.root())
        .filter(|own| finding.origin.is_some_and(|line| spans_line(own.call.node, line)));
    let (mut by_origin, by_name) =
        (Vec::from_iter(by_origin), unchecked(site.function).filter(is_used_here));
    by_origin.sort_by_key(is_used_here);
    let Some(assignment) = by_origin.pop().or_else(|| by_name.last()) else { return Vec::new() };
    if overwrites_itself(syntax, &assignment) {
        return kept_apart(site, &assignment);
    }
    let (Some(statement), target) = (assignment.statement, assignment.target) else {
        return Vec::new();
    };
    let edit = |(giving_up, headers)| {
        let code = format!("$\nif ({}) {{\n{giving_up}\n}}", site.style.is_null(target));
        let title = format!("Check that {} gave `{target}` no NULL", assignment.call.name);
        Edit {
            title,
            changes: vec![site.style.replace(syntax, statement, &code)],
            headers,
            ..Edit::default()
        }
    };
    ways_to_give_up(syntax, &assignment).into_iter().map(edit).collect()
}

pub(super) fn for_realloc(site: &Site<'_>) -> Vec<Edit> {
    // The old block is lost at the call, but some analyzers say so where the failure is handled.
    let is_here = |own: &Assignment<'_>| {
        own.statement
            .into_iter()
            .chain(its_check(site.syntax, own))
            .any(|it| spans_line(it, site.finding.line))
    };
    let mut all = Assignment::all_under(site.syntax, site.function);
    let found = all.find(|own| is_here(own) && overwrites_itself(site.syntax, own));
    found.map_or_else(Vec::new, |own| kept_apart(site, &own))
}

fn overwrites_itself(syntax: &Syntax<'_>, assignment: &Assignment<'_>) -> bool {
    let old = assignment.call.arguments.first().map(|&own| syntax.of(bare(own)));
    assignment.call.name.starts_with("realloc") && old == Some(assignment.target)
}

/// The next statement, if that tests it for being NULL.
fn its_check<'t>(syntax: &Syntax<'_>, assignment: &Assignment<'t>) -> Option<Node<'t>> {
    let mut later = std::iter::successors(assignment.statement, Node::next_named_sibling).skip(1);
    let next = later.find(|own| own.kind() != "comment").filter(|own| own.kind() == "if_statement");
    next.filter(|&own| tested_for_null(syntax, own) == Some(assignment.target))
}

/// What an `if` asks to be NULL, if that is all that it asks.
pub(super) fn tested_for_null<'a>(syntax: &Syntax<'a>, branch: Node<'_>) -> Option<&'a str> {
    let test = bare(*parts(branch.child_by_field_name("condition")?).last()?);
    let is_null = |own: &Node<'_>| matches!(syntax.of(*own), "NULL" | "nullptr" | "0");
    match (syntax.field(test, "operator")?, &parts(test)[..]) {
        ("!", [pointer]) => Some(syntax.of(*pointer)),
        ("==", [pointer, null] | [null, pointer]) if is_null(null) => Some(syntax.of(*pointer)),
        _ => None,
    }
}

/// Takes the result into a variable of its own, so that a failure does not lose the old block.
fn kept_apart(site: &Site<'_>, assignment: &Assignment<'_>) -> Vec<Edit> {
    let (Site { syntax, style, .. }, Assignment { call, target, statement }) = (site, assignment);
    // A size of 0 frees the block and also gives NULL, which must not be taken for a failure.
    let function =
        above(call.node).find(|own| own.kind() == "function_definition").unwrap_or(site.function);
    let shrinks = |size: &Node<'_>| {
        let lowers = |own: Node<'_>| match syntax.field(own, "operator") {
            Some("--" | "-=") => {
                parts(own).first().is_some_and(|name| syntax.of(*size).contains(syntax.of(*name)))
            }
            _ => false,
        };
        within(*size).any(|own| own.kind() == "-") || within(function).any(lowers)
    };
    let statement = statement
        .filter(|own| own.kind() == "expression_statement" && !syntax.of(*own).contains('\n'));
    let Some(statement) = statement.filter(|_| !call.arguments[1..].iter().any(shrinks)) else {
        return Vec::new();
    };

    let mut names = (1..)
        .map(|number| if number == 1 { "resized".to_owned() } else { format!("resized{number}") });
    let name = names.find(|name| !syntax.mentions(syntax.root(), name)).unwrap_or_default();
    let assigning = syntax.of(statement).replacen(syntax.of(call.node), &name, 1);
    let edit = |(on_failure, headers)| {
        let (call, test) = (syntax.of(call.node), style.is_null(&name));
        let code = format!("void *{name} = {call};\nif ({test}) {{\n{on_failure}\n}}\n{assigning}");
        let title = format!("Do not lose `{target}` if realloc fails");
        Edit {
            title,
            changes: vec![style.replace(syntax, statement, &code)],
            headers,
            ..Edit::default()
        }
    };
    let freeing = format!("\tfree({target});");
    match its_check(syntax, assignment).is_some() {
        true => vec![edit((freeing, Vec::new()))],
        false => Vec::from_iter(ways_to_give_up(syntax, assignment).pop().map(edit)),
    }
}

/// The lines of a failed check, with their headers: as the function gives up elsewhere, if that is
/// plain to see, and else by ending the program, which the null pointer would have done anyway.
fn ways_to_give_up(
    syntax: &Syntax<'_>,
    assignment: &Assignment<'_>,
) -> Vec<(String, Vec<&'static str>)> {
    let report = format!("\tperror(\"{}\");", assignment.call.name);
    let exiting = (format!("{report}\n\texit(EXIT_FAILURE);"), vec!["stdio", "stdlib"]);
    let Some(function) =
        above(assignment.call.node).find(|own| own.kind() == "function_definition")
    else {
        return Vec::new();
    };
    let returning = |branch: Node<'_>| {
        let body = branch
            .child_by_field_name("consequence")
            .filter(|_| tested_for_null(syntax, branch).is_some())?;
        let statements = if body.kind() == "compound_statement" { parts(body) } else { vec![body] };
        let (last, before) =
            statements.split_last().filter(|(last, _)| last.kind() == "return_statement")?;
        // `return 0` and a bare `return` may well mean success.
        let value = parts(*last).first().map(|own| syntax.of(*own))?;
        let is_failure =
            value != "0" && !value.contains(|own: char| own.is_lowercase() || own == '(');
        let only_reports = |own: &Node<'_>| {
            syntax
                .calls(*own)
                .next()
                .is_some_and(|call| matches!(call.name, "perror" | "printf" | "fprintf" | "puts"))
        };
        (is_failure && before.iter().all(only_reports)).then(|| match before {
            [] => (format!("\treturn {value};"), vec![]),
            _ => (format!("{report}\n\treturn {value};"), vec!["stdio"]),
        })
    };
    // A new way out would skip what these do on the old ones.
    let has_duties = within(function).any(|own| own.kind() == "goto_statement")
        || syntax.calls(function).any(|call| call.name.contains("lock"));
    let branches = within(function).filter(|own| own.kind() == "if_statement" && !has_duties);
    branches.filter_map(returning).take(1).chain([exiting]).collect()
}
