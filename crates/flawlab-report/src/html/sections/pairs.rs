//! The charts of the paired test.

use flawlab_score::Estimate;

use crate::html::board::{Board, Contender};
use crate::html::chart::{map, pair_grid, shuffle};
use crate::html::view::Figure;
use crate::html::words;

const RIVALS: [&str; 3] = ["f1", "pair_correct", "net"];

pub fn figures(board: &Board, contenders: &[Contender]) -> Vec<Figure> {
    let paired: Vec<_> = contenders.iter().filter(|one| one.estimate("net").is_some()).collect();
    if paired.is_empty() {
        return Vec::new();
    }
    let detectors: Vec<_> = paired.iter().filter_map(|one| detector(one)).collect();
    let grids: Vec<_> = paired.iter().filter_map(|one| grid(one)).collect();
    let svg = map::draw(&detectors, grids.len() > pair_grid::MOST_IF_NARROW);
    let mut caption = "Only height depends on the patch. Along the zero line, flagging more raises F1 to 0.667 without reading any code. Crosses are 95% intervals.".to_owned();
    let has_unanswered = grids.iter().any(|grid| grid.counts.unanswered > 0);
    if has_unanswered {
        caption += " The lines of equal F1 hold only for models that answered every pair.";
    }
    let mut figures = vec![Figure::new("Detector map", &board.data, &caption, svg)];

    let caption = "What each model said of a vulnerable function and of its fix. “Chance” is what flagging as much at random would give.";
    figures.push(Figure::new("Pair outcomes", &board.data, caption, pair_grid::draw(&grids)));

    let scores = |one: &Contender| RIVALS.iter().map(|metric| one.metrics.value(metric)).collect();
    let ranked: Vec<_> = paired.iter().filter_map(|one| Some(&one.name).zip(scores(one))).collect();
    if ranked.len() > 1 {
        let caption = "The same answers, ranked by three metrics. Where lines cross, the metric decides the order.";
        let svg = shuffle::draw(&RIVALS.map(words::heading), &ranked);
        figures.push(Figure::new("Leaderboard shuffle", &board.data, caption, svg));
    }
    figures
}

fn detector<'a>(one: &'a Contender) -> Option<map::Detector<'a>> {
    let share = |metric| one.metrics.value(metric);
    let among_pairs =
        share("both_flagged")? + share("pair_correct")?.midpoint(share("pair_reversed")?);
    // The interval is that of all samples, so it only holds where all of them are in pairs.
    let (overall, net) = (one.estimate("flag_rate")?, one.estimate("net")?);
    let flag_rate = match overall.n == 2 * net.n {
        true => overall,
        false => Estimate { value: Some(among_pairs), low: None, high: None, ..overall },
    };
    Some(map::Detector { name: &one.name, flag_rate, net })
}

fn grid<'a>(one: &'a Contender) -> Option<pair_grid::Grid<'a>> {
    let counts = one.result.detection.as_ref()?.pairs.as_ref().filter(|_| one.is_named)?;
    Some(pair_grid::Grid { name: &one.name, counts, by_chance: one.control() })
}
