//! How far each choice of protocol moves a score.

use flawlab_score::Effect;
use flawlab_score::metric::number;

use super::axis::{BELOW, Scale};
use super::canvas::{Canvas, Font, Pen, Rect};
use super::labels::{Key, TICK};
use super::style::{BLUE, MUTED, RULE};
use super::{Svg, WIDE};

const ROW: f64 = 32.0;

pub struct Row<'a> {
    pub label: &'a str,
    pub effect: &'a Effect,
    /// It is there for scale, and is no choice of protocol.
    pub for_scale: bool,
}

pub fn draw(axis: &str, rows: &[Row]) -> Svg {
    let left = Font::LABEL.widest(rows.iter().map(|row| row.label)) + 18.0;
    let plot = Rect::new((left, 20.0), WIDE - left - 140.0, ROW * rows.len() as f64);
    let x = Scale::around(rows.iter().map(|row| row.effect.largest_range));
    let x = x.onto(plot.left, plot.right);
    let paint = |for_scale: bool| if for_scale { (MUTED, 0.2) } else { (BLUE, 0.55) };
    let columns = [WIDE - 68.0, WIDE - 8.0];
    let mut canvas = Canvas::new(WIDE);
    canvas.x_axis(plot, x, axis);
    for (right, heading) in columns.into_iter().zip(["median", "largest"]) {
        canvas.text((right, 10.0), heading, Font::SMALL.end());
    }
    for (position, &Row { label, effect, for_scale }) in rows.iter().enumerate() {
        let y = plot.top + ROW * (position as f64 + 0.5);
        if position > 0 && for_scale != rows[position - 1].for_scale {
            canvas.line((4.0, y - ROW / 2.0), (WIDE - 4.0, y - ROW / 2.0), Pen::solid(RULE, 1.0));
        }
        canvas.text((left - 10.0, y), label, Font::LABEL.end());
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
        if rows.iter().any(|row| row.for_scale == for_scale) {
            legend.push((Key::Swatch(colour, opacity), text.to_owned()));
        }
    }
    legend.push((Key::Tick, "one model or data set".to_owned()));
    let height = canvas.legend(plot.bottom + BELOW, &legend);
    canvas.finish(height)
}
