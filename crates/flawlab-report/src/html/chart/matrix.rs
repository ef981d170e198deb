//! Every model against every other, for more pairs than a list can show.

use flawlab_score::Estimate;

use super::canvas::{Canvas, Font, Pen, Rect};
use super::labels::Key;
use super::style::{BLUE, GRID, INK, MUTED, RED, WHITE};
use super::{NARROW, Svg};
use crate::html::names::Name;

const CELL: (f64, f64) = (40.0, 22.0);
const AHEAD: f64 = 0.4;
const BEHIND: f64 = 0.2;

/// `cell` gives a row's model minus a column's, and whether the difference is clear.
pub fn draw(models: &[&Name], cell: impl Fn(usize, usize) -> Option<(Estimate, bool)>) -> Svg {
    let left = Font::LABEL.widest(models.iter().map(|name| &name.short)) + 40.0;
    let size = models.len() as f64;
    let mut canvas = Canvas::new(NARROW.max(left + CELL.0 * size + 4.0));
    for (row, name) in models.iter().enumerate() {
        let y = 24.0 + CELL.1 * (row as f64 + 0.5);
        let (x, number) = (|column: usize| left + CELL.0 * (column as f64 + 0.5), row + 1);
        canvas.name((left - 30.0, y), name, Font::LABEL.end());
        canvas.text((left - 6.0, y), &number.to_string(), Font::SMALL.end());
        canvas.text((x(row), 12.0), &number.to_string(), Font::SMALL.middle());
        for (column, other) in models.iter().enumerate() {
            let rect = Rect::around((x(column), y), CELL.0, CELL.1);
            canvas.outline(rect, Pen::solid(GRID, 1.0));
            let Some((estimate, is_clear)) = cell(row, column) else { continue };
            let Some(value) = estimate.value else { continue };
            let hint = format!("{} minus {}: {estimate}", name.short, other.short);
            canvas.hinted(&hint, |canvas| {
                if is_clear {
                    let (colour, opacity) = if value > 0.0 { (BLUE, AHEAD) } else { (RED, BEHIND) };
                    canvas.fill(&rect.corners(), colour, opacity);
                }
                let colour = if is_clear { INK } else { MUTED };
                let font = Font { colour, bold: is_clear, ..Font::SMALL.middle() };
                let text = if value.abs() < 0.005 { "0".into() } else { format!("{value:+.2}") };
                canvas.text(rect.centre(), &text.replace('-', "−"), font);
            });
        }
    }
    let legend = [
        (Key::Swatch(BLUE, AHEAD), "row clearly ahead".to_owned()),
        (Key::Swatch(RED, BEHIND), "row clearly behind".to_owned()),
        (Key::Swatch(WHITE, 1.0), "cannot be told apart".to_owned()),
    ];
    let height = canvas.legend(32.0 + CELL.1 * size, &legend);
    canvas.finish(height)
}
