//! Each model's score without and with context.

use flawlab_score::Estimate;
use flawlab_score::number;

use super::axis::{BELOW, Scale, extent};
use super::canvas::{Canvas, Font, Pen, Rect, Svg};
use super::labels::Key;
use super::medium::Medium;
use crate::html::names::Name;
use crate::html::style::{BLUE, INK, Style};

const BAR: f64 = 16.0;
const ROW: f64 = 2.0 * BAR + 16.0;
/// The name and the opacity of each of a model's two bars.
const SIDES: [(&str, f64); 2] = [("code alone", 0.25), ("with context", 0.85)];

pub fn draw(
    axis: &str,
    rows: &[(Name, [Estimate; 2])],
    baseline: Option<(Name, f64)>,
    medium: Medium,
) -> Svg {
    let left = Font::LABEL.widest(rows.iter().map(|(name, _)| &name.short)) + 14.0;
    let width = medium.narrow().max(left + 220.0);
    let plot = Rect::new((left, 4.0), width - left - 52.0, ROW * rows.len() as f64);
    let values = rows.iter().flat_map(|(_, both)| both).flat_map(extent);
    let x = Scale::around(values.chain(baseline.as_ref().map(|(_, score)| *score)));
    let x = x.onto(plot.left, plot.right);
    let mut canvas = Canvas::new(width);
    canvas.x_axis(plot, x, axis);
    for (position, (name, both)) in rows.iter().enumerate() {
        let middle = plot.top + ROW * (position as f64 + 0.5);
        canvas.name((left - 8.0, middle), name, Font::LABEL.end());
        for ((estimate, (side, opacity)), top) in both.iter().zip(SIDES).zip([middle - BAR, middle])
        {
            let (end, y) = (x.at(estimate.value.unwrap_or_default()), top + BAR / 2.0);
            canvas.hinted(&format!("{}, {side}: {estimate}", name.full), |canvas| {
                let bar = Rect { left: x.at(0.0), top: top + 1.0, right: end, bottom: top + BAR };
                canvas.fill(&bar.corners(), BLUE, opacity);
                if let Some((low, high)) = estimate.low.zip(estimate.high) {
                    canvas.line((x.at(low), y), (x.at(high), y), Pen::solid(INK, 1.4));
                }
            });
            canvas.text((width - 4.0, y), &number(estimate.value), Font::LABEL.end());
        }
    }
    let mut legend =
        SIDES.map(|(side, opacity)| (Key::Swatch(BLUE, opacity), side.into())).to_vec();
    if let Some((name, score)) = baseline {
        let pen = Pen { colour: INK, ..Pen::of(Style::NULL) };
        canvas.line((x.at(score), plot.top), (x.at(score), plot.bottom), pen);
        legend.push((Key::Line(pen), name.short));
    }
    let height = canvas.legend(plot.bottom + BELOW, &legend);
    canvas.finish(height)
}
