//! The answer readers, through `read_text`.
#![cfg(test)]

mod any_text;
mod description;
mod lines;
mod prose;
mod real_data;
mod reasoning;
mod severity;
mod verdict;

use std::fmt::Debug;

use flawlab_core::{Answer, Outcome, Task};

/// The tasks whose readers are tested here: those of a verdict, a severity, lines and a description.
const READ_TASKS: [Task; 4] = [Task::Detect, Task::Assess, Task::Locate, Task::Describe];

/// The answer's value, or its outcome when there is none.
fn value<T>(answer: Answer, pick: impl Fn(Answer) -> Option<T>) -> Result<T, Outcome> {
    let outcome = answer.outcome;
    assert_eq!(answer.reason.is_none(), outcome == Outcome::Answered, "{answer:?}");
    let value = pick(answer);
    assert_eq!(value.is_some(), outcome == Outcome::Answered);
    value.ok_or(outcome)
}

/// Asserts that every text reads as `expected`, and lists all that do not.
#[track_caller]
fn check<T: PartialEq + Debug>(read: impl Fn(&str) -> T, expected: T, texts: &[&str]) {
    let wrong: Vec<String> = texts
        .iter()
        .map(|text| (text, read(text)))
        .filter(|(_, got)| *got != expected)
        .map(|(text, got)| format!("{text:?} gave {got:?}"))
        .collect();
    assert!(wrong.is_empty(), "expected {expected:?}, but\n{}", wrong.join("\n"));
}
