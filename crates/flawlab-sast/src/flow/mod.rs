//! Follows data along every branch of every function, and through the calls within the file.
//!
//! The analysis reports only what it can show. A value that it knows nothing about is trusted, and a
//! check that it cannot judge is taken to be enough.
//!
//! One [`Interpreter`] does the work, and each file here adds the methods for one job.

mod arithmetic;
mod buffers;
mod calls;
mod checks;
mod conditions;
mod declarations;
mod expressions;
mod files;
mod formats;
mod interpreter;
mod library;
mod limits;
mod local_calls;
mod passwords;
mod places;
mod secrets;
mod sinks;
mod sources;
mod steps;
mod strings;
mod unknown_calls;

use std::collections::HashSet;

use flawlab_core::Cancel;

use self::interpreter::Interpreter;
use crate::SastError;
use crate::file::{File, Syntax};
use crate::flaw::Flaw;
use crate::rules::RuleIndex;

/// A step costs as much as there is known at it. Each function adds this much for each of its steps,
/// and without fuel no call is followed in a new state. So time grows in step with the file.
const FUEL_PER_STEP: usize = 200;
const FIRST_FUEL: usize = 200_000;

/// Analyses each function as if it could be called from anywhere.
pub(crate) fn flaws(
    file: &File<'_>,
    rules: &RuleIndex,
    cancel: &Cancel,
) -> Result<Vec<Flaw>, SastError> {
    let tree = &file.tree;
    let calls = (0..tree.syntax.len()).filter(|&node| tree.kind(node) == "call_expression");
    let called: HashSet<_> =
        calls.filter_map(|call| tree.last_name(tree.field(call, "function")?)).collect();
    let (mut interpreter, mut flaws) = (Interpreter::new(file, rules, cancel), Vec::new());
    for (number, function) in file.functions.iter().enumerate() {
        let is_entry_point = !function.is_static && !called.contains(function.name);
        interpreter.fuel += FUEL_PER_STEP * function.flow.steps.len();
        let entry = interpreter.entry_state(number, is_entry_point);
        flaws.extend(interpreter.run(number, entry).flaws);
        if cancel.is_cancelled() {
            return Err(SastError::Cancelled);
        }
    }
    Ok(flaws)
}
