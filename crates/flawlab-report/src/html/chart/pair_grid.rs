//! The four things that can happen to a function and its fix, one small grid for each model.

use flawlab_score::{Metrics, PairCounts};

use super::canvas::{Canvas, Font, Pen, Rect};
use super::style::{BLUE, INK, MUTED, RED, WHITE};
use super::{NARROW, Svg, WIDE};
use crate::html::names::Name;
use crate::html::words;

/// More grids than this need the whole width of the page.
pub const MOST_IF_NARROW: usize = 4;
const MARGIN: f64 = 38.0;
const GAP: f64 = 14.0;
/// The room under a grid for its count of unanswered pairs.
const FOOTER: f64 = 18.0;

pub struct Grid<'a> {
    pub name: &'a Name,
    pub counts: &'a PairCounts,
    /// The shares that flagging at the same rate by chance would give.
    pub by_chance: Option<&'a Metrics>,
}

pub fn draw(grids: &[Grid]) -> Svg {
    let (width, across) = match grids.len() {
        0 | 1 => (NARROW, 1),
        2..=MOST_IF_NARROW => (NARROW, 2),
        _ => (WIDE, 4),
    };
    let cell_height = match grids.len() {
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
        let frame = Rect::new(corner, step_x - GAP, 2.0 * cell_height);
        one(&mut canvas, frame, grid);
        if position % across == 0 {
            let font = Font { angle: -90.0, ..Font::SMALL.middle() };
            canvas.text((10.0, frame.centre().1), "vulnerable function", font);
            canvas.text((27.0, frame.top + cell_height / 2.0), "flagged", font);
            canvas.text((27.0, frame.bottom - cell_height / 2.0), "cleared", font);
        }
    }
    canvas.finish(grids.len().div_ceil(across) as f64 * step_y - 6.0)
}

fn one(canvas: &mut Canvas, frame: Rect, Grid { name, counts, by_chance }: &Grid) {
    let (width, height) = ((frame.right - frame.left) / 2.0, (frame.bottom - frame.top) / 2.0);
    let font = Font::LABEL.bold();
    // Cutting a long name further could make it the same as another.
    let size = (10.0 * font.size * (2.0 * width - 16.0) / font.width(&name.short)).floor() / 10.0;
    canvas.marker((frame.left + 6.0, frame.top - 30.0), name.style);
    canvas.name(
        (frame.left + 16.0, frame.top - 30.0),
        name,
        Font { size: size.min(font.size), ..font },
    );
    for (side, text) in [(0.5, "fix cleared"), (1.5, "fix flagged")] {
        canvas.text((frame.left + side * width, frame.top - 10.0), text, Font::SMALL.middle());
    }
    if counts.unanswered > 0 {
        let share = words::percent(counts.unanswered as f64 / counts.n as f64);
        let text = format!("{} unanswered ({share})", words::count(counts.unanswered));
        let font = Font { colour: INK, ..Font::SMALL.middle() };
        canvas.text((frame.centre().0, frame.bottom + FOOTER / 2.0 + 2.0), &text, font);
    }
    let cells = [
        ("correct", "pair_correct", counts.correct, BLUE, (0.0, 0.0)),
        ("both flagged", "both_flagged", counts.both_flagged, MUTED, (1.0, 0.0)),
        ("both cleared", "both_cleared", counts.both_cleared, MUTED, (0.0, 1.0)),
        ("reversed", "pair_reversed", counts.reversed, RED, (1.0, 1.0)),
    ];
    for (label, metric, count, colour, (column, row)) in cells {
        let cell =
            Rect::new((frame.left + column * width, frame.top + row * height), width, height);
        let share = count as f64 / counts.n.max(1) as f64;
        canvas.fill(&cell.corners(), colour, 0.06 + 0.5 * share);
        canvas.outline(cell, Pen::solid(WHITE, 2.0));
        let ((x, y), small) = (cell.centre(), Font { colour: INK, ..Font::SMALL.middle() });
        let chance = by_chance.and_then(|metrics| metrics.value(metric));
        let chance = chance.map(|share| format!(" (chance {})", words::percent(share)));
        canvas.text((x, y - 17.0), label, small);
        canvas.text((x, y), &words::count(count), Font { size: 17.0, ..font.middle() });
        canvas.text((x, y + 17.0), &(words::percent(share) + &chance.unwrap_or_default()), small);
    }
}
