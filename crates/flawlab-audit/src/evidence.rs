//! What flawlab saw in an experiment. These types are a stored format: add fields with defaults,
//! and keep the stored name of whatever is renamed.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::reason::{Reason, ReasonCode};

/// The kind of fault that a hang is.
pub(crate) const NO_PROGRESS: &str = "no progress";

/// Which source is built, and with what instrumentation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BuildKind {
    Old,
    Fixed,
    /// The old revision, with only the audited function taken from the fixed one.
    OldWithFixedFunction,
    /// The fixed revision, with only the audited function taken from the old one.
    FixedWithOldFunction,
    /// The fixed revision, with a fault planted at the start of the function. The oracle must find it.
    #[serde(rename = "planted")]
    PositiveControl,
    /// The old revision under libFuzzer. What it finds is only a candidate.
    #[serde(rename = "search")]
    Fuzz,
    /// The fixed revision with the old function, under libFuzzer.
    #[serde(rename = "search_with_old_function")]
    FuzzWithOldFunction,
    /// The old revision, which records its calls and checks the arguments of its entries.
    Traced,
}

impl BuildKind {
    /// Whether it is built to be judged by the oracle.
    pub(crate) fn is_measured(self) -> bool {
        !matches!(self, Self::Fuzz | Self::FuzzWithOldFunction | Self::Traced)
    }
}

impl fmt::Display for BuildKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// One frame of the stack in an oracle's report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StackFrame {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// Whose code a fault is in, not counting the system's libraries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultLocation {
    Function,
    Project,
    Harness,
    /// The report has no stack.
    Unknown,
}

/// A fault that an oracle reported.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// The oracle's name for it, such as `heap-buffer-overflow`.
    pub kind: String,
    pub place: FaultLocation,
    /// The stack, from the faulting frame outwards.
    pub frames: Vec<StackFrame>,
}

impl Fault {
    /// Whether both have one kind and one faulting function. Lines differ between revisions, and a
    /// loop or a recursion is stopped in any function.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_anywhere = [NO_PROGRESS, "stack-overflow"].contains(&&*self.kind);
        self.kind == other.kind && (is_anywhere || self.function() == other.function())
    }

    fn function(&self) -> Option<&str> {
        self.frames.first().map(|frame| frame.function.as_str())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.function().filter(|function| !function.is_empty()) {
            Some(function) => write!(out, "{} in {function}", self.kind),
            None => out.write_str(&self.kind),
        }
    }
}

/// How one run ended.
pub(crate) enum RunResult {
    /// The oracle reported nothing, and the program ended normally.
    Quiet,
    Fired(Fault),
    /// It met a limit, or died with no report of this oracle. The text says how.
    Failed(String),
}

/// The runs of one build on one input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunCounts {
    pub runs: u32,
    /// How many runs had the same fault as the first that had one.
    pub fired: u32,
    pub quiet: u32,
    pub fault: Option<Fault>,
    /// Why a run was neither quiet nor the same fault.
    #[serde(rename = "trouble")]
    pub failure: Option<String>,
}

impl RunCounts {
    pub(crate) fn add(&mut self, result: RunResult) {
        self.runs += 1;
        match result {
            RunResult::Quiet => self.quiet += 1,
            RunResult::Fired(fault)
                if self.fault.as_ref().is_none_or(|first| first.is_same(&fault)) =>
            {
                self.fired += 1;
                self.fault.get_or_insert(fault);
            }
            RunResult::Fired(other) => self.failure = Some(format!("another fault, {other}")),
            RunResult::Failed(why) => self.failure = Some(why),
        }
    }

    /// The fault, if every run had it.
    pub fn always_fires(&self) -> Option<&Fault> {
        self.fault.as_ref().filter(|_| self.fired == self.runs)
    }

    pub fn is_always_quiet(&self) -> bool {
        self.runs > 0 && self.quiet == self.runs
    }

    /// Whether every run ended in the same way.
    pub fn is_steady(&self) -> bool {
        self.always_fires().is_some() || self.is_always_quiet()
    }
}

/// How one build went.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildRecord {
    pub failure: Option<String>,
    /// The options that the compiler got for the harness and the function's file, and the harness's files.
    pub options: Vec<String>,
    /// The digests of the compiled code of each file that defines the function. Only a correction
    /// needs them.
    pub digests: Vec<String>,
}

/// How a run came to the function from outside the project.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reachability {
    pub entry: Option<String>,
    /// The documented and asserted conditions that were checked.
    pub conditions: Vec<String>,
    /// Why the fault does not count.
    pub objection: Option<Reason>,
}

impl Reachability {
    pub(crate) fn refused(code: ReasonCode, text: String) -> Self {
        Self { objection: Some(Reason::new(code, text)), ..Self::default() }
    }
}

/// One input, and what each build made of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InputResult {
    /// The name of its file in `inputs/`.
    pub input: String,
    pub old: RunCounts,
    pub fixed: RunCounts,
    /// How the input reached the function. It is traced only if the fix removed its fault.
    pub reach: Option<Reachability>,
}

impl InputResult {
    /// The fault that the fix removed, if this input shows one.
    pub fn fault_removed_by_fix(&self) -> Option<&Fault> {
        self.old.always_fires().filter(|_| self.fixed.is_always_quiet())
    }
}

/// Which regions of one version of the function ran.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    pub entered: bool,
    /// How many compiled tokens the fix changed.
    pub disputed: usize,
    /// How many of those ran.
    pub disputed_run: usize,
    /// The function's lines, from 1, with disputed code that did not run.
    pub missed_lines: Vec<u32>,
    /// Its lines on which some code ran.
    pub lines_run: Vec<u32>,
    /// Its lines on which some code did not run.
    pub lines_not_run: Vec<u32>,
}

/// How a search with libFuzzer went.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FuzzStats {
    pub seconds: f64,
    /// How many faulting inputs it found. The fixed revision may fail on them too.
    pub found: usize,
    pub executions: u64,
    /// How many inputs did something that no earlier one did.
    pub new_inputs: u64,
    /// Whether it ended early, having found only faults that do not count.
    pub is_abandoned: bool,
}

/// The evidence on whether some input makes the old revision fault, and not the fixed one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trigger {
    pub isolation: String,
    pub compiler: String,
    /// Why the oracle failed its controls.
    #[serde(rename = "dead_oracle")]
    pub oracle_failure: Option<String>,
    pub builds: BTreeMap<BuildKind, BuildRecord>,
    pub search: Option<FuzzStats>,
    #[serde(rename = "probes")]
    pub results: Vec<InputResult>,
    /// The coverage of the old revision: on the witness if there is one, and else on all inputs.
    pub coverage: Option<Coverage>,
    /// The coverage of the old revision on all inputs.
    pub listed_coverage: Option<Coverage>,
    /// The name of the input that shows the most.
    pub witness: Option<String>,
    /// Whether the sandbox did not allow turning ASLR off, so that a sanitizer may have failed to
    /// start.
    pub has_random_addresses: bool,
    pub out_of_time: bool,
    /// How long the whole experiment took.
    pub seconds: f64,
}

impl Trigger {
    /// The input that tells the revisions apart by a fault outside the harness. Format 1 names
    /// none, and took the first.
    pub fn witness(&self) -> Option<(&InputResult, &Fault)> {
        let is_chosen =
            |result: &&InputResult| self.witness.as_ref().is_none_or(|name| *name == result.input);
        let results = self.results.iter().filter(is_chosen);
        let mut shown = results.filter_map(|result| Some((result, result.fault_removed_by_fix()?)));
        shown.find(|(_, fault)| fault.place != FaultLocation::Harness)
    }

    pub fn reach(&self) -> Option<&Reachability> {
        let (result, _) = self.witness()?;
        result.reach.as_ref()
    }
}

/// The evidence on whether a fault is the audited function's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attribution {
    pub builds: BTreeMap<BuildKind, BuildRecord>,
    /// The runs of each build on the witness.
    pub runs: BTreeMap<BuildKind, RunCounts>,
    /// Why the swaps do not count, although the fault follows the function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    pub coverage: BTreeMap<BuildKind, Coverage>,
    /// flawlab's search for a difference that the function makes.
    pub search: Option<FuzzStats>,
    /// The inputs that fault in the fixed revision only when it has the old function. This and the next
    /// field are gathered only for a correction.
    #[serde(rename = "disturbing")]
    pub differing_inputs: Vec<String>,
    /// What the explanation quotes of the fix, outside the function.
    pub quoted: Option<String>,
}

/// All that one experiment found.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub trigger: Trigger,
    pub attribution: Attribution,
}

impl Evidence {
    /// The coverage of the old function: on all inputs where a correction needed that, and else on
    /// the faulting one.
    pub fn widest_coverage(&self) -> Option<&Coverage> {
        self.attribution
            .coverage
            .get(&BuildKind::FixedWithOldFunction)
            .or(self.trigger.coverage.as_ref())
    }
}
