//! Top-k: the share of functions with a flawed line among the first k.

use flawlab_score::{Estimate, Metrics};
use flawlab_tasks::scoring::Metric;

use super::axis::{BELOW, BESIDE, Scale};
use super::canvas::{Canvas, Font, Pen, Point, Rect, Svg};
use super::labels::{Key, LINE, spread};
use super::medium::Medium;
use crate::html::names::Name;
use crate::html::style::{MUTED, RULE};

/// Beyond this many models, bands and controls would hide the curves.
const IN_DETAIL: usize = 4;
/// These values of k get a label on the axis and a marker on each curve.
const MARKED: [usize; 5] = [1, 5, 10, 15, 20];

/// Holds the scores of one model or baseline, and those of its control.
pub struct Curve<'a> {
    pub name: &'a Name,
    pub metrics: &'a Metrics,
    pub control: Option<&'a Metrics>,
}

/// `top_k` has the metric for each k from 1 up.
pub fn draw(top_k: &[&Metric], curves: &[Curve], medium: Medium) -> Svg {
    // The page has room to name each curve at its end, and a paper's column needs a legend.
    let has_end_labels = medium == Medium::Page;
    let names = Font::LABEL.widest(curves.iter().map(|curve| &curve.name.short)) + 42.0;
    let (width, margin, height) = if has_end_labels {
        (medium.narrow().max(names + 380.0), names, f64::max(290.0, LINE * curves.len() as f64))
    } else {
        (medium.narrow(), 14.0, 230.0)
    };
    let plot = Rect::new((BESIDE, 12.0), width - BESIDE - margin, height);
    let steps = top_k.len().saturating_sub(1).max(1) as f64;
    let x = |k: usize| plot.left + (plot.right - plot.left) * (k - 1) as f64 / steps;
    let y = Scale::UNIT.onto(plot.bottom, plot.top);
    let trace = |metrics: &Metrics, part: fn(&Estimate) -> Option<f64>| {
        let point =
            |(k, metric): (usize, &&Metric)| Some((x(k), y.at(part(metrics.get(metric)?)?)));
        (1..).zip(top_k).filter_map(point).collect::<Vec<Point>>()
    };
    let mut canvas = Canvas::new(width);
    canvas.y_axis(plot, y, "Functions with a flaw in the top k");
    canvas.x_title(plot, "k: lines read");
    for k in MARKED.into_iter().filter(|&k| k <= top_k.len()) {
        canvas.text((x(k), plot.bottom + 12.0), &k.to_string(), Font::SMALL.middle());
    }

    let models: Vec<_> = curves.iter().filter(|curve| !curve.name.style.is_null()).collect();
    let mut legend = Vec::new();
    for Curve { name, metrics, control } in models.iter().filter(|_| models.len() <= IN_DETAIL) {
        let mut band = trace(metrics, |estimate| estimate.low);
        band.extend(trace(metrics, |estimate| estimate.high).into_iter().rev());
        canvas.fill(&band, name.style.colour, 0.12);
        if let Some(control) = control {
            canvas.path(
                &trace(control, |estimate| estimate.value),
                Pen::solid(name.style.colour, 0.7),
            );
        }
        legend = vec![
            (Key::Swatch(MUTED, 0.2), "95% interval".to_owned()),
            (
                Key::Line(Pen::solid(MUTED, 0.7)),
                "each model's number of lines, at random".to_owned(),
            ),
        ];
    }
    let traces: Vec<_> =
        curves.iter().map(|curve| trace(curve.metrics, |estimate| estimate.value)).collect();
    let ends: Vec<_> =
        traces.iter().map(|trace| trace.last().map_or(plot.bottom, |&(_, y)| y)).collect();
    let heights = spread(&ends, plot.bottom);
    for (at, (Curve { name, .. }, points)) in curves.iter().zip(&traces).enumerate().rev() {
        let (key_x, key_y) = (plot.right + 28.0, heights[at]);
        if has_end_labels {
            canvas.line((plot.right, ends[at]), (key_x - 7.0, key_y), Pen::solid(RULE, 0.8));
            canvas.marker((key_x, key_y), name.style);
            canvas.name((key_x + 10.0, key_y), name, Font::LABEL);
        } else {
            legend.insert(0, (Key::Curve(name.style), name.short.clone()));
        }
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
