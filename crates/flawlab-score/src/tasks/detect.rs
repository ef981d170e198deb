//! Detection, and the paired test.

use std::collections::BTreeMap;

use flawlab_core::run::{Case, Missing};
use flawlab_core::{Answer, Task, VALIDATION};

use super::{Confusion, Scoring};
use crate::curve::{Curve, Point};
use crate::entry::Entry;
use crate::frame::View;
use crate::sheet::{Figure, Sheet, Totals, ratio};
use crate::{Detection, PairCounts};

/// The samples that the model really flagged. The table's flags include the safe ones that it left
/// unanswered, since those count as wrong.
const FLAGS: usize = Confusion::COLUMNS;
/// The columns of pair outcomes, in the order of [`outcome`].
const PAIRS: usize = FLAGS + 1;
const PAIR_OUTCOMES: usize = 5;
const RANKED_RIGHT: usize = PAIRS + PAIR_OUTCOMES;
/// For each of [`strata`], its pairs and those of them that are ranked right.
const STRATA: usize = RANKED_RIGHT + 1;
/// Halves count as matched if they differ by at most this share of the longer one.
const MATCHED: f64 = 0.05;
const SIGNED: Option<(f64, f64)> = Some((-1.0, 1.0));

pub struct Detect;

impl Detect {
    /// The score from which a function counts as flagged, where no verdict says so.
    pub const THRESHOLD: f64 = 0.5;
}

#[derive(Debug, Clone, Copy)]
pub struct Verdict {
    vulnerable: bool,
    flagged: bool,
    /// Infinite where it stands in for a missing answer.
    score: Option<f64>,
    /// There was no answer. `flagged` is then the wrong verdict, but it is no flag and no half of a
    /// correct or reversed pair.
    abstained: bool,
}

impl Verdict {
    fn is_real_flag(&self) -> bool {
        self.flagged && !self.abstained
    }
}

impl Scoring for Detect {
    const TASK: Task = Task::Detect;
    const COMPARED: &'static [&'static str] = &["accuracy", "f1", "mcc", "net"];
    const SHARE_RIGHT: Option<&'static str> = Some("accuracy");
    const RIVALS: &'static [&'static str] = &["f1", "accuracy", "pair_correct", "net"];

    type Mark = Verdict;

    fn mark(case: &Case, answer: &Answer) -> Option<Verdict> {
        let flagged = answer.label.or(answer.score.map(|score| score >= Self::THRESHOLD))?;
        Some(Verdict {
            vulnerable: case.sample.label?,
            flagged,
            score: answer.score,
            abstained: false,
        })
    }

    fn blank(case: &Case, missing: Missing) -> Verdict {
        let vulnerable = case.sample.label == Some(true);
        let abstained = missing == Missing::Abstain;
        let flagged = (abstained || missing == Missing::Wrong) && !vulnerable;
        let score = if flagged { f64::INFINITY } else { f64::NEG_INFINITY };
        Verdict { vulnerable, flagged, score: Some(score), abstained }
    }

    fn sheet(view: &View<'_, Verdict>) -> Sheet {
        let mut sheet = counts(view, figures);
        sheet.curve = curve(view);
        sheet
    }

    fn control(view: &View<'_, Verdict>) -> Sheet {
        counts(view, figures_by_chance)
    }

    fn is_right(mark: &Verdict) -> Option<bool> {
        Some(mark.flagged == mark.vulnerable)
    }

    fn class(mark: &Verdict) -> Option<&'static str> {
        Some(class_name(mark.flagged))
    }

    fn detection(entry: &Entry<'_, Self>) -> Option<Detection> {
        let view = entry.view();
        let outcomes_of = |vulnerable: bool| {
            let mut counts = BTreeMap::new();
            let slots = (0..entry.frame.slots())
                .filter(|&slot| entry.case(slot).sample.label == Some(vulnerable));
            slots
                .filter_map(|slot| entry.outcome(slot))
                .for_each(|outcome| *counts.entry(outcome).or_default() += 1);
            (class_name(vulnerable), counts)
        };
        let vulnerable = view.grouped().filter(|(_, mark)| mark.vulnerable).count();
        let validation =
            view.filter(|slot| entry.case(slot).sample.split.as_deref() == Some(VALIDATION));
        Some(Detection {
            prevalence: ratio(vulnerable as f64, view.len() as f64),
            outcomes_by_class: [true, false].into_iter().map(outcomes_of).collect(),
            pairs: (!entry.frame.pairs.is_empty()).then(|| pair_counts(entry, &view)),
            validation_threshold: curve(&validation).best_threshold(),
        })
    }
}

fn class_name(vulnerable: bool) -> &'static str {
    if vulnerable { "vulnerable" } else { "safe" }
}

/// Correct, reversed, both flagged, both cleared or unanswered.
fn outcome(flawed: &Verdict, fixed: &Verdict) -> usize {
    match (flawed.flagged, fixed.flagged) {
        _ if flawed.abstained || fixed.abstained => 4,
        (true, false) => 0,
        (false, true) => 1,
        (true, true) => 2,
        (false, false) => 3,
    }
}

fn pair_counts(entry: &Entry<'_, Detect>, view: &View<'_, Verdict>) -> PairCounts {
    let seen = |slot: usize| entry.answers[slot].and_then(|answer| answer.seen.as_ref());
    let shown = |slot: usize| seen(slot).unwrap_or(&entry.case(slot).normalized);
    let (mut outcomes, mut counts) = ([0; PAIR_OUTCOMES], PairCounts::default());
    for [(a, flawed), (b, fixed)] in view.pairs() {
        outcomes[outcome(flawed, fixed)] += 1;
        let from_the_start = entry.case(a).normalized == entry.case(b).normalized;
        let after_truncation = !from_the_start && shown(a) == shown(b);
        counts.identical += usize::from(from_the_start || after_truncation);
        counts.identical_after_truncation += usize::from(after_truncation);
    }
    let [correct, reversed, both_flagged, both_cleared, unanswered] = outcomes;
    PairCounts {
        n: outcomes.iter().sum(),
        correct,
        reversed,
        both_flagged,
        both_cleared,
        unanswered,
        ..counts
    }
}

fn counts(view: &View<'_, Verdict>, formula: crate::sheet::Formula) -> Sheet {
    let mut sheet = Sheet::new(STRATA + 6, formula);
    for (group, mark) in view.grouped() {
        let [hit, flawed, flagged] =
            [mark.vulnerable && mark.flagged, mark.vulnerable, mark.flagged].map(f64::from);
        Confusion::from_margins(hit, flawed, flagged, 1.0).add_to(&mut sheet, group);
        sheet.add(FLAGS, group, mark.is_real_flag().into());
    }
    let has_scores = has_scores(view);
    for [(slot, flawed), (other, fixed)] in view.pairs() {
        let verdicts = (f64::from(flawed.flagged), f64::from(fixed.flagged));
        let (a, b) = flawed.score.zip(fixed.score).filter(|_| has_scores).unwrap_or(verdicts);
        sheet.add(PAIRS + outcome(flawed, fixed), view.group(slot), 1.0);
        let credit = match a == b {
            _ if flawed.abstained || fixed.abstained => 0.0,
            true => 0.5,
            false => f64::from(a > b),
        };
        sheet.add(RANKED_RIGHT, view.group(slot), credit);
        let length = |slot| view.frame.cases[view.frame.case_of(slot)].bytes;
        let within = length(slot).zip(length(other)).map(strata).unwrap_or_default();
        for (column, _) in (STRATA..).step_by(2).zip(within).filter(|(_, is_in)| *is_in) {
            sheet.add(column, view.group(slot), 1.0);
            sheet.add(column + 1, view.group(slot), credit);
        }
    }
    sheet
}

/// Whether the fix added code, removed code, and left the length nearly as it was.
fn strata((flawed, fixed): (usize, usize)) -> [bool; 3] {
    let is_matched = flawed.abs_diff(fixed) as f64 <= MATCHED * flawed.max(fixed) as f64;
    [fixed > flawed, fixed < flawed, is_matched]
}

/// `right` takes a stratum's sums, and gives its pairs that are ranked right.
fn stratum_figures(sums: &[f64], right: fn(&[f64]) -> f64) -> [Figure; 4] {
    let figure = |name, at: usize| {
        let own = &sums[STRATA + 2 * at..];
        Figure::share(name, right(own), (own[0], "pairs")).optional()
    };
    let (added, removed) = (figure("pair_rank_added", 0), figure("pair_rank_removed", 1));
    let mean = added.value.zip(removed.value).map(|(a, b)| a.midpoint(b));
    let balanced = Figure::new("pair_rank_balanced", mean, (added.n + removed.n, "pairs"))
        .supported_by(added.n.min(removed.n));
    [balanced.optional(), added, removed, figure("pair_rank_matched", 2)]
}

/// Whether any score says more than the verdict beside it.
fn has_scores(view: &View<'_, Verdict>) -> bool {
    let says_more = |mark: &Verdict| {
        mark.score.is_some_and(|score| score.is_finite() && score != f64::from(mark.flagged))
    };
    view.grouped().any(|(_, mark)| says_more(mark))
}

fn curve(view: &View<'_, Verdict>) -> Curve {
    if !has_scores(view) {
        return Curve::default();
    }
    // An answer that lacks a score ranks as the least sure of those with its verdict. Leaving it out
    // would reward a model that scores only the easy samples.
    let scores_of = |flagged: bool| {
        let alike = view.grouped().filter(move |(_, mark)| mark.flagged == flagged);
        alike.filter_map(|(_, mark)| mark.score).filter(|score| score.is_finite())
    };
    let least_sure_flag = scores_of(true).fold(f64::MAX, f64::min);
    let least_sure_clear = scores_of(false).fold(f64::MIN, f64::max);
    let keeps_all = view.frame.run.manifest.protocol.missing != Missing::Drop;
    let point = |(group, mark): (u32, &Verdict)| {
        let by_verdict = if mark.flagged { least_sure_flag } else { least_sure_clear };
        let score = mark.score.or(keeps_all.then_some(by_verdict))?;
        Some(Point { score, vulnerable: mark.vulnerable, group })
    };
    Curve::new(view.grouped().filter_map(point).collect())
}

fn figures(totals: &Totals<'_>) -> Vec<Figure> {
    let (sums, areas) = (totals.sums, totals.areas);
    let scored = (areas.vulnerable + areas.safe, "scores");
    let mut figures = verdict_figures(Confusion::from_sums(sums), sums[FLAGS]);
    for (name, value) in
        [("auc", areas.auc), ("pr_auc", areas.average_precision), ("vd_s", areas.vd_s)]
    {
        let rarer_class = areas.vulnerable.min(areas.safe);
        figures.push(Figure::new(name, value, scored).supported_by(rarer_class).optional());
    }
    figures.extend(pair_figures(std::array::from_fn(|at| sums[PAIRS + at]), sums[RANKED_RIGHT]));
    figures.extend(stratum_figures(sums, |own| own[1]));
    figures
}

/// The expected counts of a detector that flags each sample with the same chance. It answers every
/// question, so a model's silence does not lower the bar.
fn figures_by_chance(totals: &Totals<'_>) -> Vec<Figure> {
    let (model, flags) = (Confusion::from_sums(totals.sums), totals.sums[FLAGS]);
    let p = ratio(flags, model.all()).unwrap_or(0.0);
    let pairs: f64 = totals.sums[PAIRS..RANKED_RIGHT].iter().sum();
    let outcomes = [p * (1.0 - p), p * (1.0 - p), p * p, (1.0 - p) * (1.0 - p), 0.0];
    let chance = Confusion::from_margins(p * model.flawed(), model.flawed(), flags, model.all());
    let mut figures = verdict_figures(chance, flags);
    figures.extend(pair_figures(outcomes.map(|share| share * pairs), pairs / 2.0));
    figures.extend(stratum_figures(totals.sums, |own| own[0] / 2.0));
    figures
}

fn verdict_figures(table: Confusion, flags: f64) -> Vec<Figure> {
    let (all, flawed, flagged) = (table.all(), table.flawed(), table.flagged());
    let covariance = table.hits * table.clears - table.alarms * table.misses;
    let spread = (flawed * (all - flawed) * flagged * (all - flagged)).sqrt();
    // A constant prediction has no correlation with the truth; a constant truth has none to find.
    let mcc = (flawed > 0.0 && flawed < all).then(|| ratio(covariance, spread).unwrap_or(0.0));
    let mcc = mcc.map(|mcc| if mcc.abs() < 1e-12 { 0.0 } else { mcc });
    let mut figures =
        table.figures(["samples", "flagged samples", "vulnerable samples", "safe samples"]);
    figures.push(Figure::share("flag_rate", flags, (all, "samples")));
    let mcc = Figure::new("mcc", mcc, (all, "samples"));
    figures.push(mcc.supported_by(flawed.min(all - flawed)).within(SIGNED));
    figures
}

fn pair_figures(outcomes: [f64; PAIR_OUTCOMES], ranked_right: f64) -> [Figure; 8] {
    let [correct, reversed, flagged, cleared, unanswered] = outcomes;
    let answered = correct + reversed + flagged + cleared;
    let by_chance =
        (correct + flagged) * (reversed + flagged) + (reversed + cleared) * (correct + cleared);
    let share = |name, part| Figure::share(name, part, (answered + unanswered, "pairs")).optional();
    [
        share("pair_correct", correct),
        share("pair_reversed", reversed),
        share("both_flagged", flagged),
        share("both_cleared", cleared),
        share("same_answer", flagged + cleared),
        share("same_answer_independent", ratio(by_chance, answered).unwrap_or(0.0)),
        share("net", correct - reversed).within(SIGNED),
        share("pair_rank", ranked_right),
    ]
}
