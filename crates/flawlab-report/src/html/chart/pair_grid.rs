//! The four things that can happen to a function and its fix, one small grid for each model.

use flawlab_core::percent;
use flawlab_score::Metrics;
use flawlab_tasks::scoring::detection::{
    BOTH_CLEARED, BOTH_FLAGGED, PAIR_CORRECT, PAIR_REVERSED, PairCounts,
};

use super::canvas::{Canvas, Font, Pen, Rect, Svg};
use super::medium::Medium;
use crate::html::names::Name;
use crate::html::style::{BLUE, INK, MUTED, RED, WHITE};
use crate::html::words;

/// More grids than this need the whole width of the page.
pub const MOST_IF_NARROW: usize = 4;
const MARGIN: f64 = 38.0;
const GAP: f64 = 14.0;
/// The room under a grid for its count of unanswered pairs.
const FOOTER: f64 = 18.0;

/// Holds the pairs of one model.
pub struct Grid<'a> {
    pub name: &'a Name,
    pub counts: &'a PairCounts,
    /// The shares that flagging at the same rate by chance would give.
    pub by_chance: Option<&'a Metrics>,
}

pub fn draw(grids: &[Grid], medium: Medium) -> Svg {
    let (width, across) = match grids.len() {
        0 | 1 => (medium.narrow(), 1),
        2.. if medium == Medium::Paper => {
            let names = Font::LABEL.widest(grids.iter().map(|grid| &grid.name.short));
            let in_column = if names > 0.45 * medium.narrow() { 1 } else { 2 };
            // Many grids would be taller than a page, so they take both of its columns.
            if grids.len() > 2 * in_column + 1 {
                (2.1 * medium.narrow(), 2 * in_column)
            } else {
                (medium.narrow(), in_column)
            }
        }
        2..=MOST_IF_NARROW => (medium.narrow(), 2),
        _ => (medium.wide(), 4),
    };
    let cell_height = match grids.len() {
        _ if medium == Medium::Paper => 68.0,
        1 | 2 => 150.0,
        3 | 4 => 78.0,
        _ => 58.0,
    };
    let footer = if grids.iter().any(|grid| grid.counts.unanswered > 0) { FOOTER } else { 0.0 };
    let step_x = (width - MARGIN + GAP - 2.0) / across as f64;
    let step_y = 2.0 * cell_height + 54.0 + footer;
    let mut canvas = Canvas::new(width);
    for (position, grid) in grids.iter().enumerate() {
        let (column, row) = ((position % across) as f64, (position / across) as f64);
        let corner = (MARGIN + column * step_x, 44.0 + row * step_y);
        let bounds = Rect::new(corner, step_x - GAP, 2.0 * cell_height);
        draw_grid(&mut canvas, bounds, grid);
        if position % across == 0 {
            let font = Font { angle: -90.0, ..Font::SMALL.middle() };
            canvas.text((10.0, bounds.centre_y()), "vulnerable function", font);
            canvas.text((27.0, bounds.top + cell_height / 2.0), "flagged", font);
            canvas.text((27.0, bounds.bottom - cell_height / 2.0), "cleared", font);
        }
    }
    canvas.finish(grids.len().div_ceil(across) as f64 * step_y - 6.0)
}

fn draw_grid(canvas: &mut Canvas, bounds: Rect, Grid { name, counts, by_chance }: &Grid) {
    let (width, height) = ((bounds.right - bounds.left) / 2.0, (bounds.bottom - bounds.top) / 2.0);
    let font = Font::LABEL.bold();
    // Cutting a long name further could make it the same as another.
    let size = (10.0 * font.size * (2.0 * width - 16.0) / font.width(&name.short)).floor() / 10.0;
    canvas.marker((bounds.left + 6.0, bounds.top - 30.0), name.style);
    canvas.name(
        (bounds.left + 16.0, bounds.top - 30.0),
        name,
        Font { size: size.min(font.size), ..font },
    );
    for (side, text) in [(0.5, "fix cleared"), (1.5, "fix flagged")] {
        canvas.text((bounds.left + side * width, bounds.top - 10.0), text, Font::SMALL.middle());
    }
    if counts.unanswered > 0 {
        let share = percent(counts.unanswered as f64 / counts.n as f64);
        let text = format!("{} unanswered ({share})", words::count(counts.unanswered));
        let font = Font { colour: INK, ..Font::SMALL.middle() };
        canvas.text((bounds.centre_x(), bounds.bottom + FOOTER / 2.0 + 2.0), &text, font);
    }
    let cells = [
        ("correct", PAIR_CORRECT, counts.correct, BLUE, (0.0, 0.0)),
        ("both flagged", BOTH_FLAGGED, counts.both_flagged, MUTED, (1.0, 0.0)),
        ("both cleared", BOTH_CLEARED, counts.both_cleared, MUTED, (0.0, 1.0)),
        ("reversed", PAIR_REVERSED, counts.reversed, RED, (1.0, 1.0)),
    ];
    for (label, metric, count, colour, (column, row)) in cells {
        let cell =
            Rect::new((bounds.left + column * width, bounds.top + row * height), width, height);
        let share = count as f64 / counts.n.max(1) as f64;
        canvas.fill(&cell.corners(), colour, 0.06 + 0.5 * share);
        canvas.outline(cell, Pen::solid(WHITE, 2.0));
        let ((x, y), small) = (cell.centre(), Font { colour: INK, ..Font::SMALL.middle() });
        let chance = by_chance.and_then(|metrics| metrics.value(metric));
        let mut shares = vec![percent(share)];
        shares.extend(chance.map(|share| format!("(chance {})", percent(share))));
        if small.width("100% (chance 100%)") < width + 12.0 {
            shares = vec![shares.join(" ")];
        }
        let y = y - 6.0 * (shares.len() - 1) as f64;
        canvas.text((x, y - 17.0), label, small);
        canvas.text((x, y), &words::count(count), Font { size: 17.0, ..font.middle() });
        for (line, text) in shares.iter().enumerate() {
            canvas.text((x, y + 17.0 + 13.0 * line as f64), text, small);
        }
    }
}
