//! The metrics that need every sample in the order of its score.

use super::value::{LANES, Lanes, ratio};

/// VD-S allows one false positive in this many safe functions.
const SAFE_PER_FALSE_POSITIVE: f64 = 200.0;

/// Holds one sample's score and its truth.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub score: f64,
    pub vulnerable: bool,
    pub group: u32,
}

/// Holds points from the highest score to the lowest, which trace the ROC curve and the
/// precision-recall curve.
#[derive(Debug, Clone, Default)]
pub struct Curve {
    points: Vec<Point>,
    /// The groups of the safe points, ascending, so that counting them walks memory in order.
    safe_groups: Vec<u32>,
}

/// Sums up a [`Curve`]. Its metrics are undefined unless there are points of both classes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Areas {
    /// The number of vulnerable points.
    pub vulnerable: f64,
    /// The number of safe points.
    pub safe: f64,
    pub auc: Option<f64>,
    pub average_precision: Option<f64>,
    /// The share of vulnerable points that are missed at a false-positive rate of 0.5%.
    pub vd_s: Option<f64>,
}

impl Curve {
    pub fn new(mut points: Vec<Point>) -> Self {
        let safe = points.iter().filter(|point| !point.vulnerable);
        let safe_groups = safe.map(|point| point.group).collect();
        points.sort_by(|a, b| b.score.total_cmp(&a.score));
        Self { points, safe_groups }
    }

    fn ties(&self) -> impl Iterator<Item = &[Point]> {
        self.points.chunk_by(|a, b| a.score == b.score)
    }

    pub(super) fn areas(&self, weights: &[Lanes]) -> [Areas; LANES] {
        let add = |sum: &mut Lanes, group: u32| {
            let weight = &weights[group as usize];
            (0..LANES).for_each(|lane| sum[lane] += weight[lane]);
        };
        let mut safe = [0.0; LANES];
        self.safe_groups.iter().for_each(|&group| add(&mut safe, group));

        // The threshold falls from one tie to the next. `tp` and `fp` are the true and the false
        // positives above it.
        let (mut tp, mut fp) = ([0.0; LANES], [0.0; LANES]);
        let (mut auc, mut precision) = ([0.0; LANES], [0.0; LANES]);
        let mut tp_at_low_fpr = [0.0; LANES];
        for tie in self.ties() {
            let (tp_before, fp_before) = (tp, fp);
            for point in tie {
                add(if point.vulnerable { &mut tp } else { &mut fp }, point.group);
            }
            for lane in 0..LANES {
                let (tp, fp) = (tp[lane], fp[lane]);
                auc[lane] += (fp - fp_before[lane]) * (tp + tp_before[lane]) / 2.0;
                precision[lane] += (tp - tp_before[lane]) * tp / (tp + fp).max(1.0);
                let is_low_fpr = fp * SAFE_PER_FALSE_POSITIVE <= safe[lane];
                tp_at_low_fpr[lane] = if is_low_fpr { tp } else { tp_at_low_fpr[lane] };
            }
        }
        std::array::from_fn(|lane| {
            let (vulnerable, safe) = (tp[lane], safe[lane]);
            let of_vulnerable = |part| ratio(part, vulnerable).filter(|_| safe > 0.0);
            Areas {
                vulnerable,
                safe,
                auc: ratio(auc[lane], vulnerable * safe),
                average_precision: of_vulnerable(precision[lane]),
                vd_s: of_vulnerable(vulnerable - tp_at_low_fpr[lane]),
            }
        })
    }

    /// The areas with every point counted once. All points must be of group 0.
    pub fn plain_areas(&self) -> Areas {
        self.areas(&[[1.0; LANES]])[0]
    }

    /// The lowest score to flag for the best F1, if there are points of both classes.
    pub fn best_threshold(&self) -> Option<f64> {
        self.best_threshold_by(|tp, flagged, vulnerable| 2.0 * tp / (flagged + vulnerable))
    }

    /// The lowest score to flag for the best MCC, which flagging everything never has.
    pub fn best_threshold_by_mcc(&self) -> Option<f64> {
        let all = self.points.len() as f64;
        // This is MCC, but for a factor that no threshold changes.
        self.best_threshold_by(|tp, flagged, vulnerable| {
            ratio(tp * all - flagged * vulnerable, (flagged * (all - flagged)).sqrt())
                .unwrap_or(f64::MIN)
        })
    }

    /// `merit` takes the numbers of true positives, of flagged points and of vulnerable ones.
    fn best_threshold_by(&self, merit: impl Fn(f64, f64, f64) -> f64) -> Option<f64> {
        let vulnerable = self.points.len() - self.safe_groups.len();
        if vulnerable == 0 || self.safe_groups.is_empty() {
            return None;
        }
        let (mut tp, mut flagged) = (0, 0);
        let merit_from = |tie: &[Point]| {
            tp += tie.iter().filter(|point| point.vulnerable).count();
            flagged += tie.len();
            (merit(tp as f64, flagged as f64, vulnerable as f64), tie[0].score)
        };
        let candidates = self.ties().map(merit_from).filter(|(_, score)| score.abs() < f64::MAX);
        candidates.max_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, score)| score)
    }
}
