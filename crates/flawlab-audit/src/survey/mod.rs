//! Which of a project's programs reach the function, with what arguments and on which samples.
//!
//! A survey only guides the controllers. It is no evidence, and decides nothing.

mod outputs;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub(crate) use self::outputs::WrittenSample;
use crate::error::{AuditError, Result};
use crate::exec::{Build, Executor, Footprint, PlanRunner, Trial};
use crate::plan::{Plan, Route};
use crate::programs::{Callers, Program, ProgramKind, SampleFile, file_endings, options};
use crate::source::CaseSource;
use crate::source::project::Project;

const MOST_PROGRAMS: usize = 24;
/// Only this many programs get all samples, and a search for their options.
const MOST_EXPLORED: usize = 6;
/// Every program is tried on this many samples, which are of as many formats as there are.
const FIRST_SAMPLES: usize = 8;
const MOST_SEEDS: usize = 8;
const MOST_ADDED_OPTIONS: usize = 4;
/// The longest that one batch of runs may take.
const BATCH: Duration = Duration::from_secs(5);
const OUTPUT: &str = "/tmp/output";
/// These two get the ending of the sample.
const NAMED_INPUT: &str = "@@.";
const NAMED_OUTPUT: &str = "/tmp/output.";

/// The usual ways to give a program a file. It is also on stdin.
fn usual_arguments() -> [Vec<String>; 6] {
    let forms: [&[&str]; 6] = [
        &[NAMED_INPUT],
        &[NAMED_INPUT, NAMED_OUTPUT],
        &[],
        &["-i", NAMED_INPUT, "-o", NAMED_OUTPUT],
        &["--input", NAMED_INPUT, "--output", NAMED_OUTPUT],
        &[NAMED_INPUT, NAMED_INPUT],
    ];
    forms.map(|words| words.iter().map(|word| (*word).into()).collect())
}

/// What a survey found. This is a stored format.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Survey {
    pub format: u32,
    /// Why no program could be built.
    pub failure: Option<String>,
    /// Both ends of that build's log.
    pub log: Option<String>,
    pub seconds: f64,
    /// The best way to run each program, the nearest to the function first.
    pub invocations: Vec<Invocation>,
    /// The samples that the programs wrote, where no other led into the function.
    pub written: Vec<WrittenSample>,
}

/// A way to run one of the project's programs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Invocation {
    pub program: String,
    pub kind: ProgramKind,
    pub arguments: Vec<String>,
    /// The paths of the samples that came furthest, in the fixed revision.
    pub samples: Vec<String>,
    pub enters_function: bool,
    /// Whether it is quick, and read its input or ran other code on other input.
    pub reads_input: bool,
}

/// How near a run came. The fields are in the order of their weight.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    faults_after_entering: bool,
    edges_in_function: usize,
    /// A search gets nowhere with a program whose every run is slow.
    is_quick: bool,
    /// It is higher, the fewer calls lie between the function and the nearest one that ran.
    nearness: usize,
    has_read_input: bool,
    edges: usize,
}

impl Score {
    fn of(footprint: &Footprint, callers: &Callers<'_>) -> Self {
        let (has_read_input, is_quick) = (footprint.has_read_input, !footprint.is_slow);
        let mut score = Self { has_read_input, is_quick, ..Self::default() };
        for (name, edges) in &footprint.edges {
            score.edges += edges;
            let Some(distance) = callers.distance(name) else { continue };
            score.nearness = score.nearness.max(usize::MAX - distance);
            if distance == 0 {
                score.edges_in_function += edges;
            }
        }
        score.faults_after_entering = footprint.has_faulted && score.edges_in_function > 0;
        score
    }

    /// An option that only runs more code may well lead away from the function.
    fn is_nearer_than(self, other: Self) -> bool {
        Self { edges: 0, ..self } > other
    }
}

/// One program, and every trial of it so far.
struct Explored<'a> {
    index: usize,
    program: &'a Program,
    trials: Vec<(Score, Trial)>,
    /// The arguments that have done best.
    arguments: Vec<String>,
    score: Score,
}

impl Explored<'_> {
    fn rank(&self) -> (bool, Score) {
        (self.program.may_take_input, self.score)
    }

    /// The samples with their scores under its arguments, the best first.
    fn ranked_samples(&self) -> Vec<(Score, usize)> {
        let alike = self.trials.iter().filter(|(_, (_, arguments))| *arguments == self.arguments);
        let mut ranked = Vec::from_iter(alike.map(|(score, (sample, _))| (*score, *sample)));
        ranked.sort_by_key(|(score, sample)| (Reverse(*score), *sample));
        ranked
    }
}

/// All that a survey of one case needs.
pub(crate) struct Surveyor<'a> {
    pub source: &'a CaseSource,
    pub project: &'a Project,
    pub callers: &'a Callers<'a>,
    pub programs: &'a [Program],
    /// There is at least one.
    pub samples: &'a [SampleFile],
}

impl Surveyor<'_> {
    pub fn survey(&self, executor: &Executor, time: Duration) -> Result<Survey> {
        let (started, plan) = (Instant::now(), Plan::default());
        let runner = PlanRunner::new(executor, self.source, &plan, started + time)?;
        let survey = match self.build_and_explore(&runner) {
            Err(cause @ AuditError::OutOfTime) => {
                Survey { failure: Some(cause.to_string()), ..Survey::default() }
            }
            survey => survey?,
        };
        let log = runner.into_logs().into_values().next().filter(|_| survey.failure.is_some());
        Ok(Survey { log, seconds: started.elapsed().as_secs_f64(), ..survey })
    }

    fn build_and_explore(&self, runner: &PlanRunner<'_>) -> Result<Survey> {
        let programs = &self.programs[..self.programs.len().min(MOST_PROGRAMS)];
        let paths = Vec::from_iter(programs.iter().map(|program| &*program.path));
        let (record, build) = runner.build_for_survey(&paths)?;
        let Some(build) = build else {
            return Ok(Survey { failure: record.failure, ..Survey::default() });
        };
        let all = self.explore_all(runner, &build)?;
        let mut found = Vec::from_iter(all.iter().map(|it| (it.rank(), self.invocation(it))));
        let mut written = Vec::new();
        if !found.iter().any(|(_, it)| it.enters_function && it.reads_input) {
            written = self.written_samples(runner, &build, &all)?;
        }
        if !written.is_empty() {
            let samples = Vec::from_iter(written.iter().map(WrittenSample::sample));
            let again = Surveyor { samples: &samples, ..*self };
            let all = again.explore_all(runner, &build)?;
            found.extend(all.iter().map(|it| (it.rank(), again.invocation(it))));
        }
        found.sort_by_key(|(rank, _)| Reverse(*rank));
        let mut seen = BTreeSet::new();
        found.retain(|(_, invocation)| seen.insert(invocation.program.clone()));
        let invocations = found.into_iter().map(|(_, invocation)| invocation).collect();
        Ok(Survey { invocations, written, ..Survey::default() })
    }

    /// Tries every program in the usual ways, and looks further with the most promising.
    fn explore_all(&self, runner: &PlanRunner<'_>, build: &Build) -> Result<Vec<Explored<'_>>> {
        runner.set_samples(self.samples.iter().map(|sample| &*sample.bytes))?;
        let mut all = Vec::new();
        for (index, program) in self.programs.iter().take(MOST_PROGRAMS).enumerate() {
            if runner.has_program(build, index) {
                let (trials, arguments, score) = Default::default();
                let mut explored = Explored { index, program, trials, arguments, score };
                let usual = usual_arguments();
                let has_arguments =
                    program.may_take_input && program.kind != ProgramKind::FuzzTarget;
                let count = if has_arguments { usual.len() } else { 1 };
                let most = if program.may_take_input { FIRST_SAMPLES } else { 1 };
                let first = Vec::from_iter(0..self.samples.len().min(most));
                self.try_all(runner, build, &mut explored, &usual[..count], &first)?;
                all.push(explored);
            }
        }
        // A tool that needs an option has come nowhere yet, so tools are taken even if tests did better.
        let mut by_score = Vec::from_iter(0..all.len());
        by_score.sort_by_key(|at| Reverse(all[*at].rank()));
        let tools =
            by_score.iter().copied().filter(|at| all[*at].program.kind != ProgramKind::Test);
        let first_by_text = (0..all.len()).take(1);
        let chosen = by_score.iter().copied().take(2).chain(first_by_text).chain(tools);
        let mut seen = BTreeSet::new();
        let chosen = chosen.filter(|at| all[*at].program.may_take_input && seen.insert(*at));
        for at in Vec::from_iter(chosen.take(MOST_EXPLORED)) {
            self.explore(runner, build, &mut all[at])?;
            if all[at].score.faults_after_entering {
                break;
            }
        }
        Ok(all)
    }

    /// Tries all samples, and adds one option after another while that brings a run nearer.
    fn explore(&self, runner: &PlanRunner<'_>, build: &Build, it: &mut Explored<'_>) -> Result<()> {
        let every_sample = Vec::from_iter(0..self.samples.len());
        let try_best = |it: &mut Explored<'_>| {
            let best = vec![it.arguments.clone()];
            self.try_all(runner, build, it, &best, &every_sample)
        };
        // A converter cannot write every format that it reads, so one that has worked is kept.
        let best = it.ranked_samples().first().map_or(0, |(_, sample)| *sample);
        let named = self.with_ending(&it.arguments, best);
        for (word, named) in it.arguments.iter_mut().zip(named) {
            if word == NAMED_OUTPUT {
                *word = named;
            }
        }
        try_best(it)?;
        for _ in 0..MOST_ADDED_OPTIONS {
            if it.program.kind == ProgramKind::FuzzTarget || it.score.faults_after_entering {
                break;
            }
            let before = it.arguments.clone();
            let best = Vec::from_iter(it.ranked_samples().into_iter().take(2).map(|(_, at)| at));
            self.try_all(runner, build, it, &self.variations(it), &best)?;
            if it.arguments == before {
                break;
            }
            try_best(it)?;
        }
        // Where the ending makes no difference, the fuzzer is left free to change the format.
        let unnamed = it.arguments.iter().map(|word| word.replace(NAMED_INPUT, "@@"));
        let (unnamed, before) = (Vec::from_iter(unnamed), it.score);
        self.try_all(runner, build, it, std::slice::from_ref(&unnamed), &every_sample)?;
        let mut alike = it.trials.iter().filter(|(_, (_, arguments))| *arguments == unnamed);
        if alike.any(|(score, _)| !before.is_nearer_than(*score)) {
            it.arguments = unnamed;
        }
        Ok(())
    }

    /// The arguments that are one step from the best so far.
    fn variations(&self, Explored { program, arguments, .. }: &Explored<'_>) -> Vec<Vec<String>> {
        let text = self.project.file(&program.path).map_or("", |file| &file.text);
        let mut endings = file_endings(text);
        // A library of several formats keeps each in a file or a folder of its name.
        let path = self.source.file(Route::Project).split(|c: char| !c.is_ascii_alphanumeric());
        endings.extend(path.filter(|word| (3..=4).contains(&word.len())).map(str::to_owned));
        endings.extend(self.samples.iter().take(FIRST_SAMPLES).map(|sample| sample.ending.clone()));
        let endings = BTreeSet::from_iter(endings.into_iter().filter(|ending| !ending.is_empty()));
        let without = |start: &str| {
            Vec::from_iter(arguments.iter().filter(|word| !word.starts_with(start)).cloned())
        };
        let mut found = Vec::new();
        // A tool that refuses the output's ending has come no nearer for being given its files rightly.
        let has_output = |words: &Vec<String>| words.iter().any(|word| word.starts_with(OUTPUT));
        let mut forms = vec![arguments.clone()];
        if !has_output(arguments) {
            forms.extend(usual_arguments().into_iter().filter(has_output));
        }
        for output in endings.iter().map(|ending| format!("{OUTPUT}.{ending}")) {
            for mut changed in forms.clone() {
                match changed.iter_mut().find(|word| word.starts_with(OUTPUT)) {
                    Some(word) => word.clone_from(&output),
                    None => changed.push(output.clone()),
                }
                found.push(changed);
            }
        }
        let options = options(text);
        let options = Vec::from_iter(options.iter().filter(|option| !arguments.contains(option)));
        // The plainest come first, since a batch may run out of time.
        for value in [None, Some(NAMED_INPUT), Some("1"), Some(OUTPUT)] {
            for option in &options {
                let rest = value.filter(|value| *value != "1").map_or(arguments.clone(), without);
                let added = [Some(option.as_str()), value].into_iter().flatten().map(str::to_owned);
                found.push(added.chain(rest).collect());
            }
        }
        found
    }

    /// Runs the program with each of `candidates` on each of `samples`, and keeps the best arguments.
    fn try_all(
        &self,
        runner: &PlanRunner<'_>,
        build: &Build,
        explored: &mut Explored<'_>,
        candidates: &[Vec<String>],
        samples: &[usize],
    ) -> Result<()> {
        let trials =
            candidates.iter().flat_map(|words| samples.iter().map(|at| (*at, words.clone())));
        let trials = Vec::from_iter(
            trials.filter(|trial| explored.trials.iter().all(|(_, it)| it != trial)),
        );
        let with_endings = trials.iter().map(|(at, words)| (*at, self.with_ending(words, *at)));
        let footprints =
            runner.survey(build, explored.index, &Vec::from_iter(with_endings), BATCH)?;
        for (footprint, trial) in footprints.iter().zip(trials) {
            let score = Score::of(footprint, self.callers);
            let is_better = if trial.1 == explored.arguments {
                score > explored.score
            } else {
                score.is_nearer_than(explored.score)
            };
            if is_better || explored.trials.is_empty() {
                (explored.score, explored.arguments) = (score, trial.1.clone());
            }
            explored.trials.push((score, trial));
        }
        Ok(())
    }

    fn with_ending(&self, arguments: &[String], sample: usize) -> Vec<String> {
        let ending = &self.samples[sample].ending;
        let named = |word: &String| match &**word {
            NAMED_INPUT | NAMED_OUTPUT => format!("{word}{ending}").trim_end_matches('.').into(),
            _ => word.clone(),
        };
        arguments.iter().map(named).collect()
    }

    fn invocation(&self, explored: &Explored<'_>) -> Invocation {
        let mut ranked = explored.ranked_samples();
        let best = ranked.first().map_or(0, |(_, sample)| *sample);
        // Samples with one score most likely took one path. The fix's own are always tried.
        let is_from_fix = |sample: &usize| self.samples[*sample].is_from_fix;
        ranked.dedup_by(|(score, sample), (kept, _)| score == kept && !is_from_fix(sample));
        let varies = ranked.first().map(|it| it.0) != ranked.last().map(|it| it.0);
        let is_quick = ranked.iter().any(|(score, _)| score.is_quick);
        let reads_input = is_quick && (explored.score.has_read_input || varies);
        ranked.sort_by_key(|(_, sample)| *sample != best && !is_from_fix(sample));
        let samples = ranked.iter().take(MOST_SEEDS).map(|(_, at)| self.samples[*at].path.clone());
        Invocation {
            program: explored.program.path.clone(),
            kind: explored.program.kind,
            arguments: self.with_ending(&explored.arguments, best),
            samples: samples.collect(),
            enters_function: explored.score.edges_in_function > 0,
            reads_input,
        }
    }
}
