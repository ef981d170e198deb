//! Location: lines flagged, and lines ranked.

use flawlab_core::run::{Case, Missing};
use flawlab_core::{Answer, Task};

use super::{Confusion, Scoring};
use crate::frame::View;
use crate::metric::TOP_K;
use crate::sheet::{Figure, Sheet, Totals, ratio};

/// In the pooled reading order, lines ranked below this count as not ranked.
const DEPTH: usize = 200;

const FUNCTIONS: usize = Confusion::COLUMNS;
/// For each k, the functions whose first flawed line has rank k.
const FIRST_HIT_AT: usize = FUNCTIONS + 1;
const FALSE_STARTS: usize = FIRST_HIT_AT + TOP_K.len();
/// For each rank, the functions whose ranking ends there, and the flawed lines that have it.
const ENDS_AT: usize = FALSE_STARTS + 1;
const FLAWED_AT: usize = ENDS_AT + DEPTH;

pub struct Locate;

/// Counts of one function's lines, among those that normalising left.
#[derive(Debug, Clone)]
pub struct Lines {
    all: usize,
    flawed: usize,
    flagged: usize,
    hits: usize,
    ranked: usize,
    /// The zero-based ranks of the flawed lines that were ranked.
    flawed_ranks: Vec<usize>,
}

impl Lines {
    fn new(case: &Case, flagged: &[u32], ranking: &[u32]) -> Self {
        // Whether each line is flawed, leaving out repeated lines and those that are not scored.
        let flaws_among = |lines: &mut dyn Iterator<Item = &u32>| -> Vec<bool> {
            let mut seen = vec![false; case.line_map.len()];
            let is_new = |line: &&u32| {
                case.line_map
                    .binary_search(line)
                    .is_ok_and(|at| !std::mem::replace(&mut seen[at], true))
            };
            lines.filter(is_new).map(|line| case.sample.lines.binary_search(line).is_ok()).collect()
        };
        let named = flaws_among(&mut flagged.iter());
        let ranked = flaws_among(&mut ranking.iter().chain(flagged));
        Self {
            all: case.line_map.len(),
            flawed: flaws_among(&mut case.sample.lines.iter()).len(),
            flagged: named.len(),
            hits: named.iter().filter(|&&flawed| flawed).count(),
            ranked: ranked.len(),
            flawed_ranks: (0..ranked.len()).filter(|&rank| ranked[rank]).collect(),
        }
    }

    fn table(&self, hits: f64) -> Confusion {
        Confusion::from_margins(hits, self.flawed as f64, self.flagged as f64, self.all as f64)
    }

    /// The clean lines to expect before the first flawed one, reading at random after `read` clean ones.
    fn false_starts_after(&self, read: usize) -> f64 {
        read as f64 + (self.all - self.flawed - read) as f64 / (self.flawed + 1) as f64
    }
}

impl Scoring for Locate {
    const TASK: Task = Task::Locate;
    const COMPARED: &'static [&'static str] = &["f1", "top_1", "top_10"];
    const SHARE_RIGHT: Option<&'static str> = Some("top_1");
    const RIVALS: &'static [&'static str] = &["f1", "accuracy", "top_10"];

    type Mark = Lines;

    fn mark(case: &Case, answer: &Answer) -> Option<Lines> {
        Some(Lines::new(
            case,
            answer.lines.as_deref()?,
            answer.ranking.as_deref().unwrap_or_default(),
        ))
    }

    fn blank(case: &Case, _: Missing) -> Lines {
        Lines::new(case, &[], &[])
    }

    fn sheet(view: &View<'_, Lines>) -> Sheet {
        let mut sheet = Sheet::new(FLAWED_AT + DEPTH, figures);
        for (group, lines) in view.grouped() {
            lines.table(lines.hits as f64).add_to(&mut sheet, group);
            sheet.add(FUNCTIONS, group, 1.0);
            let first_hit = lines.flawed_ranks.first().copied();
            if let Some(rank) = first_hit.filter(|&rank| rank < TOP_K.len()) {
                sheet.add(FIRST_HIT_AT + rank, group, 1.0);
            }
            let false_starts = first_hit
                .map_or_else(|| lines.false_starts_after(lines.ranked), |rank| rank as f64);
            sheet.add(FALSE_STARTS, group, false_starts);
            if let Some(last) = lines.ranked.min(DEPTH).checked_sub(1) {
                sheet.add(ENDS_AT + last, group, 1.0);
            }
            for rank in lines.flawed_ranks.iter().filter(|&&rank| rank < DEPTH) {
                sheet.add(FLAWED_AT + rank, group, 1.0);
            }
        }
        sheet
    }

    fn control(view: &View<'_, Lines>) -> Sheet {
        let mut sheet = Sheet::new(ENDS_AT, figures_by_function);
        for (group, lines) in view.grouped() {
            let hits = ratio((lines.flagged * lines.flawed) as f64, lines.all as f64);
            lines.table(hits.unwrap_or(0.0)).add_to(&mut sheet, group);
            sheet.add(FUNCTIONS, group, 1.0);
            sheet.add(FALSE_STARTS, group, lines.false_starts_after(0));
            let mut all_clean_so_far = 1.0;
            for rank in 0..lines.ranked.min(TOP_K.len()) {
                let hit =
                    all_clean_so_far * (lines.flawed as f64 / (lines.all - rank) as f64).min(1.0);
                sheet.add(FIRST_HIT_AT + rank, group, hit);
                all_clean_so_far -= hit;
            }
        }
        sheet
    }

    fn is_right(mark: &Lines) -> Option<bool> {
        Some(mark.flawed_ranks.first() == Some(&0))
    }

    fn credit(mark: &Lines) -> Option<f64> {
        mark.table(mark.hits as f64).f1()
    }
}

fn figures_by_function(totals: &Totals<'_>) -> Vec<Figure> {
    let sums = totals.sums;
    let functions = (sums[FUNCTIONS], "functions");
    let table = Confusion::from_sums(sums);
    let mut figures = table.figures(["lines", "flagged lines", "flawed lines", "clean lines"]);
    figures.push(Figure::share("flag_rate", table.flagged(), (table.all(), "lines")));
    let mut found = 0.0;
    for (name, first_hits) in TOP_K.into_iter().zip(&sums[FIRST_HIT_AT..]) {
        found += first_hits;
        figures.push(Figure::share(name, found, functions));
    }
    let clean_lines = ratio(table.alarms + table.clears, functions.0);
    let bounds = clean_lines.map(|most| (0.0, most));
    figures.push(Figure::share("ifa", sums[FALSE_STARTS], functions).within(bounds));
    figures
}

fn figures(totals: &Totals<'_>) -> Vec<Figure> {
    let table = Confusion::from_sums(totals.sums);
    let (all, flawed) = (table.all(), table.flawed());

    // Everyone's first line is read, then everyone's second, and last all that is not ranked.
    let ends = &totals.sums[ENDS_AT..FLAWED_AT];
    let mut still_ranked: f64 = ends.iter().sum();
    let (mut read, mut found) = (0.0, 0.0);
    let mut steps = Vec::new();
    for (ending, flawed_here) in ends.iter().zip(&totals.sums[FLAWED_AT..]) {
        if still_ranked <= 0.0 {
            break;
        }
        (read, found) = (read + still_ranked, found + flawed_here);
        steps.push((read, found));
        still_ranked -= ending;
    }
    steps.push((all, flawed));

    let effort = interpolate(steps.iter().map(|&(read, found)| (found, read)), 0.2 * flawed);
    let recall = interpolate(steps.iter().copied(), 0.01 * all);
    let mut figures = figures_by_function(totals);
    figures.push(Figure::share("effort_at_20_recall", effort, (all, "lines")));
    figures.push(Figure::share("recall_at_1_loc", recall, (flawed, "flawed lines")));
    figures
}

/// The height at which a rising line from the origin through `points` first reaches `x`.
fn interpolate(points: impl Iterator<Item = (f64, f64)>, x: f64) -> f64 {
    let mut from = (0.0, 0.0);
    for to in points {
        if to.0 >= x {
            return from.1 + (to.1 - from.1) * ratio(x - from.0, to.0 - from.0).unwrap_or(0.0);
        }
        from = to;
    }
    from.1
}
