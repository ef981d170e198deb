//! Top-k: the share of functions with a flawed line among the first k.

use flawlab_score::Metrics;
use flawlab_score::metric::TOP_K;

use super::axis::{BELOW, BESIDE, Scale};
use super::canvas::{Canvas, Font, Pen, Point, Rect};
use super::labels::{Key, LINE, spread};
use super::style::{MUTED, RULE};
use super::{NARROW, Svg};
use crate::html::names::Name;

/// Beyond this many models, bands and controls would hide the curves.
const IN_DETAIL: usize = 4;
const MARKED: [usize; 5] = [1, 5, 10, 15, 20];

pub struct Curve<'a> {
    pub name: &'a Name,
    pub metrics: &'a Metrics,
    pub control: Option<&'a Metrics>,
}

pub fn draw(curves: &[Curve]) -> Svg {
    let margin = Font::LABEL.widest(curves.iter().map(|curve| &curve.name.short)) + 42.0;
    let width = NARROW.max(margin + 380.0);
    let height = f64::max(290.0, LINE * curves.len() as f64);
    let plot = Rect::new((BESIDE, 12.0), width - BESIDE - margin, height);
    let x = |k: usize| plot.left + (plot.right - plot.left) * (k - 1) as f64 / 19.0;
    let y = Scale::UNIT.onto(plot.bottom, plot.top);
    let trace = |metrics: &Metrics, part: fn(&flawlab_score::Estimate) -> Option<f64>| {
        let point = |(k, name): (usize, &str)| Some((x(k), y.at(part(metrics.get(name)?)?)));
        (1..).zip(TOP_K).filter_map(point).collect::<Vec<Point>>()
    };
    let mut canvas = Canvas::new(width);
    canvas.y_axis(plot, y, "Functions with a flawed line in the first k");
    canvas.x_title(plot, "k: lines read");
    for k in MARKED {
        canvas.text((x(k), plot.bottom + 12.0), &k.to_string(), Font::SMALL.middle());
    }

    let models: Vec<_> = curves.iter().filter(|curve| !curve.name.style.is_null()).collect();
    let mut legend = Vec::new();
    for Curve { name, metrics, control } in models.iter().filter(|_| models.len() <= IN_DETAIL) {
        let mut band = trace(metrics, |estimate| estimate.low);
        band.extend(trace(metrics, |estimate| estimate.high).into_iter().rev());
        canvas.fill(&band, name.style.colour, 0.12);
        if let Some(control) = control {
            canvas.path(&trace(control, |e| e.value), Pen::solid(name.style.colour, 0.7));
        }
        legend = vec![
            (Key::Swatch(MUTED, 0.2), "95% interval".to_owned()),
            (
                Key::Line(Pen::solid(MUTED, 0.7)),
                "each model's number of lines, at random".to_owned(),
            ),
        ];
    }
    let traces: Vec<_> = curves.iter().map(|curve| trace(curve.metrics, |e| e.value)).collect();
    let ends: Vec<_> = traces.iter().map(|t| t.last().map_or(plot.bottom, |end| end.1)).collect();
    let heights = spread(&ends, plot.bottom);
    for (at, (Curve { name, .. }, points)) in curves.iter().zip(&traces).enumerate().rev() {
        let key = (plot.right + 28.0, heights[at]);
        canvas.line((plot.right, ends[at]), (key.0 - 7.0, key.1), Pen::solid(RULE, 0.8));
        canvas.marker(key, name.style);
        canvas.name((key.0 + 10.0, key.1), name, Font::LABEL);
        canvas.hinted(&name.full, |canvas| {
            canvas.path(points, Pen::of(name.style));
            for &point in MARKED.iter().filter_map(|k| points.get(k - 1)) {
                canvas.marker(point, name.style);
            }
        });
    }
    let height = canvas.legend(plot.bottom + BELOW, &legend);
    canvas.finish(height)
}
