//! The metrics that need every sample in the order of its score.

use crate::sheet::{LANES, Lanes, ratio};

/// VD-S allows one false alarm in this many safe functions.
const SAFE_PER_FALSE_ALARM: f64 = 200.0;

#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub score: f64,
    pub vulnerable: bool,
    pub group: u32,
}

/// Points from the highest score to the lowest.
#[derive(Debug, Clone, Default)]
pub struct Curve {
    points: Vec<Point>,
    /// The groups of the safe points, ascending, so that counting them walks memory in order.
    safe_groups: Vec<u32>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Areas {
    pub vulnerable: f64,
    pub safe: f64,
    pub auc: Option<f64>,
    pub average_precision: Option<f64>,
    pub vd_s: Option<f64>,
}

impl Curve {
    pub fn new(mut points: Vec<Point>) -> Self {
        let safe_groups = points.iter().filter(|p| !p.vulnerable).map(|p| p.group).collect();
        points.sort_by(|a, b| b.score.total_cmp(&a.score));
        Self { points, safe_groups }
    }

    fn ties(&self) -> impl Iterator<Item = &[Point]> {
        self.points.chunk_by(|a, b| a.score == b.score)
    }

    pub(crate) fn areas(&self, weights: &[Lanes]) -> [Areas; LANES] {
        let add = |sum: &mut Lanes, group: u32| {
            let weight = &weights[group as usize];
            (0..LANES).for_each(|lane| sum[lane] += weight[lane]);
        };
        let mut safe = [0.0; LANES];
        self.safe_groups.iter().for_each(|&group| add(&mut safe, group));

        let [mut hits, mut alarms, mut auc, mut precision, mut quiet_hits] = [[0.0; LANES]; 5];
        for tie in self.ties() {
            let (hits_before, alarms_before) = (hits, alarms);
            for point in tie {
                add(if point.vulnerable { &mut hits } else { &mut alarms }, point.group);
            }
            for lane in 0..LANES {
                let (hit, alarm) = (hits[lane], alarms[lane]);
                auc[lane] += (alarm - alarms_before[lane]) * (hit + hits_before[lane]) / 2.0;
                precision[lane] += (hit - hits_before[lane]) * hit / (hit + alarm).max(1.0);
                let is_quiet = alarm * SAFE_PER_FALSE_ALARM <= safe[lane];
                quiet_hits[lane] = if is_quiet { hit } else { quiet_hits[lane] };
            }
        }
        std::array::from_fn(|lane| {
            let (vulnerable, safe) = (hits[lane], safe[lane]);
            let of_vulnerable = |part| ratio(part, vulnerable).filter(|_| safe > 0.0);
            Areas {
                vulnerable,
                safe,
                auc: ratio(auc[lane], vulnerable * safe),
                average_precision: of_vulnerable(precision[lane]),
                vd_s: of_vulnerable(vulnerable - quiet_hits[lane]),
            }
        })
    }

    /// With every point counted once. They must all be of group 0.
    pub fn plain_areas(&self) -> Areas {
        self.areas(&[[1.0; LANES]])[0]
    }

    /// The lowest score to flag for the best F1, if there are points of both classes.
    pub fn best_threshold(&self) -> Option<f64> {
        self.best_threshold_by(|hits, flagged, vulnerable| 2.0 * hits / (flagged + vulnerable))
    }

    /// The same for the best MCC, which flagging everything never has.
    pub fn best_threshold_by_mcc(&self) -> Option<f64> {
        let all = self.points.len() as f64;
        // MCC, but for a factor that no threshold changes.
        self.best_threshold_by(|hits, flagged, vulnerable| {
            ratio(hits * all - flagged * vulnerable, (flagged * (all - flagged)).sqrt())
                .unwrap_or(f64::MIN)
        })
    }

    /// `merit` takes the hits, the flagged points and the vulnerable ones.
    fn best_threshold_by(&self, merit: impl Fn(f64, f64, f64) -> f64) -> Option<f64> {
        let vulnerable = self.points.len() - self.safe_groups.len();
        if vulnerable == 0 || self.safe_groups.is_empty() {
            return None;
        }
        let (mut hits, mut flagged) = (0, 0);
        let merit_from = |tie: &[Point]| {
            hits += tie.iter().filter(|point| point.vulnerable).count();
            flagged += tie.len();
            (merit(hits as f64, flagged as f64, vulnerable as f64), tie[0].score)
        };
        let candidates = self.ties().map(merit_from).filter(|(_, score)| score.abs() < f64::MAX);
        candidates.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, score)| score)
    }
}
