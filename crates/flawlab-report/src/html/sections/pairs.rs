//! The charts of the paired test.

use flawlab_score::Estimate;
use flawlab_tasks::scoring::Metric;
use flawlab_tasks::scoring::detection::{BOTH_FLAGGED, NET, PAIR_CORRECT, PAIR_REVERSED};
use flawlab_tasks::scoring::metric::{F1, FLAG_RATE};

use crate::html::chart::{map, pair_grid, shuffle};
use crate::html::leaderboard::{Entry, Leaderboard};
use crate::html::view::Figure;
use crate::html::words;

/// The leaderboard shuffle ranks the detectors by each of these.
const SHUFFLED_BY: [&Metric; 3] = [F1, PAIR_CORRECT, NET];

/// There are no charts unless some entry was scored on pairs.
pub fn figures(board: &Leaderboard, entries: &[Entry]) -> Vec<Figure> {
    let paired: Vec<_> = entries.iter().filter(|entry| entry.estimate(NET).is_some()).collect();
    if paired.is_empty() {
        return Vec::new();
    }
    let detectors: Vec<_> = paired.iter().filter_map(|entry| detector(entry)).collect();
    let grids: Vec<_> = paired.iter().filter_map(|entry| grid(entry)).collect();
    let svg = map::draw(&detectors, grids.len() > pair_grid::MOST_IF_NARROW, board.medium);
    let mut caption = String::from(
        "Only height depends on the patch. Along the zero line, flagging more raises F1 to 0.667 \
         without reading any code. Crosses are 95% intervals.",
    );
    if grids.iter().any(|grid| grid.counts.unanswered > 0) {
        caption += " The lines of equal F1 hold only for models that answered every pair.";
    }
    let mut figures = vec![Figure::new("Detector map", &board.data, &caption, svg)];

    let caption = "What each model said of a vulnerable function and of its fix. “Chance” is what \
                   flagging as much at random would give.";
    figures.push(Figure::new(
        "Pair outcomes",
        &board.data,
        caption,
        pair_grid::draw(&grids, board.medium),
    ));

    let scores =
        |entry: &Entry| SHUFFLED_BY.iter().map(|metric| entry.metrics.value(metric)).collect();
    let ranked: Vec<_> =
        paired.iter().filter_map(|entry| Some(&entry.name).zip(scores(entry))).collect();
    if ranked.len() > 1 {
        let caption = "The same answers, ranked by three metrics. Where lines cross, the metric \
                       decides the order.";
        let svg = shuffle::draw(&SHUFFLED_BY.map(words::heading), &ranked, board.medium);
        figures.push(Figure::new("Leaderboard shuffle", &board.data, caption, svg));
    }
    figures
}

fn detector<'a>(entry: &'a Entry) -> Option<map::Detector<'a>> {
    let share = |metric| entry.metrics.value(metric);
    let among_pairs = share(BOTH_FLAGGED)? + share(PAIR_CORRECT)?.midpoint(share(PAIR_REVERSED)?);
    let (overall, net) = (entry.estimate(FLAG_RATE)?, entry.estimate(NET)?);
    // The interval is that of all samples, so it only holds where all of them are in pairs.
    let flag_rate = if overall.n == 2 * net.n {
        overall
    } else {
        Estimate { value: Some(among_pairs), low: None, high: None, ..overall }
    };
    Some(map::Detector { name: &entry.name, flag_rate, net })
}

fn grid<'a>(entry: &'a Entry) -> Option<pair_grid::Grid<'a>> {
    let counts = entry.result.pairs().filter(|_| entry.is_named)?;
    Some(pair_grid::Grid { name: &entry.name, counts, by_chance: entry.control() })
}
