//! `p = realloc(p, size)`, which loses the old block when it fails.

use flawlab_core::finding::Finding;

use super::edit::Edit;
use super::site::{Draft, Site};
use crate::analyzers::subject;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::{Assignment, Resource};
use crate::fix::code::bounds::LowerBounds;
use crate::fix::code::conditions::FailureTest;
use crate::fix::code::variables::Variable;
use crate::fix::proof::ownership::Ownership;
use crate::fix::refusal::Refusal;
use crate::syntax::{parts, spans_line};

/// The old block is lost at the call, but some analyzers say so where the failure is handled.
pub(super) fn at_fault<'t>(unit: &Unit<'t>, finding: &Finding) -> Option<Assignment<'t>> {
    let function = Site::function_of(unit, finding)?;
    Assignment::all_in(unit, function).into_iter().find(|stored| {
        let handler = stored.statement.and_then(|statement| {
            let next = parts(statement.parent()?)
                .into_iter()
                .skip_while(|&other| other != statement)
                .nth(1)?;
            let test = FailureTest::of_pointer(unit, next.child_by_field_name("condition")?)?;
            (test.is_true_on_failure && unit.syntax.is_same(test.subject, stored.target))
                .then_some(next)
        });
        stored.reallocates_itself(unit)
            && subject(finding).is_none_or(|name| {
                unit.syntax.mentions(stored.target, name)
                    || unit.text(stored.target).ends_with(name)
            })
            && handler
                .into_iter()
                .chain([stored.call.node])
                .any(|node| spans_line(node, finding.line))
    })
}

/// Frees the old block on a failure. The pointer still becomes NULL, so what follows is unchanged.
pub(super) fn edit(site: &Site<'_, '_>, finding: &Finding) -> Result<Edit, Refusal> {
    let Site { unit, style, function } = site;
    let stored = at_fault(unit, finding).ok_or(Refusal::UnknownShape)?;
    let statement = stored.statement.filter(|&statement| {
        statement.kind() == "expression_statement" && !unit.text(statement).contains('\n')
    });
    let statement = statement.ok_or(Refusal::UnknownShape)?;
    let variable = Variable::at(unit, stored.target).ok_or(Refusal::NotOwned)?;
    let held = Ownership::of(unit, variable, Resource::Memory)?;
    // After a failure, an alias could still use the old block.
    if !held.before(statement).is_owned() || !held.aliases.is_empty() {
        return Err(Refusal::NotOwned);
    }

    let (name, resized) = (variable.name, unit.fresh_name("resized", Some(*function)));
    let (text, call) = (unit.syntax.text, stored.call.node);
    let (before, after) = (
        &text[statement.start_byte()..call.start_byte()],
        &text[call.end_byte()..statement.end_byte()],
    );
    let (size, has_failed) = (stored.call.arguments[1], style.is_null(&resized));
    // With a size of 0, `realloc` may free the block itself and also return NULL.
    let (resizing, has_failed) = if LowerBounds::strict(unit).is_positive(size) {
        (format!("void *{resized} = {};", unit.text(call)), has_failed)
    } else {
        let (bytes, start) = (
            unit.fresh_name("new_size", Some(*function)),
            &text[call.start_byte()..size.start_byte()],
        );
        let resizing =
            format!("size_t {bytes} = {};\nvoid *{resized} = {start}{bytes});", unit.text(size));
        (resizing, format!("{has_failed} && {bytes} != 0"))
    };
    let code =
        format!("{resizing}\nif ({has_failed}) {{\n\tfree({name});\n}}\n{before}{resized}{after}");
    site.finish(Draft {
        title: format!("Do not lose `{name}` if realloc fails"),
        changes: vec![style.replace_with_block(unit.syntax, statement, &code)],
        uses: vec!["free"],
        helper: None,
    })
}
