//! A few models one below the other in each slice of the data, as narrow as a paper's column.

use super::axis::{BELOW, Scale};
use super::canvas::{Canvas, Font, Rect, Svg};
use super::columns::Series;
use super::labels::{Key, TICK};
use super::medium::Medium;
use crate::html::style::SHADE;
use crate::short_names::clip;

/// The room for one model in a slice, and the least for a slice's two lines of text.
const STEP: f64 = 10.0;
const LEAST_BAND: f64 = 30.0;
const LONGEST_LABEL: usize = 16;

/// Takes what [`columns::draw`](super::columns::draw) does.
pub fn draw(axis: &str, x: Scale, slices: &[[String; 2]], all: &[Series], baseline: &str) -> Svg {
    let labels = Vec::from_iter(slices.iter().map(|[name, _]| clip(name, LONGEST_LABEL)));
    let sizes = Font::SMALL.widest(slices.iter().map(|[_, size]| size));
    let (width, left) = (Medium::Paper.narrow(), Font::LABEL.widest(&labels).max(sizes) + 12.0);
    let band = LEAST_BAND.max(STEP * all.len() as f64 + 6.0);
    let plot = Rect::new((left, 4.0), width - left - 16.0, band * slices.len() as f64);
    let x = x.onto(plot.left, plot.right);
    let middle = |slice: usize| plot.top + band * (slice as f64 + 0.5);
    let mut canvas = Canvas::new(width);
    for (slice, ([_, size], label)) in slices.iter().zip(&labels).enumerate() {
        if slice % 2 == 0 {
            canvas.fill(
                &Rect::around((width / 2.0, middle(slice)), width, band).corners(),
                SHADE,
                1.0,
            );
        }
        canvas.text((left - 8.0, middle(slice) - 7.0), label, Font::LABEL.end());
        canvas.text((left - 8.0, middle(slice) + 7.0), size, Font::SMALL.end());
    }
    canvas.x_axis(plot, x, axis);
    let mut has_ticks = false;
    for (position, Series { name, scores }) in all.iter().enumerate() {
        let offset = STEP * (position as f64 - (all.len() - 1) as f64 / 2.0);
        for (slice, score) in scores.iter().enumerate() {
            let Some((estimate, baseline)) = score else { continue };
            let y = middle(slice) + offset;
            // The axis already has a line at zero.
            if let Some(at) = baseline.filter(|score| score.abs() > 1e-9).map(|score| x.at(score)) {
                canvas.line((at, y - STEP / 2.0), (at, y + STEP / 2.0), TICK);
                has_ticks = true;
            }
            canvas.estimate(estimate, name.style, |value| (x.at(value), y));
        }
    }
    let key = |series: &Series| (Key::Marker(series.name.style), series.name.short.clone());
    let legend = all.iter().map(key).chain(has_ticks.then(|| (Key::Tick, baseline.to_owned())));
    let height = canvas.legend(plot.bottom + BELOW, &Vec::from_iter(legend));
    canvas.finish(height)
}
