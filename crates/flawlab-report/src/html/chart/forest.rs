//! Estimates with their intervals, one to a row.

use flawlab_score::Estimate;

use super::axis::{BELOW, Scale};
use super::canvas::{Canvas, Font, Rect};
use super::labels::{Key, TICK};
use super::{NARROW, Style, Svg, extent};
use crate::html::names::Name;

const ROW: f64 = 26.0;

pub struct Row {
    pub name: Name,
    pub estimate: Estimate,
    /// What the model's own-rate control gets.
    pub control: Option<f64>,
}

pub fn draw(axis: &str, rows: &[Row], legend: &[(Style, &str)]) -> Svg {
    let values = rows.iter().flat_map(|row| extent(&row.estimate).chain(row.control));
    on_scale(Scale::around(values), axis, rows, legend)
}

pub fn on_scale(scale: Scale, axis: &str, rows: &[Row], legend: &[(Style, &str)]) -> Svg {
    let left = Font::LABEL.widest(rows.iter().map(|row| &row.name.short)) + 18.0;
    let width = NARROW.max(left + 330.0);
    let plot = Rect::new((left, 4.0), width - left - 20.0, ROW * rows.len() as f64 + 8.0);
    let x = scale.onto(plot.left, plot.right);
    let mut canvas = Canvas::new(width);
    canvas.x_axis(plot, x, axis);
    for (position, Row { name, estimate, control }) in rows.iter().enumerate() {
        let y = plot.top + 4.0 + ROW * (position as f64 + 0.5);
        canvas.name((left - 12.0, y), name, Font::LABEL.end());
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
