//! Choosing a part for each unit: the rows that must stay together. Units arrive shuffled.

use std::cmp::Reverse;

use flawlab_core::{Sample, TEST, TRAIN, VALIDATION};

const HELD_OUT: [&str; 2] = [TEST, VALIDATION];
/// The share of the samples in each of those parts.
const SHARE: f64 = 0.1;

/// How many samples are safe, vulnerable and unlabelled.
type Classes = [f64; 3];

fn classes(rows: &[usize], samples: &[Sample]) -> Classes {
    let count = |label| rows.iter().filter(|&&row| samples[row].label == label).count() as f64;
    [Some(false), Some(true), None].map(count)
}

fn sum(a: Classes, b: Classes) -> Classes {
    std::array::from_fn(|class| a[class] + b[class])
}

fn total(classes: Classes) -> f64 {
    classes.iter().sum()
}

/// Returns each unit's part. Each held-out part takes, in turn, every unit that brings it closer to
/// a tenth of each class.
pub(super) fn stratified(units: &[Vec<usize>], samples: &[Sample]) -> Vec<&'static str> {
    let sizes: Vec<_> = units.iter().map(|rows| classes(rows, samples)).collect();
    let wanted = sizes.iter().copied().fold([0.0; 3], sum).map(|class| class * SHARE);
    let distance = |held: Classes| -> f64 {
        let present = held.into_iter().zip(wanted).filter(|(_, wanted)| *wanted > 0.0);
        present.map(|(held, wanted)| (held / wanted - 1.0).powi(2)).sum()
    };
    let mut parts = vec![TRAIN; units.len()];
    for name in HELD_OUT {
        let mut held = [0.0; 3];
        // Units that fit come first, or one large project would fill the part nearly twice over.
        for room in [total(wanted), f64::INFINITY] {
            for (part, &size) in parts.iter_mut().zip(&sizes) {
                let after = sum(held, size);
                if *part == TRAIN && total(after) <= room && distance(after) < distance(held) {
                    (*part, held) = (name, after);
                }
            }
        }
        // When every unit is too large, the smallest still beats an empty part.
        let training: Vec<_> = (0..units.len()).filter(|&unit| parts[unit] == TRAIN).collect();
        if !parts.contains(&name)
            && training.len() > 1
            && let Some(smallest) = training.into_iter().min_by_key(|&unit| units[unit].len())
        {
            parts[smallest] = name;
        }
    }
    parts
}

pub(super) fn latest_date<'a>(rows: &[usize], samples: &'a [Sample]) -> Option<&'a str> {
    rows.iter().filter_map(|&row| samples[row].date.as_deref()).max()
}

/// Returns each unit's part. A unit is as new as its newest sample, so no training sample is newer
/// than a held-out unit. Units without a date train.
pub(super) fn by_date(units: &[Vec<usize>], samples: &[Sample]) -> Vec<&'static str> {
    let dated = |unit: usize| Some((Reverse(latest_date(&units[unit], samples)?), unit));
    let mut newest_first: Vec<_> = (0..units.len()).filter_map(dated).collect();
    newest_first.sort_unstable();
    let size = |unit: usize| units[unit].len() as f64;
    let wanted = SHARE * newest_first.iter().map(|&(_, unit)| size(unit)).sum::<f64>();

    // The oldest unit always trains.
    newest_first.pop();
    let mut queue = newest_first.into_iter().map(|(_, unit)| unit).peekable();
    let mut parts = vec![TRAIN; units.len()];
    for name in HELD_OUT {
        let mut held = 0.0;
        while let Some(unit) =
            queue.next_if(|&unit| held == 0.0 || held + size(unit) / 2.0 < wanted)
        {
            parts[unit] = name;
            held += size(unit);
        }
    }
    parts
}
