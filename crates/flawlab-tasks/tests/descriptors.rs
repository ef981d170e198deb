//! Each task's descriptor fits its formulas. A report would silently leave out what does not.

use flawlab_core::Task;
use flawlab_run::Run;
use flawlab_tasks::scoring::{GroupSums, MarkView, Metric};

fn computed_by(sums: GroupSums) -> Vec<&'static Metric> {
    sums.observed(0).iter().map(|value| value.metric).collect()
}

#[test]
fn every_metric_that_a_task_describes_is_computed() {
    let run = Run::default();
    for task in Task::iter() {
        let (scoring, cases) =
            (flawlab_tasks::spec(task).scoring(), flawlab_tasks::scored_cases(&run, task));
        let (descriptor, view) = (scoring.descriptor(), MarkView::new(&cases, &[]));

        let of_model = computed_by(scoring.sums(&view));
        let mut lists = vec![
            descriptor.compared,
            descriptor.published,
            descriptor.leaderboard,
            descriptor.paired_leaderboard,
            descriptor.counted_by,
            descriptor.radar,
            descriptor.top_k,
        ];
        lists.extend(descriptor.tables.iter().map(|table| table.metrics));
        for metric in lists.concat() {
            assert!(of_model.contains(&metric), "{task} does not compute {}", metric.name);
        }

        let of_control = computed_by(scoring.control_sums(&view));
        for metric in descriptor.compared {
            assert!(of_control.contains(metric), "the control of {task} lacks {}", metric.name);
        }
    }
}

#[test]
fn the_metrics_of_verdicts_tests_and_breakdowns_are_compared() {
    for task in Task::iter() {
        let descriptor = flawlab_tasks::spec(task).scoring().descriptor();
        let mut needed = vec![descriptor.headline];
        needed.extend(descriptor.also_in_verdict);
        needed.extend(descriptor.share_right);
        needed.extend(descriptor.also_charted);
        for metric in needed {
            assert!(descriptor.compared.contains(&metric), "{task} must compare {}", metric.name);
        }
    }
}
