//! A confusion matrix, in which each cell is shaded by its share of its row.

use super::canvas::{Canvas, Font, Pen, Rect, Svg};
use super::labels::Key;
use super::medium::Medium;
use crate::confusion::Grid;
use crate::html::style::{BLUE, GRID, INK, RED};

const CELL_HEIGHT: f64 = 22.0;
/// The opacity of a cell that holds its whole row. Text must stay legible on it.
const DARKEST: f64 = 0.6;
const RIGHT: Pen = Pen { colour: INK, width: 1.0, dash: "" };

pub fn draw(grid: &Grid<'_>, medium: Medium) -> Svg {
    let cell_width = if medium == Medium::Page { 32.0 } else { 25.0 };
    let left = Font::LABEL.widest(&grid.rows) + 12.0;
    let top = Font::SMALL.widest(&grid.columns) + 12.0;
    let mut canvas =
        Canvas::new(medium.narrow().max(left + cell_width * grid.columns.len() as f64 + 4.0));
    let x = |column: usize| left + cell_width * (column as f64 + 0.5);
    for (column, answer) in grid.columns.iter().enumerate() {
        canvas.text((x(column), top - 6.0), answer, Font { angle: -90.0, ..Font::SMALL });
    }
    for (row, (truth, counts)) in grid.rows.iter().zip(&grid.counts).enumerate() {
        let y = top + CELL_HEIGHT * (row as f64 + 0.5);
        canvas.text((left - 6.0, y), truth, Font::LABEL.end());
        let total: usize = counts.iter().sum();
        for (column, &count) in counts.iter().enumerate() {
            let rect = Rect::around((x(column), y), cell_width, CELL_HEIGHT);
            canvas.outline(rect, Pen::solid(GRID, 1.0));
            if count == 0 {
                continue;
            }
            let is_right = grid.is_right(row, column);
            let hint = format!("{count} of {total} with {truth} got {}", grid.columns[column]);
            canvas.hinted(&hint, |canvas| {
                let opacity = DARKEST * count as f64 / total as f64;
                canvas.fill(&rect.corners(), if is_right { BLUE } else { RED }, opacity);
                if is_right {
                    // In grey, only this tells a right cell from a wrong one.
                    canvas.outline(
                        Rect::around((x(column), y), cell_width - 2.0, CELL_HEIGHT - 2.0),
                        RIGHT,
                    );
                }
                let font = Font { colour: INK, bold: is_right, ..Font::SMALL.middle() };
                canvas.text(rect.centre(), &count.to_string(), font);
            });
        }
    }
    let legend = [
        (Key::Swatch(BLUE, DARKEST), "right (framed)".to_owned()),
        (Key::Swatch(RED, DARKEST), "wrong".to_owned()),
    ];
    let height = canvas.legend(top + 8.0 + CELL_HEIGHT * grid.rows.len() as f64, &legend);
    canvas.finish(height)
}
