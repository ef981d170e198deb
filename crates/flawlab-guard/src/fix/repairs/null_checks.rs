//! Allocations and `fopen` whose result is used with no check.

use flawlab_core::finding::Finding;
use flawlab_lang::c::tokens;
use tree_sitter::Node;

use super::edit::Edit;
use super::releases::release;
use super::site::{Draft, Site};
use super::style::is_in_block;
use crate::analyzers::subject;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::{Assignment, Resource};
use crate::fix::code::conditions::FailureTest;
use crate::fix::code::library::PRINTERS;
use crate::fix::code::variables::Variable;
use crate::fix::proof::cleanup::held_before;
use crate::fix::proof::convention::{Convention, convention};
use crate::fix::proof::dereference::{Certainty, Watched};
use crate::fix::proof::ownership::acquired;
use crate::fix::refusal::Refusal;
use crate::syntax::{first_line, parts, spans_line, within};

/// How many statements are tried as the place of one check.
const MOST_PLACES: usize = 100;

/// The call that a finding's pointer came from.
struct Source<'t> {
    function: Node<'t>,
    stored: Assignment<'t>,
    resource: Resource,
}

/// A statement before which a check can stand.
struct Place<'t> {
    statement: Node<'t>,
    previous: Option<Node<'t>>,
    certainty: Certainty,
}

pub(super) fn edits(unit: &Unit<'_>, finding: &Finding) -> Result<Vec<Edit>, Refusal> {
    let source = source(unit, finding)?;
    let site = Site::of(unit, source.function)?;
    let places = places(&site, &source, finding)?;
    let convention = convention(unit, source.function, source.resource)?;
    let mut edits = places.iter().map(|place| edit(&site, &source, place, &convention));
    let first = edits.next().ok_or(Refusal::NullMayBeValid)??;
    Ok(std::iter::once(first).chain(edits.flatten()).collect())
}

fn source<'t>(unit: &Unit<'t>, finding: &Finding) -> Result<Source<'t>, Refusal> {
    let function = Site::function_of(unit, finding).ok_or(Refusal::UnknownShape)?;
    let sources = |function| {
        Assignment::all_in(unit, function).into_iter().filter_map(move |stored| {
            let resource = acquired(unit, &stored.call).filter(|found| !found.is_descriptor())?;
            Some(Source { function, stored, resource })
        })
    };
    let line =
        unit.syntax.text.lines().nth(finding.line.saturating_sub(1) as usize).unwrap_or_default();
    let is_used_here = |source: &Source<'_>| {
        let target = unit.text(source.stored.target);
        let is_on_line = || tokens(target).all(|word| tokens(line).any(|other| other == word));
        subject(finding).map_or_else(is_on_line, |name| name == target)
            && source.function == function
            && first_line(source.stored.call.node) <= finding.line
    };
    let by_origin = finding.origin.and_then(|origin| {
        let around = unit.functions().filter(|&other| spans_line(other, origin));
        let at_origin =
            around.flat_map(sources).filter(|source| spans_line(source.stored.call.node, origin));
        at_origin.max_by_key(|source| (is_used_here(source), source.stored.call.node.start_byte()))
    });
    // A function that returns its block unchecked leaves the check to its caller.
    let by_name = sources(function).rfind(is_used_here);
    let found = match by_origin {
        Some(origin) if origin.function == function || by_name.is_none() => Some(origin),
        _ => by_name,
    };
    found.ok_or(Refusal::UnknownShape)
}

/// The first place from which a NULL is sure to be dereferenced. If that is so only on a
/// condition, the first place where it is always so follows it.
fn places<'t>(
    site: &Site<'_, 't>,
    source: &Source<'t>,
    finding: &Finding,
) -> Result<Vec<Place<'t>>, Refusal> {
    let (unit, stored) = (site.unit, &source.stored);
    let start = stored
        .statement
        .filter(|&statement| is_in_block(statement))
        .ok_or(Refusal::UnknownShape)?;
    let watched = Watched::pointer(unit, stored.target, &stored.call);
    let is_same_pointer = |statement| {
        let mut names = within(stored.target).filter(|node| node.kind() == "identifier");
        names.all(|name| {
            Variable::local(unit, unit.text(name), statement)
                == Variable::local(unit, unit.text(name), name)
        })
    };
    let is_elsewhere = !spans_line(site.function, finding.line) || finding.line < first_line(start);
    let allows_mixing = unit.dialect.is_cpp() || mixes_declarations(site.function);
    let (mut found, mut refusal) = (Vec::new(), Refusal::NullMayBeValid);

    // The block of the allocation, and then those inside it that hold the finding.
    let blocks = start.parent().into_iter().flat_map(within).filter(|&node| {
        Some(node) == start.parent()
            || matches!(node.kind(), "compound_statement" | "case_statement")
                && node.start_byte() >= start.end_byte()
                && spans_line(node, finding.line)
    });
    let mut tried = 0;
    for block in blocks {
        let mut statements = parts(block);
        statements.retain(|&part| Some(part) != block.child_by_field_name("value"));
        for (at, &statement) in statements.iter().enumerate() {
            let is_candidate = tried < MOST_PLACES
                && statement.start_byte() >= start.end_byte()
                && (is_elsewhere || first_line(statement) <= finding.line)
                && is_same_pointer(statement)
                && unfinished_check(unit, statement, stored.target).is_none();
            if !is_candidate {
                continue;
            }
            tried += 1;
            let Some(certainty) = watched.certainty(&statements[at..]) else { continue };
            if !allows_mixing && statements[at..].iter().any(|&later| is_declaration(later)) {
                refusal = Refusal::AmongDeclarations;
                continue;
            }
            let is_always = matches!(certainty, Certainty::Always);
            if is_always || found.is_empty() {
                let previous = at.checked_sub(1).map(|before| statements[before]);
                found.push(Place { statement, previous, certainty });
            }
            if is_always {
                return Ok(found);
            }
        }
    }
    if found.is_empty() { Err(refusal) } else { Ok(found) }
}

fn is_declaration(node: Node<'_>) -> bool {
    matches!(node.kind(), "declaration" | "type_definition") || node.kind().ends_with("_specifier")
}

/// Whether it has a declaration after a statement, which shows that its build allows that.
fn mixes_declarations(function: Node<'_>) -> bool {
    within(function).filter(|node| node.kind() == "compound_statement").any(|block| {
        parts(block).into_iter().skip_while(|&part| is_declaration(part)).any(is_declaration)
    })
}

fn edit<'t>(
    site: &Site<'_, 't>,
    source: &Source<'t>,
    place: &Place<'t>,
    convention: &Convention<'_>,
) -> Result<Edit, Refusal> {
    let (Site { unit, style, .. }, stored) = (site, &source.stored);
    let (callee, target) = (stored.call.name, unit.text(stored.target));
    let open_check =
        place.previous.and_then(|previous| unfinished_check(unit, previous, stored.target));
    let open_check = open_check.filter(|_| matches!(place.certainty, Certainty::Always));
    let (mut lines, mut uses) = (Vec::new(), Vec::new());

    let reports =
        matches!(convention, Convention::Exit(_) | Convention::Return { reports: true, .. });
    // After any other call, `errno` no longer tells why this one failed.
    let is_errno_fresh = !unit.syntax.calls(site.function).any(|call| {
        (stored.call.node.end_byte()..place.statement.start_byte())
            .contains(&call.node.start_byte())
    });
    if reports && open_check.is_none() {
        if is_errno_fresh {
            lines.push(format!("perror(\"{callee}\");"));
            uses.push("perror");
        } else {
            lines.push(format!("fputs(\"{callee} failed\\n\", stderr);"));
            uses.extend(["fputs", "stderr"]);
        }
    }
    match *convention {
        Convention::Exit(status) => {
            lines.push(format!("exit({status});"));
            uses.extend(["exit", "EXIT_FAILURE"]);
        }
        Convention::Return { value, .. } => {
            for held in held_before(unit, site.function, place.statement, stored)? {
                let code = release(style, &held, held.before(place.statement))?;
                lines.extend(code.lines().map(str::to_owned));
                uses.extend(held.resource.releaser());
            }
            lines.push(format!("return {value};"));
        }
    }

    let test = match &place.certainty {
        Certainty::Always => style.is_null(target),
        Certainty::If(condition) => format!("{condition} && {}", style.is_null(target)),
    };
    let check = format!("if ({test}) {{\n\t{}\n}}", lines.join("\n\t"));
    let change = match (open_check, place.previous) {
        (Some(block), _) => style.append(unit.syntax, block, &lines.join("\n")),
        (None, Some(previous)) => style.after(unit.syntax, previous, &check),
        (None, None) => style.replace(unit.syntax, place.statement, &format!("{check}\n$")),
    };
    let title = format!("Check that {callee} gave `{target}` no NULL");
    site.finish(Draft { title, changes: vec![change], uses, helper: None })
}

/// The block of `if (p == NULL) { perror(…); }`, which notices the failure but goes on.
fn unfinished_check<'t>(
    unit: &Unit<'t>,
    statement: Node<'t>,
    target: Node<'t>,
) -> Option<Node<'t>> {
    let test = FailureTest::of_pointer(unit, statement.child_by_field_name("condition")?)?;
    let block = statement.child_by_field_name("consequence")?;
    let only_prints = parts(block).into_iter().all(|step| {
        step.kind() == "expression_statement"
            && parts(step).into_iter().all(|call| unit.call_to(&PRINTERS, call).is_some())
    });
    let is_check = test.is_true_on_failure && unit.syntax.is_same(test.subject, target);
    (is_check && only_prints && block.kind() == "compound_statement").then_some(block)
}
