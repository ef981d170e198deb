//! Estimates with their intervals, one to a row.

use flawlab_score::Estimate;

use super::axis::{BELOW, Scale, extent};
use super::canvas::{Canvas, Font, Rect, Svg};
use super::labels::{Key, TICK};
use super::medium::Medium;
use crate::html::names::Name;
use crate::html::style::Style;

const ROW: f64 = 26.0;
/// A narrower plot has no room for the labels of its axis.
const LEAST_PLOT: f64 = 250.0;

/// Holds one row of the chart.
pub struct Row {
    pub name: Name,
    pub estimate: Estimate,
    /// What the model's control gets.
    pub control: Option<f64>,
}

pub fn draw(axis: &str, rows: &[Row], legend: &[(Style, &str)], medium: Medium) -> Svg {
    let values = rows.iter().flat_map(|row| extent(&row.estimate).chain(row.control));
    on_scale(Scale::around(values), axis, rows, legend, medium)
}

pub fn on_scale(
    scale: Scale,
    axis: &str,
    rows: &[Row],
    legend: &[(Style, &str)],
    medium: Medium,
) -> Svg {
    let names = Font::LABEL.widest(rows.iter().map(|row| &row.name.short)) + 18.0;
    // Names that would leave a column no room for the plot stand above their rows.
    let are_names_above = medium == Medium::Paper && names + LEAST_PLOT > medium.narrow();
    let (left, row_height) = if are_names_above { (20.0, ROW + 8.0) } else { (names, ROW) };
    let width = medium.narrow().max(if are_names_above { names } else { names + LEAST_PLOT });
    let plot = Rect::new((left, 4.0), width - left - 20.0, row_height * rows.len() as f64 + 8.0);
    let x = scale.onto(plot.left, plot.right);
    let mut canvas = Canvas::new(width);
    canvas.x_axis(plot, x, axis);
    for (position, Row { name, estimate, control }) in rows.iter().enumerate() {
        let y = plot.top + 4.0 + row_height * (position + 1) as f64 - ROW / 2.0;
        if are_names_above {
            canvas.name_over_grid((4.0, y - 14.0), name);
        } else {
            canvas.name((left - 12.0, y), name, Font::LABEL.end());
        }
        if let Some(at) = control.map(|control| x.at(control)) {
            canvas.line((at, y - 8.0), (at, y + 8.0), TICK);
        }
        canvas.hinted(&format!("{}: {estimate}", name.full), |canvas| {
            canvas.estimate(estimate, name.style, |value| (x.at(value), y));
        });
    }
    let used = legend.iter().filter(|(style, _)| rows.iter().any(|row| row.name.style == *style));
    let mut keys: Vec<_> = used.map(|&(style, text)| (Key::Marker(style), text.into())).collect();
    if rows.iter().any(|row| row.control.is_some()) {
        keys.push((Key::Tick, "the baseline made from its own answers".to_owned()));
    }
    let height = canvas.legend(plot.bottom + BELOW, &keys);
    canvas.finish(height)
}
