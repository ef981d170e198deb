//! A few models side by side in each slice of the data, as wide as the page.

use flawlab_score::Estimate;

use super::axis::{BESIDE, Scale};
use super::canvas::{Canvas, Font, Rect, Svg};
use super::labels::{Key, TICK};
use super::medium::Medium;
use crate::html::names::Name;
use crate::html::style::SHADE;
use crate::short_names::clip;

/// Holds one model's scores on all slices.
pub struct Series<'a> {
    pub name: &'a Name,
    /// For each slice, this has the model's score and its baseline's.
    pub scores: Vec<Option<(Estimate, Option<f64>)>>,
}

/// How many models one chart holds before their markers touch or their shapes repeat.
pub fn capacity(slices: usize) -> usize {
    (110 / slices.max(1)).clamp(1, 6)
}

/// Each slice has a name and a size. `baseline` says what the short strokes stand for.
pub fn draw(axis: &str, y: Scale, slices: &[[String; 2]], all: &[Series], baseline: &str) -> Svg {
    let width = Medium::Page.wide();
    let plot = Rect { left: BESIDE, top: 10.0, right: width - 8.0, bottom: 270.0 };
    let y = y.onto(plot.bottom, plot.top);
    let band = (plot.right - plot.left) / slices.len().max(1) as f64;
    let step = f64::min(0.8 * band / all.len().max(1) as f64, 18.0);
    let middle = |slice: usize| plot.left + band * (slice as f64 + 0.5);
    let mut canvas = Canvas::new(width);
    for (slice, [name, size]) in slices.iter().enumerate() {
        if slice % 2 == 0 {
            let stripe =
                Rect::around((middle(slice), plot.centre_y()), band, plot.bottom - plot.top);
            canvas.fill(&stripe.corners(), SHADE, 0.7);
        }
        let fits = |text: &String| Font::LABEL.width(text) < band - 4.0;
        let short =
            (1..=40).rev().map(|longest| clip(name, longest)).find(fits).unwrap_or_default();
        canvas.hinted(name, |canvas| {
            canvas.text((middle(slice), plot.bottom + 14.0), &short, Font::LABEL.middle());
        });
        if Font::SMALL.width(size) < band {
            canvas.text((middle(slice), plot.bottom + 29.0), size, Font::SMALL.middle());
        }
    }
    canvas.y_axis(plot, y, axis);
    let mut has_ticks = false;
    for (position, Series { name, scores }) in all.iter().enumerate() {
        let offset = step * (position as f64 - (all.len() - 1) as f64 / 2.0);
        for (slice, ([label, _], score)) in slices.iter().zip(scores).enumerate() {
            let Some((estimate, baseline)) = score else { continue };
            let x = middle(slice) + offset;
            // The axis already has a line at zero.
            if let Some(at) = baseline.filter(|score| score.abs() > 1e-9).map(|score| y.at(score)) {
                canvas.line((x - 0.45 * step, at), (x + 0.45 * step, at), TICK);
                has_ticks = true;
            }
            canvas.hinted(&format!("{}, {label}: {estimate}", name.full), |canvas| {
                canvas.estimate(estimate, name.style, |value| (x, y.at(value)));
            });
        }
    }
    let key = |series: &Series| (Key::Marker(series.name.style), series.name.short.clone());
    let mut legend: Vec<_> = all.iter().map(key).collect();
    if has_ticks {
        legend.push((Key::Line(TICK), baseline.to_owned()));
    }
    let height = canvas.legend(plot.bottom + 42.0, &legend);
    canvas.finish(height)
}
