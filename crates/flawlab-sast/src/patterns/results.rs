//! Results that are ignored although going on after a failure is unsafe.

use crate::file::{File, Syntax};
use crate::flaw::{Flaw, FlawKind};
use crate::rules::RuleIndex;

/// A cast to `void` says that the result is ignored on purpose, and is not reported.
pub(super) fn flaws(file: &File<'_>, rules: &RuleIndex) -> Vec<Flaw> {
    let tree = &file.tree;
    let ignored = |call: usize| {
        let name = file.macros.alias(tree.last_name(tree.field(call, "function")?)?);
        let cwe = rules.results.all(name).find_map(|rule| rule.must_test)?;
        let is_discarded = tree.kind(tree.parent(call)) == "expression_statement";
        (is_discarded && !file.defines(name)).then(|| Flaw {
            start: file.start(call),
            kind: FlawKind::IgnoredResult { cwe },
            message: format!(
                "the result of `{name}` is ignored, so the program goes on if it fails"
            ),
            taint: None,
        })
    };
    (0..tree.syntax.len())
        .filter(|&node| tree.kind(node) == "call_expression")
        .filter_map(ignored)
        .collect()
}
