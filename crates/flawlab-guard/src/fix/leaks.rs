//! Memory and files that are left behind on a way out of a function.

use tree_sitter::Node;

use super::checks::tested_for_null;
use super::edit::{Edit, Site};
use super::escapes::holders;
use super::variables::{Assignment, declarator};
use crate::analyzers::subject;
use crate::syntax::{
    Call, Syntax, above, bare, declarators, is_field, last_line, parts, spans_line, within,
};

const DESCRIPTORS: [&str; 6] = ["open", "openat", "creat", "socket", "accept", "dup"];
/// With these, a program's memory is still in use after `main` has returned.
const OUTLIVING_MAIN: [&str; 6] =
    ["atexit", "pthread_create", "thrd_create", "setbuf", "setvbuf", "putenv"];

pub(super) fn releases(site: &Site<'_>) -> Vec<Edit> {
    let Some((assignment, exit)) = leak(site) else { return Vec::new() };
    let (Site { syntax, style, .. }, name) = (site, assignment.target);
    let Some(releaser) = releaser(syntax, &assignment) else { return Vec::new() };
    let Some(holders) = others_holding(site, name, exit, releaser) else { return Vec::new() };

    if holds_nothing(syntax, name, exit, releaser) {
        return Vec::new();
    }

    let plain = format!("{releaser}({name});");
    let mut ways = vec![plain.clone()];
    if releaser != "free" {
        let mut conditions = above(exit).filter_map(|own| own.child_by_field_name("condition"));
        let is_in_doubt =
            conditions.any(|own| syntax.mentions(own, name) && syntax.calls(own).next().is_none());
        let is_open =
            if releaser == "close" { format!("{name} >= 0") } else { style.is_not_null(name) };
        ways.insert(usize::from(!is_in_doubt), format!("if ({is_open})\n\t{plain}"));
    }
    let edit = |release: String| {
        let change = match exit.kind() {
            "return_statement" => {
                style.replace(syntax, exit, &before_return(site, exit, &release, &holders)?)
            }
            _ => style.append(syntax, exit, &release),
        };
        let title = format!("Release `{name}` with {releaser}");
        let headers = match releaser {
            "free" => vec!["stdlib"],
            "close" => vec!["unistd"],
            _ => Vec::new(),
        };
        Some(Edit { title, changes: vec![change], headers, ..Edit::default() })
    };
    ways.into_iter().filter_map(edit).collect()
}

/// Whether it is NULL at `exit`, or has just been released. The finding is then a false one, which an
/// idle edit could still chase away.
fn holds_nothing(syntax: &Syntax<'_>, name: &str, exit: Node<'_>, releaser: &str) -> bool {
    let is_null_here = |own: Node<'_>| {
        let branch = own.parent().filter(|&it| is_field(own, it, "consequence"));
        branch.is_some_and(|it| tested_for_null(syntax, it) == Some(name))
    };
    let block =
        if exit.kind() == "return_statement" { exit.parent().unwrap_or(exit) } else { exit };
    let earlier =
        parts(block).into_iter().filter(|own| own.end_byte() <= exit.end_byte() && *own != exit);
    let last_use = earlier.rev().find(|&own| syntax.mentions(own, name));
    let releases = |call: Call<'_>| {
        call.name == releaser && call.arguments.first().is_some_and(|&own| syntax.of(own) == name)
    };
    [exit, block].into_iter().any(is_null_here)
        || last_use.is_some_and(|own| {
            own.kind() == "expression_statement" && syntax.calls(own).any(releases)
        })
}

fn releaser(syntax: &Syntax<'_>, assignment: &Assignment<'_>) -> Option<&'static str> {
    let callee = assignment.call.name;
    if DESCRIPTORS.contains(&callee) {
        return Some("close");
    }
    // A function of the file's own gives memory if it returns only what it has allocated.
    let allocates = |function: Node<'_>| {
        let made = Vec::from_iter(
            Assignment::all_under(syntax, function).filter(|own| own.releaser() == Some("free")),
        );
        let is_made = |value: Node<'_>| {
            matches!(syntax.of(value), "NULL" | "nullptr" | "0")
                || made.iter().any(|own| own.target == syntax.of(value))
                || syntax
                    .call(value)
                    .is_some_and(|call| matches!(call.name, "malloc" | "calloc" | "strdup"))
        };
        let mut returns = within(function).filter(|own| own.kind() == "return_statement");
        returns.all(|own| parts(own).first().is_some_and(|&value| is_made(bare(value))))
    };
    let mut own = syntax.functions().filter(|&own| syntax.declared_name(own) == Some(callee));
    assignment.releaser().or_else(|| own.any(allocates).then_some("free"))
}

/// What leaks, and the `return` or the block at whose end it does.
fn leak<'t>(site: &Site<'t>) -> Option<(Assignment<'t>, Node<'t>)> {
    let Site { syntax, finding, function, .. } = *site;
    let all = || {
        Assignment::all_under(syntax, function)
            .filter(|own| last_line(own.call.node) <= finding.line)
    };
    let by_name = all().filter(|own| Some(own.target) == subject(finding)).last();
    let assignment = by_name.or_else(|| {
        all().find(|own| finding.origin.is_some_and(|line| spans_line(own.call.node, line)))
    })?;
    let declared = declarator(syntax, assignment.target, assignment.call.node.parent()?)
        .or_else(|| declarator(syntax, assignment.target, assignment.statement?))?;
    let declaration = declared
        .parent()
        .filter(|own| own.kind() == "declaration" && !syntax.of(*own).starts_with("static"))?;
    let scope = declaration.parent().filter(|own| own.kind() == "compound_statement")?;

    // The nearest way out that every path from the finding's line takes.
    let blocks = within(scope)
        .filter(|&own| own.kind() == "compound_statement" && spans_line(own, finding.line));
    let is_return =
        |own: &Node<'_>| own.kind() == "return_statement" && last_line(*own) >= finding.line;
    let on_the_line = within(scope).find(|own| is_return(own) && spans_line(*own, finding.line));
    let later = blocks.filter_map(|block| parts(block).into_iter().find(is_return)).last();
    let exit = on_the_line.or(later).unwrap_or(scope);
    // An inner variable of the same name would be released in its place.
    (declarator(syntax, assignment.target, exit) == Some(declared)).then_some((assignment, exit))
}

/// `None` if releasing the pointer at `exit` may not be safe.
fn others_holding<'t>(
    site: &Site<'t>,
    name: &'t str,
    exit: Node<'t>,
    releaser: &str,
) -> Option<Vec<&'t str>> {
    let Site { syntax, function, .. } = *site;
    let moves = |own: Node<'_>| {
        matches!(syntax.field(own, "operator"), Some("++" | "--" | "+=" | "-="))
            && parts(own).first().is_some_and(|it| syntax.of(*it) == name)
    };
    if within(function).any(moves) {
        return None;
    }
    let ends_program = releaser == "free"
        && syntax.declared_name(function) == Some("main")
        && (exit.kind() == "return_statement" || exit.parent() == Some(function))
        && !syntax.calls(syntax.root()).any(|call| OUTLIVING_MAIN.contains(&call.name));
    // Code further down can have run already only in a loop, or with a `goto`.
    let is_loop =
        |own: &Node<'_>| matches!(own.kind(), "for_statement" | "while_statement" | "do_statement");
    let jumps = within(function).any(|own| own.kind() == "goto_statement");
    let until = if jumps { function } else { above(exit).filter(is_loop).last().unwrap_or(exit) }
        .end_byte();
    let holders =
        holders(syntax, function, name, until).or_else(|| ends_program.then(|| vec![name]))?;
    // Past the end of an inner block, another variable could still use it.
    (exit.kind() == "return_statement" || exit.parent() == Some(function) || holders.len() == 1)
        .then_some(holders)
}

/// The returned value is computed first, if it may need the pointer.
fn before_return(
    site: &Site<'_>,
    exit: Node<'_>,
    release: &str,
    holders: &[&str],
) -> Option<String> {
    let Site { syntax, function, .. } = *site;
    let Some(&value) = parts(exit).first() else { return Some(format!("{release}\n$")) };
    let needs_it = holders.iter().any(|name| syntax.mentions(value, name));
    let reads_memory = within(value).any(|own| {
        matches!(
            own.kind(),
            "call_expression" | "pointer_expression" | "subscript_expression" | "field_expression"
        )
    });
    if !needs_it && !reads_memory {
        return Some(format!("{release}\n$"));
    }
    let returns_pointer = declarators(function)
        .any(|own| matches!(own.kind(), "pointer_declarator" | "reference_declarator"));
    let kind = function
        .child_by_field_name("type")
        .filter(|own| matches!(own.kind(), "primitive_type" | "sized_type_specifier"));
    let (kind, value) = (syntax.of(kind.filter(|_| !returns_pointer)?), syntax.of(value));
    let name = ["result", "returned", "returned_value"]
        .into_iter()
        .find(|name| !syntax.mentions(function, name))?;
    (kind != "void" && !value.contains('\n'))
        .then(|| format!("{kind} {name} = {value};\n{release}\nreturn {name};"))
}
