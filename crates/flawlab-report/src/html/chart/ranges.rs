//! How far each choice of protocol moves a score.

use flawlab_score::{Effect, number};

use super::axis::{BELOW, Scale};
use super::canvas::{Canvas, Font, Pen, Rect, Svg};
use super::labels::{Key, TICK};
use super::medium::Medium;
use crate::html::style::{BLUE, MUTED, RULE};

const ROW: f64 = 32.0;

/// Holds the bar of one choice.
pub struct Row<'a> {
    pub label: &'a str,
    pub effect: &'a Effect,
}

pub fn draw(axis: &str, rows: &[Row], medium: Medium) -> Svg {
    // A column has no room for the labels beside the bars.
    let (width, are_labels_above) = (medium.wide(), medium == Medium::Paper);
    let labels = Font::LABEL.widest(rows.iter().map(|row| row.label)) + 18.0;
    let (left, row_height) = if are_labels_above { (8.0, ROW + 10.0) } else { (labels, ROW) };
    let plot = Rect::new((left, 20.0), width - left - 130.0, row_height * rows.len() as f64);
    let x = Scale::around(rows.iter().map(|row| row.effect.largest_range));
    let x = x.onto(plot.left, plot.right);
    let paint = |for_scale: bool| if for_scale { (MUTED, 0.2) } else { (BLUE, 0.55) };
    let columns = [width - 68.0, width - 8.0];
    let mut canvas = Canvas::new(width);
    canvas.x_axis(plot, x, axis);
    for (right, heading) in columns.into_iter().zip(["median", "largest"]) {
        canvas.text((right, 10.0), heading, Font::SMALL.end());
    }
    for (position, &Row { label, effect }) in rows.iter().enumerate() {
        let for_scale = effect.choice.is_for_scale();
        let top = plot.top + row_height * position as f64;
        let y = top + row_height - ROW / 2.0 + if are_labels_above { 4.0 } else { 0.0 };
        if position > 0 && for_scale != rows[position - 1].effect.choice.is_for_scale() {
            canvas.line((4.0, top), (width - 4.0, top), Pen::solid(RULE, 1.0));
        }
        if are_labels_above {
            canvas.text((left + 3.0, y - 19.0), label, Font::LABEL);
        } else {
            canvas.text((left - 10.0, y), label, Font::LABEL.end());
        }
        let bar = Rect::new((left, y - 9.0), x.at(effect.median_range) - left, 18.0);
        let (colour, opacity) = paint(for_scale);
        canvas.fill(&bar.corners(), colour, opacity);
        for sweep in &effect.sweeps {
            let at = x.at(sweep.range);
            canvas.hinted(&format!("{}: {}", sweep.subject, number(Some(sweep.range))), |canvas| {
                canvas.line((at, y - 6.0), (at, y + 6.0), TICK);
            });
        }
        for (right, range) in columns.into_iter().zip([effect.median_range, effect.largest_range]) {
            canvas.text((right, y), &number(Some(range)), Font::LABEL.end());
        }
    }
    let mut legend = Vec::new();
    for (for_scale, text) in [(false, "median, same outputs"), (true, "median, for scale")] {
        let (colour, opacity) = paint(for_scale);
        if rows.iter().any(|row| row.effect.choice.is_for_scale() == for_scale) {
            legend.push((Key::Swatch(colour, opacity), text.to_owned()));
        }
    }
    legend.push((Key::Tick, "one model or data set".to_owned()));
    let height = canvas.legend(plot.bottom + BELOW, &legend);
    canvas.finish(height)
}
