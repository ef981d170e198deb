//! Charts as SVG that stands alone: every style is an attribute, and no series is told from
//! another by colour only.

mod axis;
pub mod bars;
mod canvas;
pub mod columns;
pub mod curves;
pub mod forest;
mod labels;
pub mod lines;
pub mod map;
pub mod matrix;
pub mod pair_grid;
pub mod radar;
pub mod ranges;
pub mod shuffle;
mod style;

use flawlab_score::Estimate;

pub use self::axis::Scale;
pub use self::canvas::Svg;
use self::canvas::{Canvas, Pen};
use self::style::MUTED;
pub use self::style::Style;

/// Two narrow charts fit side by side, and one suits a column of a paper.
pub const NARROW: f64 = 540.0;
const WIDE: f64 = 1100.0;

/// The marker that stands for a model in every chart.
pub fn icon(style: Style) -> Svg {
    let mut canvas = Canvas::new(14.0);
    canvas.marker((7.0, 7.0), style);
    canvas.finish(14.0)
}

/// An interval beside zero, small enough for a table's cell.
pub fn gauge(estimate: &Estimate, style: Style, scale: Scale) -> Svg {
    let (x, mut canvas) = (scale.onto(6.0, 104.0), Canvas::new(110.0));
    canvas.line((x.at(0.0), 0.0), (x.at(0.0), 26.0), Pen::solid(MUTED, 1.0));
    canvas.estimate(estimate, style, |value| (x.at(value), 13.0));
    canvas.finish(26.0)
}

/// The numbers that an axis must hold to show `estimate`.
pub fn extent(estimate: &Estimate) -> impl Iterator<Item = f64> + use<> {
    [estimate.low, estimate.value, estimate.high].into_iter().flatten()
}
