//! Making edits, and keeping those that the analyzers agree with.

use std::ops::Range;

use flawlab_core::Cancel;
use flawlab_core::finding::{Family, Finding};
use serde::Serialize;

use super::advice::edits;
use super::repairs::Edit;
use crate::analyzers::is_same_fault;
use crate::{Analysis, Analyzers, BuildContext};

/// Repairing one flaw can show the next, since analyzers leave a path at its first. An edit may take
/// this many more with it.
const MOST_FOLLOW_UPS: usize = 5;

/// One edit that was made.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Fix {
    /// What was done, in a few words.
    pub title: String,
    /// The finding that it repairs. Its line is in the text as it was before this fix.
    pub finding: Finding,
}

/// A text after its fixes.
#[derive(Debug, Clone)]
pub struct Fixed {
    pub text: String,
    /// The analysis of the fixed text.
    pub analysis: Analysis,
    pub fixes: Vec<Fix>,
}

/// Repairs findings with no model.
pub struct Fixer<'a> {
    pub analyzers: &'a Analyzers,
    pub context: &'a BuildContext,
    pub cancel: &'a Cancel,
    /// This lets the caller refuse an edited text, before any analyzer sees it.
    pub accepts: &'a (dyn Fn(&str) -> bool + Sync),
}

/// A finding, and the bytes of its line as edits move them.
#[derive(Clone)]
struct Known<'a> {
    finding: &'a Finding,
    bytes: Range<usize>,
}

impl Fixer<'_> {
    /// Repairs all that it can. `analysis` is what [`Analyzers::check`] gave for `text`.
    pub fn fix_all(&self, text: &str, analysis: Analysis) -> Fixed {
        let mut fixed = Fixed { text: text.to_owned(), analysis, fixes: Vec::new() };
        // One repair can clear the way for a finding before it, so a pass that repairs anything
        // is followed by another.
        let (mut at, mut count_before_pass) = (0, 0);
        while !self.cancel.is_cancelled() {
            if at >= fixed.analysis.findings.len() {
                if fixed.fixes.len() == count_before_pass {
                    break;
                }
                (at, count_before_pass) = (0, fixed.fixes.len());
            } else if let Some(next) = self.fix_one(&fixed.text, &fixed.analysis, at) {
                fixed.fixes.extend(next.fixes);
                (fixed.text, fixed.analysis) = (next.text, next.analysis);
            } else {
                at += 1;
            }
        }
        fixed
    }

    /// Repairs finding number `target`. It returns `None` unless the result compiles, lacks that
    /// finding, and has no new one.
    pub fn fix_one(&self, text: &str, analysis: &Analysis, target: usize) -> Option<Fixed> {
        let finding = analysis.findings.get(target).filter(|_| analysis.errors.is_empty())?;
        let others = analysis.findings.iter().enumerate().filter(|&(at, _)| at != target);
        let others: Vec<_> = others
            .map(|(_, finding)| Known { finding, bytes: line_bytes(text, finding.line) })
            .collect();
        let mut edits = edits(text, self.context, finding).into_iter();
        edits.find_map(|edit| self.try_edit(text, analysis, finding, others.clone(), edit))
    }

    /// Makes `edit` for `finding`, and then edits for the findings that it uncovers. `known` are the
    /// other findings of `before`.
    fn try_edit(
        &self,
        text: &str,
        before: &Analysis,
        finding: &Finding,
        mut known: Vec<Known<'_>>,
        mut edit: Edit,
    ) -> Option<Fixed> {
        // A finding that is gone because its analyzer failed is not repaired.
        let may_fail = |analyzer: &str| {
            analyzer != finding.analyzer
                && before.failures.iter().any(|old| old.analyzer == analyzer)
        };
        let (mut text, mut cause, mut fixes) = (text.to_owned(), finding.clone(), Vec::new());
        for _ in 0..=MOST_FOLLOW_UPS {
            for other in &mut known {
                other.bytes = edit.moved(&other.bytes);
            }
            text = edit.apply(&text);
            if !(self.accepts)(&text) {
                return None;
            }
            fixes.push(Fix { title: edit.title, finding: cause });
            let after = self.analyzers.check(&text, self.context, self.cancel);
            if !after.errors.is_empty() || after.failures.iter().any(|new| !may_fail(new.analyzer))
            {
                return None;
            }
            let uncovered = new_findings(&after.findings, &text, known.clone());
            if uncovered.is_empty() {
                return Some(Fixed { text, analysis: after, fixes });
            }
            (edit, cause) = uncovered.into_iter().find_map(|found| {
                Some((edits(&text, self.context, found).into_iter().next()?, found.clone()))
            })?;
        }
        None
    }
}

fn line_bytes(text: &str, line: u32) -> Range<usize> {
    let mut lines = text.split_inclusive('\n');
    let start = lines.by_ref().take(line.saturating_sub(1) as usize).map(str::len).sum();
    start..start + lines.next().map_or(0, |line| line.trim_end().len())
}

/// Those of `findings` that none of `known` accounts for. Each accounts for one: the same fault on
/// the same line, or else the same words, since an edit can move where a leak is reported.
fn new_findings<'a>(
    findings: &'a [Finding],
    text: &str,
    mut known: Vec<Known<'_>>,
) -> Vec<&'a Finding> {
    let in_place = |found: &Finding, known: &Known<'_>| {
        let line = line_bytes(text, found.line);
        let is_there = if found.file.is_some() {
            found.line == known.finding.line
        } else {
            line.start <= known.bytes.end && known.bytes.start <= line.end
        };
        is_there && is_same_fault(found, known.finding)
    };
    let in_words = |found: &Finding, known: &Known<'_>| {
        found.family() == Family::Leak && found.message == known.finding.message
    };
    let mut fresh: Vec<_> = findings.iter().collect();
    let mut take_known = |found: &Finding, fits: &dyn Fn(&Finding, &Known<'_>) -> bool| {
        let position = known.iter().position(|other| fits(found, other));
        position.map(|at| known.remove(at))
    };
    fresh.retain(|found| take_known(found, &in_place).is_none());
    fresh.retain(|found| take_known(found, &in_words).is_none());
    fresh
}
