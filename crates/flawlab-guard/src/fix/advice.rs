//! What can be done about a finding, before any edit is tried.

use flawlab_core::finding::Finding;

use super::code::Unit;
use super::repairs::{Edit, Repair};
use crate::BuildContext;
use crate::syntax::Syntax;

/// Only this many findings in a file are told why they get no edit, so that a scan stays quick.
const MOST_EXPLAINED: usize = 100;

/// The titles of the edits that may repair `finding`. None has been tried.
pub fn suggestions(text: &str, context: &BuildContext, finding: &Finding) -> Vec<String> {
    edits(text, context, finding).into_iter().map(|edit| edit.title).collect()
}

/// Says on each finding of a kind that can be repaired what to do about it, and why no edit is
/// offered if none is.
pub fn advise(text: &str, context: &BuildContext, findings: &mut [Finding]) {
    if findings.is_empty() || context.is_python {
        return;
    }
    let Some(syntax) = Syntax::parse(text, context.dialect) else { return };
    let unit = Unit::new(&syntax, context);
    for (number, finding) in findings.iter_mut().enumerate() {
        let advice = Repair::of(&unit, finding).map(|repair| {
            let is_explained = number < MOST_EXPLAINED && finding.file.is_none();
            let advice = repair.advice(finding);
            if is_explained && let Err(cause) = repair.edits(&unit, finding) {
                format!("{advice} No edit is offered, as {cause}.")
            } else {
                advice
            }
        });
        finding.advice = advice.or(finding.advice.take());
    }
}

/// The safe edits for a finding, the neatest first.
pub(super) fn edits(text: &str, context: &BuildContext, finding: &Finding) -> Vec<Edit> {
    if context.is_python {
        return Vec::new();
    }
    let Some(syntax) = Syntax::parse(text, context.dialect) else { return Vec::new() };
    let unit = Unit::new(&syntax, context);
    Repair::of(&unit, finding)
        .and_then(|repair| repair.edits(&unit, finding).ok())
        .unwrap_or_default()
}
