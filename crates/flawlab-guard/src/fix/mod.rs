//! Repairs that need no model. An edit needs a proof that it is safe, and then the analyzers must
//! agree that it helps. What is not understood gets advice, and no edit.
//!
//! `code` reads the file, `proof` establishes facts about it, and `repairs` writes the edits.

mod code;
mod proof;
mod refusal;
mod repairs;

use std::ops::Range;

use flawlab_core::Cancel;
use flawlab_core::finding::{Family, Finding};
use serde::Serialize;

use self::code::Unit;
use self::repairs::{Edit, Repair};
use crate::analyzers::is_same_fault;
use crate::syntax::Syntax;
use crate::{Analysis, Analyzers, Context};

/// Mending one flaw can show the next, since analyzers leave a path at its first. An edit may take
/// this many more with it.
const MOST_FOLLOW_UPS: usize = 5;
/// Only this many findings in a file are told why they get no edit, so that a scan stays quick.
const MOST_EXPLAINED: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Fix {
    /// What was done, in a few words.
    pub title: String,
    /// Its line is in the text as it was before this fix.
    pub finding: Finding,
}

#[derive(Debug, Clone)]
pub struct Mended {
    pub text: String,
    /// Of that text.
    pub analysis: Analysis,
    pub fixes: Vec<Fix>,
}

pub struct Mender<'a> {
    pub analyzers: &'a Analyzers,
    pub context: &'a Context,
    pub cancel: &'a Cancel,
    /// Can refuse an edited text for reasons of its own.
    pub accepts: &'a (dyn Fn(&str) -> bool + Sync),
}

/// The titles of the edits that may mend `finding`. None has been tried.
pub fn suggestions(text: &str, context: &Context, finding: &Finding) -> Vec<String> {
    edits(text, context, finding).into_iter().map(|edit| edit.title).collect()
}

/// Says on each finding of a kind that can be repaired what to do about it, and why no edit is
/// offered if none is.
pub fn advise(text: &str, context: &Context, findings: &mut [Finding]) {
    let Some(syntax) = findings.first().and_then(|_| Syntax::parse(text, context.language)) else {
        return;
    };
    let unit = Unit::new(&syntax, context);
    for (number, finding) in findings.iter_mut().enumerate() {
        finding.advice = Repair::of(&unit, finding).map(|repair| {
            let is_explained = number < MOST_EXPLAINED && finding.file.is_none();
            match is_explained.then(|| repair.edits(&unit, finding)) {
                Some(Err(cause)) => {
                    format!("{} No edit is offered, as {cause}.", repair.advice(finding))
                }
                _ => repair.advice(finding),
            }
        });
    }
}

/// The safe edits for a finding, the neatest first.
fn edits(text: &str, context: &Context, finding: &Finding) -> Vec<Edit> {
    let Some(syntax) = Syntax::parse(text, context.language) else { return Vec::new() };
    let unit = Unit::new(&syntax, context);
    Repair::of(&unit, finding)
        .and_then(|repair| repair.edits(&unit, finding).ok())
        .unwrap_or_default()
}

/// A finding, and the bytes of its line as edits move them.
#[derive(Clone)]
struct Known<'a> {
    finding: &'a Finding,
    bytes: Range<usize>,
}

impl Mender<'_> {
    /// Takes `text` with its [analysis](Analyzers::check).
    pub fn mend_all(&self, text: &str, analysis: Analysis) -> Mended {
        let mut mended = Mended { text: text.to_owned(), analysis, fixes: Vec::new() };
        // One repair can clear the way for a finding before it, so a pass that mends is followed by another.
        let (mut at, mut mended_before) = (0, 0);
        while !self.cancel.is_cancelled() {
            if at >= mended.analysis.findings.len() {
                if mended.fixes.len() == mended_before {
                    break;
                }
                (at, mended_before) = (0, mended.fixes.len());
            } else if let Some(next) = self.mend_one(&mended.text, &mended.analysis, at) {
                mended.fixes.extend(next.fixes);
                (mended.text, mended.analysis) = (next.text, next.analysis);
            } else {
                at += 1;
            }
        }
        mended
    }

    /// `None` unless the result compiles, lacks finding number `target`, and has no new one.
    pub fn mend_one(&self, text: &str, analysis: &Analysis, target: usize) -> Option<Mended> {
        let finding = analysis.findings.get(target).filter(|_| analysis.errors.is_empty())?;
        let others = analysis.findings.iter().enumerate().filter(|&(at, _)| at != target);
        let others: Vec<_> = others
            .map(|(_, finding)| Known { finding, bytes: line_bytes(text, finding.line) })
            .collect();
        edits(text, self.context, finding).into_iter().find_map(|mut edit| {
            let (mut text, mut known, mut fixes, mut cause) =
                (text.to_owned(), others.clone(), Vec::new(), finding.clone());
            for _ in 0..=MOST_FOLLOW_UPS {
                known.iter_mut().for_each(|other| other.bytes = edit.moved(&other.bytes));
                text = Some(edit.apply(&text)).filter(|edited| (self.accepts)(edited))?;
                fixes.push(Fix { title: edit.title, finding: cause });
                let after = self.analyzers.check(&text, self.context, self.cancel);
                // A finding that is gone because its analyzer failed is not mended.
                let is_old = |name| {
                    analysis
                        .failures
                        .iter()
                        .any(|old| old.analyzer == name && name != finding.analyzer)
                };
                if !after.errors.is_empty()
                    || after.failures.iter().any(|new| !is_old(new.analyzer))
                {
                    return None;
                }
                let fresh = unknown(&after.findings, &text, known.clone());
                if fresh.is_empty() {
                    return Some(Mended { text, analysis: after, fixes });
                }
                let next = |found: &&Finding| {
                    Some((edits(&text, self.context, found).into_iter().next()?, (*found).clone()))
                };
                (edit, cause) = fresh.iter().find_map(next)?;
            }
            None
        })
    }
}

fn line_bytes(text: &str, line: u32) -> Range<usize> {
    let mut lines = text.split_inclusive('\n');
    let start = lines.by_ref().take(line.saturating_sub(1) as usize).map(str::len).sum();
    start..start + lines.next().map_or(0, |line| line.trim_end().len())
}

/// Those of `findings` that none of `known` accounts for. Each accounts for one: the same fault on
/// the same line, or else the same words, since an edit can move where a leak is reported.
fn unknown<'a>(findings: &'a [Finding], text: &str, mut known: Vec<Known<'_>>) -> Vec<&'a Finding> {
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
    for fits in [&in_place as &dyn Fn(&Finding, &Known<'_>) -> bool, &in_words] {
        fresh.retain(|found| {
            known.iter().position(|other| fits(found, other)).map(|at| known.remove(at)).is_none()
        });
    }
    fresh
}
