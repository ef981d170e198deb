//! Intervals hold the truth as often as they say.

use flawlab_core::{Answer, seed};
use rand::RngExt;
use rayon::prelude::*;

use crate::runs::*;

const TRIALS: u64 = 1000;
const GROUPS: usize = 150;
/// The chances of a correct, reversed, both flagged and both cleared pair.
const CHANCES: [f64; 4] = [0.2, 0.1, 0.3, 0.4];

/// The halves of a pair mostly agree, and the one to three pairs of a group all come out alike.
fn covers(trial: u64, truths: &[(&str, f64)]) -> Vec<bool> {
    let mut stream = seed::stream(trial, &["coverage"]);
    let (mut groups, mut answers) = (Vec::new(), Vec::<Answer>::new());
    for group in 0..GROUPS as u32 {
        let (size, mut draw) = (stream.random_range(1..=3), stream.random::<f64>());
        let kind = CHANCES.iter().take(3).take_while(|&&chance| {
            draw -= chance;
            draw > 0.0
        });
        let mut counts = [0; 4];
        counts[kind.count()] = size;
        answers.extend(outcomes(counts));
        groups.resize(answers.len(), group);
    }
    let mut cases = pairs(answers.len() / 2);
    cases.iter_mut().zip(groups).for_each(|(case, group)| case.group = group);
    let mut run = run(cases, vec![("model", answers)]);
    run.manifest.settings.seed = trial;
    let metrics = score(&[run]).results.remove(0).metrics;
    let holds = |(name, truth): &(&str, f64)| {
        metrics
            .get(name)
            .is_some_and(|found| (found.low.unwrap()..=found.high.unwrap()).contains(truth))
    };
    truths.iter().map(holds).collect()
}

#[test]
fn intervals_cover_the_truth_93_to_97_times_in_100() {
    let [correct, reversed, flagged, cleared] = CHANCES;
    let (recall, fpr) = (correct + flagged, reversed + flagged);
    let truths = [
        ("f1", 2.0 * recall / (1.0 + recall + fpr)),
        ("accuracy", (recall + correct + cleared) / 2.0),
        ("flag_rate", (recall + fpr) / 2.0),
        ("net", correct - reversed),
        ("pair_correct", correct),
    ];
    let trials: Vec<_> = (0..TRIALS).into_par_iter().map(|trial| covers(trial, &truths)).collect();
    for (metric, (name, _)) in truths.iter().enumerate() {
        let coverage = trials.iter().filter(|trial| trial[metric]).count() as f64 / TRIALS as f64;
        println!("{name}: {coverage}");
        assert!((0.93..=0.97).contains(&coverage), "{name} is covered {coverage} of the time");
    }
}
