//! What flawlab saw in a trial. These types are a stored format: add fields with defaults, and
//! rename nothing.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::reason::{Reason, ReasonCode};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    Old,
    Fixed,
    OldWithFixedFunction,
    FixedWithOldFunction,
    /// The fixed revision, with the oracle's control at the start of the function.
    Planted,
    /// The old revision under libFuzzer. What it finds is only a candidate.
    Search,
    /// The fixed revision with the old function, under libFuzzer.
    SearchWithOldFunction,
    /// The old revision, which records its calls and checks the arguments of its entries.
    Traced,
}

impl Variant {
    /// Whether it is built to be judged by the oracle.
    pub(crate) fn is_measured(self) -> bool {
        !matches!(self, Self::Search | Self::SearchWithOldFunction | Self::Traced)
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// Whose code a fault is in, not counting the system's libraries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Function,
    Project,
    Harness,
    /// The report has no stack.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: String,
    pub place: Place,
    /// From the faulting frame outwards.
    pub frames: Vec<Frame>,
}

impl Fault {
    /// Lines differ between revisions, and a loop or a recursion is stopped anywhere.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_anywhere = [crate::oracle::NO_PROGRESS, "stack-overflow"].contains(&&*self.kind);
        let [own, others] = [self, other].map(|it| it.frames.first().map(|frame| &frame.function));
        self.kind == other.kind && (is_anywhere || own == others)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.frames.first().filter(|frame| !frame.function.is_empty()) {
            Some(frame) => write!(out, "{} in {}", self.kind, frame.function),
            None => out.write_str(&self.kind),
        }
    }
}

/// How one run ended.
pub(crate) enum Seen {
    Quiet,
    Fired(Fault),
    /// Neither: it met a limit, or died with no report of this oracle.
    Broke(String),
}

/// The runs of one build on one input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub runs: u32,
    /// Those with the same fault as the first.
    pub fired: u32,
    pub quiet: u32,
    pub fault: Option<Fault>,
    /// Why a run was neither.
    pub trouble: Option<String>,
}

impl Tally {
    pub(crate) fn add(&mut self, seen: Seen) {
        self.runs += 1;
        match seen {
            Seen::Quiet => self.quiet += 1,
            Seen::Fired(fault) if self.fault.as_ref().is_none_or(|first| first.is_same(&fault)) => {
                self.fired += 1;
                self.fault.get_or_insert(fault);
            }
            Seen::Fired(other) => self.trouble = Some(format!("another fault, {other}")),
            Seen::Broke(why) => self.trouble = Some(why),
        }
    }

    pub fn always_fires(&self) -> Option<&Fault> {
        self.fault.as_ref().filter(|_| self.fired == self.runs)
    }

    pub fn is_always_quiet(&self) -> bool {
        self.runs > 0 && self.quiet == self.runs
    }

    pub fn is_steady(&self) -> bool {
        self.always_fires().is_some() || self.is_always_quiet()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Built {
    pub failure: Option<String>,
    /// The options that the compiler got for the harness and the function's file, and the harness's files.
    pub options: Vec<String>,
    /// For a correction: digests of the compiled code of each file that defines the function.
    pub digests: Vec<String>,
}

/// How a run came to the function from outside the project.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reach {
    pub entry: Option<String>,
    /// The documented and asserted conditions that were checked.
    pub conditions: Vec<String>,
    /// Why the fault does not count.
    pub objection: Option<Reason>,
}

impl Reach {
    pub(crate) fn refused(code: ReasonCode, text: String) -> Self {
        Self { objection: Some(Reason::new(code, text)), ..Self::default() }
    }
}

/// One input, and what each build made of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Probe {
    /// Its file in `inputs/`.
    pub input: String,
    pub old: Tally,
    pub fixed: Tally,
    /// It is traced only if it shows a fault.
    pub reach: Option<Reach>,
}

impl Probe {
    /// The fault that the fix removed, if this input shows one.
    pub fn shows(&self) -> Option<&Fault> {
        self.old.always_fires().filter(|_| self.fixed.is_always_quiet())
    }
}

impl Evidence {
    /// Of the old function: on all inputs where a correction needed that, else on the faulting one.
    pub fn widest_coverage(&self) -> Option<&Coverage> {
        self.attribution
            .coverage
            .get(&Variant::FixedWithOldFunction)
            .or(self.trigger.coverage.as_ref())
    }
}

/// By region, for one version of the function.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    pub entered: bool,
    /// The tokens that the fix changed and that were compiled, and how many of them ran.
    pub disputed: usize,
    pub disputed_run: usize,
    /// The function's lines, from 1, with disputed code that did not run.
    pub missed_lines: Vec<u32>,
    /// Its lines on which some code ran, and those on which some did not.
    pub lines_run: Vec<u32>,
    pub lines_not_run: Vec<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Searched {
    pub seconds: f64,
    /// The faulting inputs that it found, of which the fixed revision may fail too.
    pub found: usize,
    pub executions: u64,
    /// The inputs that did something that no earlier one did.
    pub new_inputs: u64,
    /// It ended early, having found only faults that do not count.
    pub is_abandoned: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trigger {
    pub isolation: String,
    pub compiler: String,
    /// Why the oracle failed its controls.
    pub dead_oracle: Option<String>,
    pub builds: BTreeMap<Variant, Built>,
    pub search: Option<Searched>,
    pub probes: Vec<Probe>,
    /// Of the old revision: on the witness if there is one, else on all inputs.
    pub coverage: Option<Coverage>,
    /// The same on all inputs.
    pub listed_coverage: Option<Coverage>,
    /// The input that shows the most.
    pub witness: Option<String>,
    /// The sandbox did not allow turning that off, so a sanitizer may have failed to start.
    pub has_random_addresses: bool,
    pub out_of_time: bool,
    /// Of the whole trial.
    pub seconds: f64,
}

impl Trigger {
    /// The input that tells the revisions apart by a fault outside the harness. Format 1 names
    /// none, and took the first.
    pub fn witness(&self) -> Option<(&Probe, &Fault)> {
        let is_chosen = |probe: &&Probe| self.witness.as_ref().is_none_or(|it| *it == probe.input);
        let probes = self.probes.iter().filter(is_chosen);
        let mut shown = probes.filter_map(|probe| Some((probe, probe.shows()?)));
        shown.find(|(_, fault)| fault.place != Place::Harness)
    }

    pub fn reach(&self) -> Option<&Reach> {
        self.witness()?.0.reach.as_ref()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attribution {
    pub builds: BTreeMap<Variant, Built>,
    /// On the witness.
    pub runs: BTreeMap<Variant, Tally>,
    pub coverage: BTreeMap<Variant, Coverage>,
    /// flawlab's search for a difference that the function makes.
    pub search: Option<Searched>,
    /// The rest is gathered only for a correction. These inputs disturb the fixed revision only
    /// when it has the old function.
    pub disturbing: Vec<String>,
    /// What the explanation quotes of the fix, outside the function.
    pub quoted: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub trigger: Trigger,
    pub attribution: Attribution,
}
