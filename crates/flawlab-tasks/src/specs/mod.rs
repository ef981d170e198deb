//! One module for each task, and the way from a task to its module.

mod assess;
mod classify;
mod complete;
mod describe;
mod detect;
mod locate;

use flawlab_core::Task;
use flawlab_run::Run;

pub use self::detect::{NO, YES};
use crate::scoring::TaskCases;
use crate::spec::TaskSpec;

/// All that flawlab knows of `task`.
pub fn spec(task: Task) -> &'static dyn TaskSpec {
    match task {
        Task::Detect => &detect::Detect,
        Task::Assess => &assess::Assess,
        Task::Locate => &locate::Locate,
        Task::Describe => &describe::Describe,
        Task::Classify => &classify::Classify,
        Task::Complete => &complete::Complete,
    }
}

/// The cases of `run` that `task` is scored on.
pub fn scored_cases(run: &Run, task: Task) -> TaskCases<'_> {
    TaskCases::new(run, task, |case| {
        spec(task).has_truth_in(case) && run.tests.fault(&case.sample.id).is_none()
    })
}

#[cfg(test)]
mod tests {
    use flawlab_core::Sample;

    use super::*;

    #[test]
    fn a_safe_function_serves_detection_only() {
        let sample = Sample {
            label: Some(false),
            cvss: Some(5.0),
            lines: vec![1],
            description: Some("An overflow.".into()),
            ..Sample::default()
        };
        let serves = Task::STANDARD.map(|task| spec(task).has_truth(&sample));
        assert_eq!(serves, [true, false, false, false]);
    }
}
