//! What a finding is known by, wherever its line or its file moves.

use std::collections::HashMap;
use std::ops::Range;

use flawlab_core::finding::{Family, Finding, TraceStep};
use flawlab_core::seed::short_hash;
use flawlab_lang::{Source, is_name};
use serde::{Deserialize, Serialize};

use super::variables::Variables;
use crate::analyzers::subject;
use crate::spelling::is_string;
use crate::statements::Statements;

/// Several views of one finding. No edit that leaves the flaw alone changes them all. Baselines
/// store these, so a change in how one is computed needs a new format of baseline.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Identity {
    /// The file, from the project's root and with `/`.
    pub path: String,
    /// It is empty outside any function.
    pub function: String,
    /// A hash of the kind of flaw and of its statement.
    pub code: String,
    /// The same for just the call or the string that it points at, if it points at one.
    pub expression: String,
    /// A hash of the statement before it.
    pub before: String,
    /// A hash of the statement after it.
    pub after: String,
    /// A hash of the kind, and of its place in a function whose names are all replaced.
    pub shape: String,
    /// A hash of the kind and of its statement, with each variable known by its first use.
    pub outline: String,
    /// Where its data comes in, if an analyzer has traced that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Entrance>,
    /// The statement's words.
    #[serde(skip)]
    pub statement: String,
}

/// The place where a finding's untrusted data comes in.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Entrance {
    pub function: String,
    /// A hash of the function that reads the data and of the strings that it is given.
    pub reader: String,
    /// A hash of the statement.
    pub code: String,
}

/// The identity of each finding in the file that `path` names.
pub(super) fn identities(path: &str, source: Source<'_>, findings: &[Finding]) -> Vec<Identity> {
    if findings.is_empty() {
        return Vec::new();
    }
    let (statements, functions) = (Statements::of(source), source.functions());
    let token_at = |offset| statements.tokens.partition_point(|token| token.start < offset);
    let function_at = |token: usize| {
        let start = statements.tokens.get(token)?.start;
        functions.iter().find(|function| function.span.contains(&start))
    };
    let entrance = |step: &TraceStep| {
        let token = statements.token_at(step.line, step.column)?;
        let (position, function) = (statements.of_token(token)?, function_at(token));
        let head = function.and_then(|it| statements.of_token(token_at(it.span.start)));
        // A parameter has no reader, though its function's head looks like a call.
        let call = statements.call_around(token).filter(|_| head != Some(position));
        Some(Entrance {
            function: function.map(|function| function.name.to_string()).unwrap_or_default(),
            reader: short_hash(&call.map(|call| reader(&statements, call)).unwrap_or_default()),
            code: short_hash(&statements.spelt(position)),
        })
    };
    let mut shapes = HashMap::new();
    let identity = |finding: &Finding| {
        let token = statements.token_at(finding.line, finding.column);
        let position = token.and_then(|it| statements.of_token(it)).unwrap_or(statements.len());
        let (span, statement) = (statements.span(position), statements.spelt(position));
        let function = function_at(span.start);
        let name = function.map_or("", |function| &function.name);
        let whole = function.map_or(span.clone(), |function| {
            token_at(function.span.start)..token_at(function.span.end)
        });
        let first = statements.of_token(whole.start).unwrap_or(position);
        let (shape, variables) = shapes.entry(whole.clone()).or_insert_with(|| {
            (shape(&statements, whole.clone(), name), Variables::of(&statements, whole))
        });
        let kind = kind(finding);
        // A leak is reported wherever its pointer happens to go out of use.
        let leaked = subject(finding).filter(|_| finding.family() == Family::Leak);
        let expression = token.and_then(|token| statements.expression(token));
        let expression = expression.map(|span| Vec::from_iter(statements.words(span)).join(" "));
        let hash = |words: &str| short_hash(&format!("{kind} {}", leaked.unwrap_or(words)));
        let outline = match leaked {
            Some(pointer) => variables.known_as(pointer).to_owned(),
            None => variables.outline(&statements, position),
        };
        Identity {
            path: path.to_owned(),
            function: name.to_owned(),
            code: hash(&statement),
            expression: hash(expression.as_ref().unwrap_or(&statement)),
            before: neighbour(&statements, (0..position).rev()),
            after: neighbour(&statements, position + 1..statements.len()),
            shape: short_hash(&format!("{kind} {shape} {}", position.saturating_sub(first))),
            outline: short_hash(&format!("{kind} {outline}")),
            source: finding.trace.first().and_then(entrance),
            statement,
        }
    };
    findings.iter().map(identity).collect()
}

/// Gives each finding of a file its fingerprint. Copies in one function are told apart by number.
pub(super) fn add_fingerprints(source: Source<'_>, findings: &mut [Finding]) {
    let mut counts = HashMap::<_, u32>::new();
    for (identity, finding) in identities("", source, findings).into_iter().zip(findings) {
        let source = identity.source.map(|it| format!(" {} {}", it.reader, it.function));
        let source = source.unwrap_or_default();
        let hash = short_hash(&format!("{} {}{source}", identity.code, identity.function));
        let count = counts.entry(hash.clone()).or_default();
        *count += 1;
        finding.fingerprint = Some(format!("{hash}:{count}"));
    }
}

/// It names no analyzer where it can, since machines differ in which one reports a flaw first.
fn kind(finding: &Finding) -> String {
    match (finding.family(), finding.cwe) {
        (Family::Other, Some(cwe)) => cwe.to_string(),
        (Family::Other, None) => finding.rule.clone(),
        (family, _) => family.to_string(),
    }
}

/// The name and the strings of a call. Its other arguments, such as a buffer's size, do not change
/// where the data comes from.
fn reader(statements: &Statements<'_>, call: Range<usize>) -> String {
    let words = Vec::from_iter(statements.words(call));
    let name = words.iter().take_while(|word| *word != "(").last();
    let strings = words.iter().filter(|word| is_string(word));
    Vec::from_iter(name.into_iter().chain(strings).map(String::as_str)).join(" ")
}

/// A hash of the first of these statements that is more than a brace.
fn neighbour(statements: &Statements<'_>, candidates: impl Iterator<Item = usize>) -> String {
    let mut spelt = candidates.map(|at| statements.spelt(at));
    short_hash(&spelt.find(|words| words != "{" && words != "}").unwrap_or_default())
}

/// A hash of a function in which its own name and all names that it does not call are numbered.
fn shape(statements: &Statements<'_>, span: Range<usize>, own_name: &str) -> String {
    let (mut numbers, mut spelt) = (HashMap::new(), String::new());
    let mut words = statements.words(span).peekable();
    while let Some(word) = words.next() {
        let is_called = words.peek().is_some_and(|next| next == "(");
        if is_name(&word) && (!is_called || word == own_name) {
            let next = numbers.len();
            spelt += &format!("${} ", numbers.entry(word).or_insert(next));
        } else {
            spelt += &format!("{word} ");
        }
    }
    short_hash(&spelt)
}
