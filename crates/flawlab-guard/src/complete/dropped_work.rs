//! Whether a repair still does the work of the code that it repairs.
//!
//! Deleting a flawed statement silences every analyzer. So a statement that did work may go only
//! if new statements work on its variables in its place.

use std::collections::BTreeSet;

use super::liveness::Listing;
use super::statements::Statement;

/// A new statement, such as a call to `memcpy`, may stand for this many old ones.
const MOST_REPLACED: usize = 4;

/// A statement of `earlier` whose work `repaired` has dropped. A text that did not compile may have
/// to be rewritten, so then it is enough that something has taken the place of what is gone.
pub(super) fn dropped_statement(
    earlier: &Listing,
    repaired: &Listing,
    did_compile: bool,
) -> Option<String> {
    let (old, mut new) = (Statement::working(earlier), Statement::working(repaired));
    let is_new = |name: &str| earlier.functions.iter().all(|function| function.name != name);
    let is_called = |name: &str| {
        name == "main"
            || repaired.live_tokens(0..usize::MAX).filter(|token| *token == name).count() > 1
    };
    new.retain(|statement| !is_new(statement.function) || is_called(statement.function));

    // A function that was missing is not supplied by one that ignores its arguments.
    let is_placeholder = |name: &str| {
        let mut bodies = repaired.functions.iter().filter(|function| function.name == name);
        let is_idle = |bytes| !repaired.live_tokens(bytes).any(|token| token == "if");
        is_new(name)
            && bodies.any(|function| is_idle(function.span.clone()))
            && new.iter().all(|statement| statement.function != name)
    };
    if let Some(call) =
        old.iter().find(|old| old.variables().next().is_some() && old.calls().any(is_placeholder))
    {
        return Some(call.quoted());
    }

    let added = Statement::lacking(&new, &old);
    let worked_on: BTreeSet<_> = added.iter().flat_map(|statement| statement.variables()).collect();
    let mut unaccounted = Vec::new();
    for statement in Statement::lacking(&old, &new) {
        let function =
            repaired.functions.iter().filter(|function| function.name == statement.function);
        let in_scope: BTreeSet<_> =
            function.flat_map(|function| repaired.live_tokens(function.span.clone())).collect();
        let remaining: BTreeSet<_> =
            statement.variables().filter(|name| in_scope.contains(name)).collect();
        // Whatever used a variable that is gone answers for it.
        let was_temporary = statement.plain_target().is_some_and(|name| !in_scope.contains(name));
        if was_temporary || (!did_compile && statement.variables().next().is_none()) {
            continue;
        }
        // One variable is not enough of a copy: `to[0] = 0` does not do what `strcpy(to, from)` did.
        let is_replaced = remaining.intersection(&worked_on).count() >= remaining.len().min(2)
            && (!statement.calculates() || added.iter().any(|new| new.transforms()));
        if remaining.is_empty() || !did_compile {
            unaccounted.push(statement);
        } else if !is_replaced {
            return Some(statement.quoted());
        }
    }
    (unaccounted.len() > MOST_REPLACED * added.len()).then(|| unaccounted[0].quoted())
}
