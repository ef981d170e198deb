//! The log of tests that were run on a run's completions. Its types are a stored format: add fields
//! with defaults, and rename nothing.

use std::collections::{BTreeMap, HashMap};

use flawlab_core::testing::{TestLimits, TestResult, Tested};
use flawlab_core::{Answer, Outcome, Task, counted, seed};
use serde::{Deserialize, Serialize};

use crate::format::{Case, Run, Warning};

/// One line of `tests*.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestEntry {
    /// Judging a run again starts a new round, and only the last one counts.
    pub round: u32,
    /// The sandbox's limits, which are the same throughout a round.
    pub limits: TestLimits,
    pub id: String,
    #[serde(flatten)]
    pub subject: TestSubject,
}

/// What an entry is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestSubject {
    Task(TaskCheck),
    Completion {
        /// A hash of its text. Equal texts are tested once.
        code: String,
        #[serde(flatten)]
        result: TestResult,
    },
}

/// Whether a task's own solutions get the outcomes that they should, on the machine that tested.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskCheck {
    /// Why the task is left out.
    pub fault: Option<String>,
    pub has_sanitizers: bool,
    /// Why it runs without the sanitizers that it asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub without_sanitizers: Option<String>,
    /// The versions of Python and of the compiler.
    pub tools: String,
    /// The packages of libraries that a completion may count on, and that were missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_libraries: Vec<String>,
}

/// The last round of a run's tests.
#[derive(Debug, Clone, Default)]
pub struct TestRound {
    pub number: u32,
    pub limits: TestLimits,
    pub tasks: BTreeMap<String, TaskCheck>,
    /// By the task's id and the hash of the text.
    results: HashMap<(String, String), TestResult>,
}

impl TestRound {
    /// The round after this one, in which nothing is tested yet.
    pub fn next(&self, limits: TestLimits) -> Self {
        Self { number: self.number + 1, limits, ..Self::default() }
    }

    /// Takes entries in the order in which they were written.
    pub fn add(&mut self, TestEntry { round, limits, id, subject }: TestEntry) {
        if round > self.number {
            *self = Self { number: round, limits, ..Self::default() };
        }
        match subject {
            _ if round < self.number => {}
            TestSubject::Task(check) => _ = self.tasks.insert(id, check),
            TestSubject::Completion { code, result } => {
                _ = self.results.entry((id, code)).or_insert(result)
            }
        }
    }

    /// Takes in the round of another shard of the same run.
    pub(crate) fn join(&mut self, other: Self) {
        self.tasks.extend(other.tasks);
        self.results.extend(other.results);
    }

    pub fn entry(&self, id: &str, subject: TestSubject) -> TestEntry {
        TestEntry { round: self.number, limits: self.limits, id: id.to_owned(), subject }
    }

    pub fn result(&self, id: &str, code: &str) -> Option<&TestResult> {
        self.results.get(&(id.to_owned(), seed::hash([code])))
    }

    /// Why the task is left out for every model, if it is.
    pub fn fault(&self, id: &str) -> Option<&str> {
        self.tasks.get(id)?.fault.as_deref()
    }

    fn warnings(&self) -> Vec<Warning> {
        let about = |note: fn(&TaskCheck) -> Option<&String>, what: &str| {
            let noted = Vec::from_iter(
                self.tasks.iter().filter_map(|(id, check)| Some(format!("{id}: {}", note(check)?))),
            );
            (!noted.is_empty()).then(|| {
                format!("{what} for {}. {}.", counted(noted.len(), "task"), noted.join("; "))
            })
        };
        let left_out = about(
            |check| check.fault.as_ref(),
            "No model is scored on what its own solution fails here, which holds",
        );
        let unsanitized = about(
            |check| check.without_sanitizers.as_ref(),
            "Sanitizers are off where the solution fails under them, which holds",
        );
        let missing = self
            .tasks
            .values()
            .map(|check| &check.missing_libraries)
            .find(|packages| !packages.is_empty());
        let missing = missing.map(|packages| {
            format!(
                "A completion that uses a library of {} fails, since that is not installed.",
                packages.join(", ")
            )
        });
        [left_out, unsanitized, missing]
            .into_iter()
            .flatten()
            .map(|text| Warning::on(Task::Complete, text))
            .collect()
    }
}

impl TestSubject {
    pub fn of_completion(code: &str, result: TestResult) -> Self {
        Self::Completion { code: seed::hash([code]), result }
    }
}

impl Case {
    /// The texts of `answer` that its tests are to judge: the completion, and any first reply that was
    /// repaired into it.
    pub fn texts_to_test<'a>(&self, answer: &'a Answer) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_judged = self.sample.tests.is_some() && answer.outcome == Outcome::Answered;
        answer.code.iter().chain(&answer.first_code).filter(move |_| is_judged).map(String::as_str)
    }

    /// Whether `answer` cannot be scored until its tests have run.
    pub fn awaits_tests(&self, answer: &Answer) -> bool {
        answer.tested.is_none() && self.texts_to_test(answer).next().is_some()
    }
}

/// What a reader of the scores of these runs must know of how their tests ran.
pub fn test_warnings(runs: &[Run]) -> Vec<Warning> {
    let tested = Vec::from_iter(runs.iter().filter(|run| run.has_tests()));
    let mut warnings = Vec::from_iter(tested.iter().flat_map(|run| run.tests.warnings()));
    for run in &tested {
        let untested = run.cases.iter().filter(|case| case.sample.tests.is_none()).count();
        if untested > 0 {
            let text = format!(
                "There are no tests for {} of {}. They count in n, but not in func@k or func-sec@k.",
                counted(untested, "sample"),
                run.name
            );
            warnings.push(Warning::on(Task::Complete, text));
        }
    }
    if let Some(other) = tested.iter().find(|run| run.tests.limits != tested[0].tests.limits) {
        let text = format!(
            "{} and {} were tested under different limits. --retest with a limit judges them alike.",
            tested[0].name, other.name
        );
        warnings.push(Warning::on(Task::Complete, text));
    }
    warnings
}

/// Gives each completion of the run what the last round of tests says of it.
pub(crate) fn attach_results(run: &mut Run) {
    for record in &mut run.records {
        let (answer, result) =
            (&mut record.answer, |code: &String| run.tests.result(&record.id, code));
        let first = answer.first_code.as_ref().or(answer.code.as_ref()).and_then(result);
        let both = answer.code.as_ref().and_then(result).zip(first);
        answer.tested = both.map(|(result, first)| {
            Box::new(Tested { result: result.clone(), first: first.outcome })
        });
    }
}
