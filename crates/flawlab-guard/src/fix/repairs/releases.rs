//! Memory and files that are left behind on a way out of a function.

use flawlab_core::finding::Finding;
use tree_sitter::Node;

use super::edit::{Change, Edit};
use super::site::{Draft, Site};
use super::style::Style;
use crate::analyzers::subject;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::{Assignment, Resource};
use crate::fix::code::conditions::is_null;
use crate::fix::code::numbers::constant;
use crate::fix::code::types::{Layer, Type};
use crate::fix::code::variables::Variable;
use crate::fix::proof::closing::is_unnoticed;
use crate::fix::proof::contents::holds_no_blocks;
use crate::fix::proof::ownership::{Ownership, acquired};
use crate::fix::proof::state::State;
use crate::fix::refusal::Refusal;
use crate::syntax::{contains, first_line, last_line, parts, spans_line, within};

/// Releases the finding's resource on each way out where that is safe.
pub(super) fn edit(site: &Site<'_, '_>, finding: &Finding) -> Result<Edit, Refusal> {
    let unit = site.unit;
    let (variable, resource) = leaked(site, finding).ok_or(Refusal::UnknownShape)?;
    let releaser = resource.releaser().ok_or(Refusal::ClosingHasEffects)?;
    let held = Ownership::of(unit, variable, resource)?;
    let scope = variable.declaration.parent().filter(|scope| scope.kind() == "compound_statement");
    let scope = scope.ok_or(Refusal::UnknownShape)?;

    let exits = within(scope).filter(|node| node.kind() == "return_statement").chain([scope]);
    let (mut changes, mut refusal, mut repairs_finding) = (Vec::new(), None, false);
    for exit in exits.filter(|&exit| !held.leaving(exit).is_empty()) {
        let may_be_meant = last_line(exit) >= finding.line;
        match release_at(site, &held, exit) {
            Ok(change) => {
                changes.push(change);
                repairs_finding |= may_be_meant;
            }
            Err(cause) if exit != scope && spans_line(exit, finding.line) => return Err(cause),
            Err(cause) => refusal = refusal.or(may_be_meant.then_some(cause)),
        }
    }
    if !repairs_finding {
        return Err(refusal.unwrap_or(Refusal::UnknownShape));
    }
    let title = format!("Release `{}` with {releaser}", variable.name);
    site.finish(Draft { title, changes, uses: vec![releaser], helper: None })
}

fn leaked<'t>(site: &Site<'_, 't>, finding: &Finding) -> Option<(Variable<'t>, Resource)> {
    let unit = site.unit;
    let mut earlier = Assignment::all_in(unit, site.function);
    earlier.retain(|stored| first_line(stored.call.node) <= finding.line);
    let by_name = earlier.iter().rfind(|stored| Some(unit.text(stored.target)) == subject(finding));
    let by_origin = || {
        earlier
            .iter()
            .find(|stored| finding.origin.is_some_and(|line| spans_line(stored.call.node, line)))
    };
    let stored = by_name.or_else(by_origin)?;
    Some((Variable::at(unit, stored.target)?, acquired(unit, &stored.call)?))
}

/// The statement that releases it. Only `free` takes a NULL.
pub(super) fn release(
    style: &Style,
    held: &Ownership<'_>,
    state: State,
) -> Result<String, Refusal> {
    let (name, releaser) =
        (held.variable.name, held.resource.releaser().ok_or(Refusal::ClosingHasEffects)?);
    let is_open = match held.resource {
        _ if !state.may_be_null() => None,
        Resource::Memory => None,
        Resource::Descriptor { .. } => Some(format!("{name} >= 0")),
        _ => Some(style.is_not_null(name)),
    };
    let call = format!("{releaser}({name});");
    Ok(is_open.map_or(call.clone(), |is_open| format!("if ({is_open}) {{\n\t{call}\n}}")))
}

/// The change that releases it at `exit`, which is a `return` or the block that declares the
/// variable.
fn release_at<'t>(
    site: &Site<'_, 't>,
    held: &Ownership<'t>,
    exit: Node<'t>,
) -> Result<Change, Refusal> {
    let (Site { unit, style, function }, state) = (site, held.leaving(exit));
    if !state.is_owned() {
        return Err(Refusal::NotOwned);
    }
    is_unnoticed(unit, held, exit)?;
    holds_no_blocks(unit, held, exit)?;
    if unit.syntax.mentions(*function, "errno") && Some(*function) != unit.main() {
        return Err(Refusal::ChangesErrno);
    }
    let release = release(style, held, state)?;
    if exit.kind() != "return_statement" {
        // Past the end of an inner block, an alias could still use it.
        let outlives = |alias: &Variable<'_>| !contains(exit, alias.declaration);
        if exit.parent() != Some(*function) && held.aliases.iter().any(outlives) {
            return Err(Refusal::NotOwned);
        }
        return Ok(style.append(unit.syntax, exit, &release));
    }
    // An inner variable of the same name would be released in its place.
    if Variable::local(unit, held.variable.name, exit) != Some(held.variable) {
        return Err(Refusal::UnknownShape);
    }
    match parts(exit).pop().filter(|&value| !is_independent(unit, held, value)) {
        None => Ok(style.replace(unit.syntax, exit, &format!("{release}\n$"))),
        Some(value) => {
            let fits_initialiser =
                value.kind() != "comma_expression" && !unit.text(exit).contains('\n');
            let kind = returned_number(unit, *function)
                .filter(|_| fits_initialiser)
                .ok_or(Refusal::UnknownShape)?;
            let (value, name) = (unit.text(value), unit.fresh_name("result", Some(*function)));
            let code = format!("{kind} {name} = {value};\n{release}\nreturn {name};");
            Ok(style.replace_with_block(unit.syntax, exit, &code))
        }
    }
}

/// Whether the value is the same after the release as before it.
fn is_independent<'t>(unit: &Unit<'t>, held: &Ownership<'t>, value: Node<'t>) -> bool {
    let is_other_value = |name: Node<'t>| match Variable::at(unit, name) {
        Some(variable) => variable != held.variable && !held.aliases.contains(&variable),
        None => constant(unit, name).is_some() || unit.text(name).starts_with('E'),
    };
    is_null(unit, value)
        || within(value).all(|node| match node.kind() {
            "identifier" => is_other_value(node),
            "call_expression"
            | "assignment_expression"
            | "field_expression"
            | "pointer_expression"
            | "subscript_expression" => false,
            _ => true,
        })
}

/// The type that the function returns, if it is a plain number.
fn returned_number<'t>(unit: &Unit<'t>, function: Node<'t>) -> Option<&'t str> {
    let found = Type::declared(unit, function, function.child_by_field_name("declarator"))?;
    let is_number = matches!(found.base.kind(), "primitive_type" | "sized_type_specifier");
    let spelt = unit.syntax.field(function, "type")?;
    (found.layers == [Layer::Function] && is_number && unit.text(found.base) != "void")
        .then_some(spelt)
}
