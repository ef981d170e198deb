#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use flawlab_core::embedder::{Intervention, Pooling, Shape, Site};
use flawlab_core::{Cancel, seed};
use flawlab_probe::{Pair, Search, SearchResult, Vectors, direction, fit};
use flawlab_run::probe::{FitOn, Fold};
use rand::RngExt;
use serde_json::Value;

const SHAPE: Shape = Shape { layers: 10, width: 6 };
const PLANTED: Site = Site { layer: 3, pooling: Pooling::Mean };
const FOLDS: usize = 4;

#[test]
fn both_regressions_score_as_scikit_learns_do() {
    let expected: Value = serde_json::from_str(include_str!("regression.json")).unwrap();
    let pairs: Vec<[Vec<f32>; 2]> = serde_json::from_value(expected["pairs"].clone()).unwrap();
    let pairs: Vec<Vectors> = pairs.iter().map(|[a, b]| [&a[..], &b[..]]).collect();
    let cs: Vec<f64> = serde_json::from_value(expected["cs"].clone()).unwrap();
    for &fit_on in <FitOn as strum::VariantArray>::VARIANTS {
        let name: &str = fit_on.into();
        for (at, probe) in fit(PLANTED, &pairs, fit_on, &cs).iter().enumerate() {
            for (row, vector) in pairs.as_flattened().iter().enumerate() {
                let (found, expected) = (probe.score(vector), &expected[name][at][row]);
                assert!(
                    (found - expected.as_f64().unwrap()).abs() < 1e-3,
                    "{name}: {found}, not {expected}"
                );
            }
        }
    }
}

fn in_folds(count: usize) -> Vec<Pair> {
    (0..count).map(|at| Pair { halves: [2 * at, 2 * at + 1], fold: Some(at % FOLDS) }).collect()
}

/// Noise everywhere, and `signal` more in one column of the vulnerable halves at one site.
fn search(pairs: &[Pair], signal: f32, fit_on: FitOn) -> SearchResult {
    let vectors = |site: Site| {
        let mut stream = seed::stream(0, &[&format!("{site:?}")]);
        let vector = |at: usize| {
            let mut vector: Vec<f32> = (0..SHAPE.width).map(|_| stream.random()).collect();
            vector[2] += if site == PLANTED && at.is_multiple_of(2) { signal } else { 0.0 };
            vector
        };
        Ok((0..2 * pairs.len()).map(vector).collect())
    };
    let sites: Vec<_> = SHAPE.sites().collect();
    Search { pairs, folds: FOLDS, fit_on }
        .run(&sites, vectors, &Cancel::default())
        .unwrap()
        .unwrap()
}

fn pair_rank(scores: &[f64]) -> f64 {
    scores.chunks(2).filter(|pair| pair[0] > pair[1]).count() as f64 / (scores.len() / 2) as f64
}

#[test]
fn every_fold_finds_the_planted_site_and_steers_along_its_direction() {
    for &fit_on in <FitOn as strum::VariantArray>::VARIANTS {
        let found = search(&in_folds(60), 2.0, fit_on);
        assert_eq!((pair_rank(&found.scores), found.probes.len()), (1.0, FOLDS));
        assert!(found.probes.iter().all(|probe| probe.site == PLANTED));
        let fold = Fold { probe: found.whole, usual_length: 4.0 };
        let [along, random, other] = [0, 1, 2].map(|direction| {
            let Intervention::Steer { layer: 3, vector } =
                direction::intervention(&fold, direction, -0.5, 0)
            else {
                panic!()
            };
            assert!((direction::norm(vector.iter().map(|&x| x.into())) - 2.0).abs() < 1e-5);
            vector
        });
        assert!(along[2] < -1.98 && random != along && random != other, "{along:?}");
    }
}

#[test]
fn on_noise_the_best_site_looks_better_than_the_probe_that_chose_without_looking() {
    let found = search(&in_folds(120), 0.0, FitOn::Differences);
    let best = found.sites.iter().map(|site| pair_rank(&site.scores)).fold(0.0, f64::max);
    let chosen = pair_rank(&found.scores);
    assert!((chosen - 0.5).abs() < 0.12 && best > chosen, "{chosen} and {best}");
}

#[test]
fn the_labels_under_test_change_nothing_in_the_probe_that_scores_them() {
    for tested in [Some(0), None] {
        let mut pairs = in_folds(50);
        pairs[..10].iter_mut().for_each(|pair| pair.fold = tested);
        let before = search(&pairs, 0.1, FitOn::Differences);
        pairs.iter_mut().filter(|pair| pair.fold == tested).for_each(|pair| pair.halves.reverse());
        let after = search(&pairs, 0.1, FitOn::Differences);
        assert_eq!(before.probes[0], after.probes[0]);
        // The other folds did learn from them.
        assert_eq!(before.probes == after.probes, tested.is_none());
        assert_eq!(after.scores.len(), if tested.is_none() { 20 } else { 100 });
    }
}
