//! Drawings that are small enough for a table's cell.

use flawlab_score::Estimate;

use super::axis::Scale;
use super::canvas::{Canvas, Pen, Svg};
use crate::html::style::{MUTED, Style};

/// The marker that stands for a model in every chart.
pub fn icon(style: Style) -> Svg {
    let mut canvas = Canvas::new(14.0);
    canvas.marker((7.0, 7.0), style);
    canvas.finish(14.0)
}

/// An interval beside a line at zero.
pub fn gauge(estimate: &Estimate, style: Style, scale: Scale) -> Svg {
    let (x, mut canvas) = (scale.onto(6.0, 104.0), Canvas::new(110.0));
    canvas.line((x.at(0.0), 0.0), (x.at(0.0), 26.0), Pen::solid(MUTED, 1.0));
    canvas.estimate(estimate, style, |value| (x.at(value), 13.0));
    canvas.finish(26.0)
}
