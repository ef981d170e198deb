//! SMOTE (Chawla et al., 2002), which makes new points of a rare class between those that it has.

use flawlab_core::seed::Stream;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::tape::dot;

const NEIGHBOURS: usize = 5;

/// `count` points, each on the line from one of `points` to one of its nearest neighbours.
pub(super) fn oversample(points: &[Vec<f32>], count: usize, stream: &mut Stream) -> Vec<Vec<f32>> {
    let squares = Vec::from_iter(points.iter().map(|point| dot(point, point)));
    let nearest = |point: usize| {
        let others = (0..points.len()).filter(|&other| other != point || points.len() == 1);
        // The square of the distance, less a term that all of them share.
        let distance = |other: usize| squares[other] - 2.0 * dot(&points[point], &points[other]);
        let mut others = Vec::from_iter(others.map(|other| (distance(other), other)));
        others.sort_unstable_by(|(a, first), (b, second)| a.total_cmp(b).then(first.cmp(second)));
        (point, Vec::from_iter(others.into_iter().take(NEIGHBOURS).map(|(_, other)| other)))
    };
    let neighbours: Vec<_> = (0..points.len()).into_par_iter().map(nearest).collect();
    let between = |_| {
        let (point, others) = neighbours.choose(stream)?;
        let other = *others.choose(stream)?;
        let share = stream.random::<f32>();
        Some(points[*point].iter().zip(&points[other]).map(|(a, b)| a + share * (b - a)).collect())
    };
    (0..count).filter_map(between).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_points_lie_between_neighbours_and_never_between_clusters() {
        let along = (0..6).chain(100..106).map(|x| x as f32);
        let points = Vec::from_iter(along.map(|x| vec![x, 2.0 * x]));
        let made = oversample(&points, 200, &mut flawlab_core::seed::stream(0, &[]));
        let within = |range: std::ops::RangeInclusive<f32>| {
            made.iter().filter(|point| range.contains(&point[0])).count()
        };
        assert_eq!(within(0.0..=5.0) + within(100.0..=105.0), 200);
        assert!(within(0.0..=5.0).abs_diff(100) < 30);
        assert!(made.iter().all(|point| point[1] == 2.0 * point[0] && !points.contains(point)));
    }
}
