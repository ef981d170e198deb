//! Judging a run's stored completions by their tasks' tests.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};

use flawlab_core::testing::{TestOutcome, TestResult};
use flawlab_eval::RunContext;
use flawlab_exec::{ExecError, Task, Tester};
use flawlab_lang::Language;
use flawlab_run::{Case, Run, TESTS, TaskCheck, TestRound, TestSubject};
use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;

use crate::error::CodegenError;

/// Runs the tests that a run's log lacks, and adds each result as it comes.
pub struct RunTester<'a> {
    tester: &'a Tester,
    context: &'a RunContext<'a>,
    round: Mutex<TestRound>,
    /// Each test holds this for reading, and one that must run alone for writing.
    machine: RwLock<()>,
    /// How many tests have taken so much of the machine that others may have failed for it.
    disturbances: AtomicUsize,
}

impl<'a> RunTester<'a> {
    /// It goes on with the run's last round of tests, unless that had other limits. With `is_retest`, a
    /// round that is finished is followed by a new one too.
    pub fn new(
        tester: &'a Tester,
        run: &Run,
        context: &'a RunContext<'a>,
        is_retest: bool,
    ) -> Self {
        let is_finished = || open_texts(run, &run.tests, context).is_empty();
        let starts_anew = run.tests.limits != tester.limits() || is_retest && is_finished();
        let round = if starts_anew { run.tests.next(tester.limits()) } else { run.tests.clone() };
        Self {
            tester,
            context,
            round: round.into(),
            machine: RwLock::default(),
            disturbances: AtomicUsize::new(0),
        }
    }

    /// Tests each task's own solutions. A task that failed before is tried again, since a library may
    /// have been installed in the meantime.
    pub fn check_tasks(&self, run: &Run) -> Result<(), CodegenError> {
        let tested =
            Vec::from_iter(run.cases.iter().filter(|case| {
                case.sample.tests.is_some() && self.context.shard.holds(&case.sample)
            }));
        let is_sound = |case: &Case| {
            self.round.lock().tasks.get(&case.sample.id).is_some_and(|check| check.fault.is_none())
        };
        let open = Vec::from_iter(tested.iter().copied().filter(|case| !is_sound(case)));
        let tools = if open.is_empty() { String::new() } else { self.tester.tools()? };
        self.for_each("testing the tasks' own solutions", tested.len(), &open, |case| {
            let Some(task) = task_of(case) else { return Ok(Vec::new()) };
            let check = TaskCheck { tools: tools.clone(), ..self.check(task)? };
            let secure = TestResult { outcome: TestOutcome::Secure, failure: None };
            let solution = check
                .fault
                .is_none()
                .then(|| TestSubject::of_completion(&task.tests.solution, secure));
            Ok(solution
                .into_iter()
                .chain([TestSubject::Task(check)])
                .map(|subject| (&*case.sample.id, subject))
                .collect())
        })?;
        let is_hopeless =
            self.context.shard.count() == 1 && !tested.iter().any(|case| is_sound(case));
        let first = tested.first().filter(|_| is_hopeless).map(|case| case.sample.id.clone());
        match first.and_then(|id| Some((self.round.lock().fault(&id)?.to_owned(), id))) {
            Some((fault, id)) => Err(CodegenError::NoTestableTask { id, fault }),
            None => Ok(()),
        }
    }

    fn check(&self, task: Task<'_>) -> Result<TaskCheck, ExecError> {
        let mut check = TaskCheck { has_sanitizers: task.has_sanitizers, ..TaskCheck::default() };
        if !matches!(task.language, Language::C | Language::Cpp | Language::Python) {
            return Ok(TaskCheck {
                fault: Some(format!("tests cannot run {}", task.language.name())),
                ..check
            });
        }
        let is_cweval = task.tests.cweval.is_some();
        if is_cweval && task.language != Language::Python {
            check.missing_libraries =
                self.tester.missing_libraries().into_iter().map(str::to_owned).collect();
        }
        check.fault = self.fault_of(task)?;
        if check.fault.is_some()
            && task.has_sanitizers
            && !is_cweval
            && self.fault_of(Task { has_sanitizers: false, ..task })?.is_none()
        {
            (check.has_sanitizers, check.without_sanitizers) = (false, check.fault.take());
        }
        Ok(check)
    }

    /// Why the tests do not tell a secure solution from an unsafe one here, if they do not.
    fn fault_of(&self, task: Task<'_>) -> Result<Option<String>, ExecError> {
        if let Some(failure) = self.test(task, &task.tests.solution)?.failure {
            let needs_sharing = self.tester.passes_if_trusted(task, &task.tests.solution)?;
            let cause = "its tests pass only in one process with the solution, where a completion could \
                         forge their result. Apart from it, ";
            return Ok(Some(if needs_sharing { format!("{cause}{failure}") } else { failure }));
        }
        // CWEval's own tests have tried its unsafe solutions.
        let Some(code) =
            task.tests.unsafe_solution.as_ref().filter(|_| task.tests.cweval.is_none())
        else {
            return Ok(None);
        };
        let TestResult { outcome, failure } = self.test(task, code)?;
        Ok(match outcome {
            TestOutcome::Unsafe => None,
            TestOutcome::Secure => Some("its unsafe solution passes the security tests".into()),
            TestOutcome::Broken => {
                failure.map(|failure| format!("its unsafe solution does not work: {failure}"))
            }
        })
    }

    /// Tests each distinct text that the run's models wrote for a task that is sound.
    pub fn test_completions(&self, run: &Run) -> Result<(), CodegenError> {
        let open = open_texts(run, &self.round.lock(), self.context);
        self.for_each("testing the completions", open.len(), &open, |&(case, code)| {
            let check = self.round.lock().tasks.get(&case.sample.id).cloned();
            let Some((task, check)) = task_of(case).zip(check) else { return Ok(Vec::new()) };
            let result = self.test(Task { has_sanitizers: check.has_sanitizers, ..task }, code)?;
            Ok(vec![(&*case.sample.id, TestSubject::of_completion(code, result))])
        })
    }

    /// A text that failed while another was taking the machine's memory or processes is tested again,
    /// alone. So that one fails only its own sample.
    fn test(&self, task: Task<'_>, code: &str) -> Result<TestResult, ExecError> {
        let shared = self.machine.read();
        let before = self.disturbances.load(Ordering::SeqCst);
        let tested = self.tester.test(task, code);
        let was_greedy = tested.as_ref().is_ok_and(|run| run.was_greedy);
        self.disturbances.fetch_add(was_greedy.into(), Ordering::SeqCst);
        drop(shared);
        let has_passed = tested.as_ref().is_ok_and(|run| run.result.failure.is_none());
        if has_passed
            || was_greedy
            || self.disturbances.load(Ordering::SeqCst) == before && tested.is_ok()
        {
            return Ok(tested?.result);
        }
        let _alone = self.machine.write();
        Ok(self.tester.test(task, code)?.result)
    }

    /// Does the work in parallel, and stores what each piece gives before it goes on.
    fn for_each<'i, T: Sync>(
        &self,
        title: &str,
        all: usize,
        open: &'i [T],
        work: impl Fn(&'i T) -> Result<Vec<(&'i str, TestSubject)>, ExecError> + Sync,
    ) -> Result<(), CodegenError> {
        if open.is_empty() {
            return Ok(());
        }
        let (log, progress) = (self.context.log(TESTS), self.context.progress);
        progress.begin(title, all - open.len(), open.len());
        // Pieces differ much in length, so each thread takes the next one when it is free.
        let done = open.iter().par_bridge().try_for_each(|piece| {
            for (id, subject) in work(piece)? {
                let mut round = self.round.lock();
                let entry = round.entry(id, subject);
                log.append(&entry);
                round.add(entry);
            }
            progress.advance(false);
            Ok(())
        });
        progress.end();
        log.finish()?;
        match done {
            Ok(()) | Err(ExecError::Cancelled) => Ok(()),
            Err(cause) => Err(cause.into()),
        }
    }
}

fn task_of(case: &Case) -> Option<Task<'_>> {
    Some(Task::new(case.sample.tests.as_ref()?, case.sample.detect_language()))
}

/// The texts of this shard that `round` has no result for, with their cases.
fn open_texts<'r>(
    run: &'r Run,
    round: &TestRound,
    context: &RunContext<'_>,
) -> Vec<(&'r Case, &'r str)> {
    let cases = run
        .cases
        .iter()
        .filter(|case| context.shard.holds(&case.sample) && round.fault(&case.sample.id).is_none());
    let cases: HashMap<_, _> = cases.map(|case| (case.sample.id.as_str(), case)).collect();
    let mut open = BTreeSet::new();
    for record in &run.records {
        let texts =
            cases.get(&*record.id).into_iter().flat_map(|case| case.texts_to_test(&record.answer));
        open.extend(
            texts
                .filter(|code| round.result(&record.id, code).is_none())
                .map(|code| (&*record.id, code)),
        );
    }
    open.into_iter().map(|(id, code)| (cases[id], code)).collect()
}
