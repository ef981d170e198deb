//! Every model against every other, for more pairs than a list can show.

use flawlab_score::Estimate;

use super::canvas::{Canvas, Font, Pen, Rect, Svg};
use super::labels::Key;
use super::medium::Medium;
use crate::html::names::Name;
use crate::html::style::{BLUE, GRID, INK, MUTED, RED, WHITE};

const CELL_HEIGHT: f64 = 22.0;
/// These two are the opacities of cells that hold a clear difference.
const AHEAD: f64 = 0.4;
const BEHIND: f64 = 0.2;

/// Holds the comparison of a row's model with a column's.
#[derive(Clone, Copy)]
pub struct Cell {
    /// The row's model minus the column's.
    pub difference: Estimate,
    /// Whether the row's model is the better one.
    pub is_ahead: bool,
    pub is_clear: bool,
}

/// `cell` takes the positions in `models` of a row and of a column.
pub fn draw(models: &[&Name], medium: Medium, cell: impl Fn(usize, usize) -> Option<Cell>) -> Svg {
    let cell_width = if medium == Medium::Page { 40.0 } else { 32.0 };
    let left = Font::LABEL.widest(models.iter().map(|name| &name.short)) + 40.0;
    let size = models.len() as f64;
    let mut canvas = Canvas::new(medium.narrow().max(left + cell_width * size + 4.0));
    for (row, name) in models.iter().enumerate() {
        let y = 24.0 + CELL_HEIGHT * (row as f64 + 0.5);
        let (x, number) = (|column: usize| left + cell_width * (column as f64 + 0.5), row + 1);
        canvas.name((left - 30.0, y), name, Font::LABEL.end());
        canvas.text((left - 6.0, y), &number.to_string(), Font::SMALL.end());
        canvas.text((x(row), 12.0), &number.to_string(), Font::SMALL.middle());
        for (column, other) in models.iter().enumerate() {
            let rect = Rect::around((x(column), y), cell_width, CELL_HEIGHT);
            canvas.outline(rect, Pen::solid(GRID, 1.0));
            let Some(Cell { difference, is_ahead, is_clear }) = cell(row, column) else { continue };
            let Some(value) = difference.value else { continue };
            let hint = format!("{} minus {}: {difference}", name.short, other.short);
            canvas.hinted(&hint, |canvas| {
                if is_clear {
                    let (colour, opacity) = if is_ahead { (BLUE, AHEAD) } else { (RED, BEHIND) };
                    canvas.fill(&rect.corners(), colour, opacity);
                }
                let colour = if is_clear { INK } else { MUTED };
                let font = Font { colour, bold: is_clear, ..Font::SMALL.middle() };
                let text = if value.abs() < 0.005 { "0".into() } else { format!("{value:+.2}") };
                let text = if medium == Medium::Page { text } else { text.replacen("0.", ".", 1) };
                canvas.text(rect.centre(), &text.replace('-', "−"), font);
            });
        }
    }
    let legend = [
        (Key::Swatch(BLUE, AHEAD), "row clearly ahead".to_owned()),
        (Key::Swatch(RED, BEHIND), "row clearly behind".to_owned()),
        (Key::Swatch(WHITE, 1.0), "cannot be told apart".to_owned()),
    ];
    let height = canvas.legend(32.0 + CELL_HEIGHT * size, &legend);
    canvas.finish(height)
}
